//! All or nothing, when a write fails or the daemon is killed.

use super::*;
use crate::support::{assert_mentions, wait_until};

fn four_files() -> String {
    json!([rounding(), create("new/a.py", "a = 1\n"), {"path": "till.py", "delete": true}, create("z.txt", "z")])
        .to_string()
}

fn die_at(world: &World, point: &str, command: &[&str]) {
    world.arm_fault(point);
    assert_eq!(world.run(command).status.code(), Some(1));
    wait_until("the daemon to die", || !world.is_running());
}

#[test]
fn a_write_that_fails_takes_the_earlier_ones_back() {
    let world = World::new(SHOP);
    let unwritable = format!("new/{}", "n".repeat(300));
    let error = refused(&world, json!([rounding(), create("b.txt", "b"), create(&unwritable, "c")]));
    assert_mentions(&error, "Cannot write");
    assert_mentions(&error, "rolled back");
}

#[test]
fn a_kill_between_writes_leaves_none_of_them() {
    let world = World::new(SHOP);
    let (task, before) = (new_task(&world), tree(&world.repo));
    for point in ["write-1", "write-2", "write-3"] {
        die_at(&world, point, &["implement", &task, "--edits", &four_files()]);
        assert_ne!(tree(&world.repo), before);
        assert_eq!(last_change(&world, &task)["state"], "failed");
        assert_eq!(tree(&world.repo), before, "{point}");
    }
}

#[test]
fn a_kill_during_an_undo_is_finished_at_the_next_start() {
    let world = World::new(SHOP);
    let (task, before) = (new_task(&world), tree(&world.repo));
    for point in ["restore-3", "restore-1", "restore-0"] {
        world.json(&["implement", &task, "--edits", &four_files()]);
        die_at(&world, point, &["undo", "last"]);
        assert_ne!(tree(&world.repo), before);
        assert_eq!(
            (last_change(&world, &task)["state"].take(), status(&world, &task)),
            (json!("undone"), json!("todo"))
        );
        assert_eq!(tree(&world.repo), before, "{point}");
    }
}

#[test]
fn a_kill_during_the_tests_takes_the_change_back() {
    let world = World::with_config(&repo_config(&shell_tests("touch ../started; exec sleep 300")), SHOP);
    let before = tree(&world.repo);
    std::thread::scope(|scope| {
        let client = scope.spawn(|| world.run(&["implement", "--edits", &four_files()]));
        wait_until("the tests to start", || world.base.join("started").exists());
        world.crash();
        assert_eq!(client.join().unwrap().status.code(), Some(1));
    });
    world.json(&["status"]);
    assert_eq!(tree(&world.repo), before);
}

#[test]
fn recovery_leaves_a_file_that_was_saved_after_the_crash() {
    let world = World::new(SHOP);
    let (task, original) = (new_task(&world), read(&world, "cart.py"));
    die_at(&world, "write-2", &["implement", &task, "--edits", &four_files()]);
    world.write("cart.py", "mine = 1\n");
    let change = last_change(&world, &task);
    assert_eq!(read(&world, change["conflicts"][0]["original"].as_str().unwrap()), original);
    assert_eq!(read(&world, "cart.py"), "mine = 1\n");
    assert!(!world.repo.join("new").exists());
}
