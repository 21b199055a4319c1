//! The very next search sees every save, however it was made.

use std::fs;

use rustix::process::{Signal, kill_process};
use serde_json::json;

use super::fixtures::{Provider, counter, function, settled, sorted, standing, write_numbered};
use crate::support::{KEYWORDS_ONLY, World, assert_mentions, column, wait_until};

fn watched(fixture: &str) -> World {
    let world = World::new(fixture);
    world.json(&["index", "--wait"]);
    world
}

fn rename(world: &World, from: &str, to: &str) {
    fs::rename(world.repo.join(from), world.repo.join(to)).unwrap();
}

#[test]
fn each_way_of_saving_is_seen_at_once() {
    let world = watched("//- src/a.py\nx = 1\n");
    let mut mcp = world.mcp();
    for round in 0..15 {
        let text = format!("walrus = 'save {round}'");
        match round % 3 {
            0 => world.write("src/a.py", &text),
            1 => {
                world.write("src/a.py.tmp", &text);
                rename(&world, "src/a.py.tmp", "src/a.py");
            }
            _ => {
                rename(&world, "src/a.py", "src/a.py.old");
                world.write("src/a.py", &text);
                fs::remove_file(world.repo.join("src/a.py.old")).unwrap();
            }
        }
        let found = mcp.call("search_code", json!({"query": "walrus"}));
        assert_eq!(column(&found["results"], "path"), ["src/a.py"]);
        assert_eq!((&found["results"][0]["snippet"], &found["complete"]), (&json!(text), &json!(true)));
    }
    assert_eq!(settled(&world)["totalFiles"], 1);
}

#[test]
fn new_and_moved_in_folders_are_read_and_watched() {
    let world = watched("//- a.py\nx = 1\n//- ../outside/deep/b.py\nwalrus = 1\n");
    world.write("p/q/r/c.py", "walrus = 2\n");
    rename(&world, "../outside", "inside");
    assert_eq!(sorted(world.search("walrus")), ["inside/deep/b.py", "p/q/r/c.py"]);
    world.write_all("//- p/q/r/c.py\nzebra = 1\n//- inside/deep/b.py\nzebra = 2\n");
    assert_eq!(sorted(world.search("zebra")), ["inside/deep/b.py", "p/q/r/c.py"]);
}

#[test]
fn renamed_swapped_and_recreated_folders_stay_watched() {
    let world = watched("//- core/deep/a.py\nwalrus = 1\n//- lib/deep/b.py\nwalrus = 2\n");
    rename(&world, "core", "engine");
    assert_eq!(sorted(world.search("walrus")), ["engine/deep/a.py", "lib/deep/b.py"]);
    world.write("engine/deep/a.py", "zebra = 1\n");
    assert_eq!(world.search("zebra"), ["engine/deep/a.py"]);

    for (from, to) in [("engine", "spare"), ("lib", "engine"), ("spare", "lib")] {
        rename(&world, from, to);
    }
    assert_eq!(world.search("zebra"), ["lib/deep/a.py"]);
    world.write_all("//- lib/deep/a.py\notter = 1\n//- engine/deep/b.py\notter = 2\n");
    assert_eq!(sorted(world.search("otter")), ["engine/deep/b.py", "lib/deep/a.py"]);

    fs::remove_dir_all(world.repo.join("lib")).unwrap();
    world.write("lib/deep/c.py", "otter = 3\n");
    assert_eq!(sorted(world.search("otter")), ["engine/deep/b.py", "lib/deep/c.py"]);
    world.write("lib/deep/c.py", "heron = 1\n");
    assert_eq!(world.search("heron"), ["lib/deep/c.py"]);
    assert_eq!(counter(&world, "watches"), 5);
}

#[test]
fn a_root_that_is_moved_is_watched_under_its_new_name() {
    let world = World::new("//- ../old/src/a.py\nwalrus = 1\n");
    let search = |repo: &str, query: &str| column(&world.json(&["search", "--repo", repo, query])["results"], "path");
    assert_eq!(search("../old", "walrus"), ["src/a.py"]);
    rename(&world, "../old", "../new");
    assert_eq!(search("../new", "walrus"), ["src/a.py"]);
    world.write("../new/src/a.py", "zebra = 1\n");
    assert_eq!(search("../new", "zebra"), ["src/a.py"]);
    world.json(&["forget", "old"]);
    wait_until("the old watches to go", || counter(&world, "watches") == 2);
    world.write("../new/src/a.py", "otter = 1\n");
    assert_eq!(search("../new", "otter"), ["src/a.py"]);
}

