//! Undo never overwrites later work.

use super::*;

#[test]
fn a_file_saved_since_is_left_and_its_original_is_kept() {
    let world = World::new(SHOP);
    let (before, original) = (tree(&world.repo), read(&world, "cart.py"));
    let change = apply(&world, json!([rounding(), create("b.txt", "b")]));
    let written = read(&world, "cart.py");
    world.write("cart.py", "mine = 1\n");

    let error = world.error(&["undo", id(&change)]);
    assert_eq!(error["code"], "conflict");
    assert_eq!(read(&world, error["conflicts"][0]["original"].as_str().unwrap()), original);
    assert_eq!(read(&world, "cart.py"), "mine = 1\n");
    assert!(!world.repo.join("b.txt").exists());

    world.write("cart.py", written);
    world.json(&["undo", id(&change)]);
    assert_eq!(tree(&world.repo), before);
}

#[test]
fn undo_does_not_follow_a_link_that_has_taken_a_folders_place() {
    let world = World::new("//- sub/a.txt\none\n");
    let change = apply(&world, json!([replace("sub/a.txt", "one", "two")]));
    fs::rename(world.repo.join("sub"), world.base.join("moved")).unwrap();
    std::os::unix::fs::symlink("../moved", world.repo.join("sub")).unwrap();
    assert_eq!(world.error(&["undo", id(&change)])["code"], "conflict");
    assert_eq!(read(&world, "../moved/a.txt"), "two\n");
}

#[test]
fn changes_are_undone_newest_first_and_once_each_across_a_restart() {
    let world = World::new(SHOP);
    let before = tree(&world.repo);
    let first = apply(&world, json!([rounding()]));
    apply(&world, json!([replace("cart.py", ", 2", ", 3")]));
    world.shutdown();
    world.json(&["undo", "last"]);
    assert_eq!(world.json(&["undo", "last"])["change"]["id"], first["id"]);
    assert_eq!(tree(&world.repo), before);
    assert_eq!(world.error(&["undo", id(&first)])["code"], "conflict");
    assert_eq!(world.error(&["undo", "last"])["code"], "not_found");
}
