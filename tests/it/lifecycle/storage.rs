//! The store stays bounded, and outlives a busy or damaged cache.

use std::fs;

use serde_json::json;

use super::fixtures::{Provider, counter, create, function, process, search_version, settled, standing};
use crate::support::{KEYWORDS_ONLY, World, assert_mentions, wait_until};

/// About 40 KB that compress badly.
fn noise(random: &mut fastrand::Rng) -> String {
    (0..1_000).map(|_| format!("walrus {:032x}\n", random.u128(..))).collect()
}

#[test]
fn content_that_no_file_holds_is_collected_over_the_cap() {
    const CAP: u64 = 1 << 20;
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[index]\nmax_store_bytes = {CAP}\n"), "");
    let mut random = fastrand::Rng::with_seed(1);
    world.write("kept.py", function("zebra"));
    for _ in 0..20 {
        world.write("churn.txt", noise(&mut random));
        assert_eq!(world.search("walrus")[0], "churn.txt");
    }
    // The keyword index gives up its dead files in the course of later commits.
    wait_until("the store to shrink", || {
        world.write("small.py", format!("otter = {}\n", random.u64(..)));
        counter(&world, "store_bytes") <= CAP
    });
    assert_eq!(world.search("zebra"), ["kept.py"]);
    assert_eq!(world.search("walrus")[0], "churn.txt");
}

#[test]
fn a_cap_below_the_live_data_collects_only_dead_vectors() {
    let (provider, world) = Provider::with_world(5);
    world.configure(&format!("{}[index]\nmax_store_bytes = 1\n", provider.config("small")));
    create(&world, json!({}));
    process(&world, json!({}));
    world.write("src/f0000.py", function("refund"));
    process(&world, json!({}));
    world.shutdown();
    settled(&world);
    let durable = rusqlite::Connection::open(world.home.join("data/memory.db")).unwrap();
    wait_until("the dead vector to go", || {
        durable.query_row("SELECT count(*) FROM vectors", [], |row| row.get(0)) == Ok(5)
    });
    world.shutdown();
    assert_eq!(world.search("reimburse him"), ["src/f0000.py"]);
    assert_eq!((standing(&settled(&world)), provider.chunks().len()), (("completed", 5), 6));
}

#[test]
fn constant_searches_do_not_let_the_log_or_the_writes_run_away() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let (pid, mut mcp) = (world.pid(), world.mcp());
    let wal_bytes = || world.home.join("data/index.db-wal").metadata().map_or(0, |wal| wal.len());
    // Few distinct words, so that it is the database and not the keyword index that has the work.
    let mut random = fastrand::Rng::with_seed(2);
    let mut text = || -> String {
        let mut line = || (0..79).map(|_| random.choice(*b"!#$%&*+-/:;<=>?@^|~").unwrap() as char).collect::<String>();
        (0..2_500).map(|_| line() + "\n").collect()
    };
    let (mut source_bytes, mut largest_wal) = (0, 0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for number in 0..150 {
                let text = text();
                source_bytes += text.len() as u64;
                world.write(format!("f{number}.txt"), text);
                if number % 10 == 9 {
                    world.search("walrus");
                }
            }
        });
        while !writer.is_finished() {
            assert_eq!(mcp.call("search_code", json!({"query": "walrus"}))["results"][0]["path"], "a.py");
            largest_wal = largest_wal.max(wal_bytes());
        }
    });
    assert_eq!(settled(&world)["progress"]["processedFiles"], 151);
    assert!(largest_wal < 24 << 20, "the log reached {largest_wal} bytes");
    let io = fs::read_to_string(format!("/proc/{}/io", pid.as_raw_pid())).unwrap();
    let written: u64 = io.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse().unwrap();
    assert!(written < source_bytes * 6, "{written} bytes were written for {source_bytes}");
}

#[test]
fn a_busy_database_is_not_taken_for_a_damaged_one() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    world.search("walrus");
    let other_program = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.write("b.py", "walrus = 2\n");
    let found = crate::support::wait_for("the reason", || {
        Some(world.json(&["search", "walrus"])).filter(|found| !found["note"].to_string().contains("Still reading"))
    });
    assert_eq!((&found["results"][0]["path"], &found["complete"]), (&json!("a.py"), &json!(false)));
    assert_mentions(&found["note"], "Another program");
    other_program.execute_batch("ROLLBACK").unwrap();
    assert_eq!((world.search("walrus").len(), counter(&world, "files_parsed")), (2, 2));
}

#[test]
fn a_damaged_cache_is_rebuilt_with_versions_and_vectors_kept() {
    let (provider, world) = Provider::with_world(5);
    world.write("src/pay.py", function("walrus"));
    let frozen = create(&world, json!({}));
    create(&world, json!({}));
    world.write("src/pay.py", function("refund"));
    process(&world, json!({}));
    // First the header, which opening notices; then every later page, which only use does.
    for intact_bytes in [0, 16_384] {
        world.crash();
        let cache = world.home.join("data/index.db");
        rusqlite::Connection::open(&cache).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let mut bytes = fs::read(&cache).unwrap();
        bytes[intact_bytes..].fill(0x5a);
        fs::write(&cache, bytes).unwrap();
        assert_eq!(world.search("reimburse him"), ["src/pay.py"]);
        assert_eq!(search_version(&world, &frozen, "walrus"), ["src/pay.py"]);
        assert_eq!((standing(&settled(&world)), provider.chunks().len()), (("completed", 6), 6));
    }
}