#[test]
fn only_folders_that_are_not_ignored_are_watched_and_only_once() {
    let world = World::new("//- .gitignore\nbuilt/\n");
    (0..3_000).for_each(|number| fs::create_dir_all(world.repo.join(format!("built/{number}"))).unwrap());
    (0..40).for_each(|number| world.write(format!("part{number}/a.py"), "walrus = 1\n"));
    let mut clients = [world.mcp(), world.mcp(), world.mcp()];
    for client in &mut clients {
        assert_eq!(client.call("search_code", json!({"query": "walrus"}))["total"], 40);
    }
    world.json(&["index", "--wait", "--identifier=again"]);
    assert_eq!(counter(&world, "watches"), 41);
    world.json(&["forget", "again"]);
    world.json(&["forget", "shop"]);
    wait_until("the watches to be given up", || counter(&world, "watches") == 0);
}

#[test]
fn without_watches_changes_are_found_by_polling() {
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[index]\nmax_watches = 1\n"), "//- src/a.py\nx = 1\n");
    assert_mentions(&world.json(&["index", "--wait"])["note"], "max_user_watches");
    world.write("src/b.py", "walrus = 1\n");
    assert_eq!(world.search("walrus"), ["src/b.py"]);
    world.write("src/c.py", "zebra = 1\n");
    // Asking about the repository would order a rescan, so look at the cache itself.
    let cache = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    wait_until("a poll", || cache.query_row("SELECT count(*) FROM files", [], |row| row.get(0)) == Ok(3));
}

#[test]
fn reading_files_and_idling_write_nothing() {
    let world = World::new("");
    write_numbered(&world, 0..20);
    world.json(&["index", "--wait"]);
    let files = ["index.db", "index.db-wal", "memory.db", "memory.db-wal"];
    let metadata = |name: &str| world.home.join("data").join(name).metadata().unwrap();
    // Truncating the log sets its length a moment before its time, so wait for two equal readings.
    let mut previous = None;
    let before = crate::support::wait_for("housekeeping to end", || {
        let times = (metadata("index.db-wal").len() == 0).then(|| files.map(|name| metadata(name).modified().unwrap()));
        std::mem::replace(&mut previous, times).filter(|earlier| Some(*earlier) == times)
    });
    for entry in world.repo.join("src").read_dir().unwrap() {
        fs::read(entry.unwrap().path()).unwrap();
    }
    // Only time can show that nothing happens. This outlasts every timer of an idle daemon.
    std::thread::sleep(std::time::Duration::from_millis(3_500));
    assert_eq!(counter(&world, "files_parsed"), 20);
    assert_eq!(files.map(|name| metadata(name).modified().unwrap()), before);
}

#[test]
fn changes_lost_to_a_queue_overflow_are_found_by_one_rescan() {
    let world = watched("//- .gitignore\n*.log\n//- src/gone.py\nwalrus = 1\n//- lib/kept.py\nwalrus = 2\n");
    let capacity = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    // Two files in turn, because the kernel merges an event with an equal one before it.
    let logs = ["a.log", "b.log"].map(|name| fs::File::create(world.repo.join(name)).unwrap());
    let pid = world.pid();
    kill_process(pid, Signal::STOP).unwrap();
    (0..capacity).for_each(|length| logs.iter().for_each(|log| log.set_len(length).unwrap()));
    write_numbered(&world, 0..200);
    fs::remove_file(world.repo.join("src/gone.py")).unwrap();
    rename(&world, "lib", "moved");
    kill_process(pid, Signal::CONT).unwrap();

    assert_eq!(world.search("walrus"), ["moved/kept.py"]);
    assert_eq!(counter(&world, "event_overflows"), 1);
    world.write("moved/later.py", "walrus = 3\n");
    super::equals_fresh::assert_equals_fresh(&world);
}

#[test]
fn a_change_while_stopped_is_seen_though_size_and_time_are_the_same() {
    let world = watched("//- a.py\nwalrus = 1\n//- b.py\nheron = 1\n");
    let overwrite = |text: &str| {
        let path = world.repo.join("a.py");
        let modified = path.metadata().unwrap().modified().unwrap();
        world.write("a.py", text);
        fs::File::open(path).unwrap().set_modified(modified).unwrap();
    };
    overwrite("badger = 1\n");
    assert_eq!(world.search("badger"), ["a.py"]);
    world.shutdown();
    overwrite("falcon = 1\n");
    fs::remove_file(world.repo.join("b.py")).unwrap();
    assert_eq!(world.search("falcon"), ["a.py"]);
    assert!(world.search("badger heron").is_empty());
}

#[test]
fn a_file_that_changes_while_being_embedded_ends_with_its_newest_vectors() {
    let (provider, world) = Provider::with_world(0);
    world.write("pay.py", function("walrus"));
    provider.hold_after(0);
    world.json(&["index"]);
    provider.wait_until_holding();
    world.write("pay.py", function("refund"));
    assert_eq!(world.search("refund"), ["pay.py"]);
    provider.release();
    assert_eq!(standing(&settled(&world)), ("completed", 1));
    assert_eq!(world.search("reimburse him"), ["pay.py"]);
    assert!(world.search("walrus").is_empty());
}
