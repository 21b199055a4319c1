//! Switching branches reuses what is known.

use serde_json::json;

use super::fixtures::{Provider, commit_all, counter, function, git, process, settled, standing};

#[test]
fn a_switch_shows_only_that_branch_and_the_return_is_free() {
    let (provider, world) = Provider::with_world(20);
    commit_all(&world, ".");
    git(&world, "checkout -b refunds");
    world.write("pay/refunds.py", function("refund_order"));
    world.write("src/f0003.py", function("walrus"));
    commit_all(&world, ".");
    git(&world, "checkout main");
    world.json(&["index", "--wait"]);
    git(&world, "checkout refunds");
    assert_eq!(standing(&process(&world, json!({}))), ("completed", 21));
    assert_eq!((provider.chunks().len(), counter(&world, "files_parsed")), (22, 22));

    for (branch, files, has_refunds) in [("main", 20, false), ("refunds", 21, true), ("main", 20, false)] {
        git(&world, &format!("checkout {branch}"));
        assert_eq!(world.search("refund_order").contains(&"pay/refunds.py".to_owned()), has_refunds);
        assert_eq!(standing(&settled(&world)), ("completed", files));
    }
    assert_eq!((provider.chunks().len(), counter(&world, "files_parsed")), (22, 22));
}

#[test]
fn fifty_branches_store_only_what_differs() {
    let (_provider, world) = Provider::with_world(100);
    commit_all(&world, ".");
    let mut mcp = world.mcp();
    for number in 0..50 {
        git(&world, &format!("checkout -b topic{number} main"));
        world.write("src/f0000.py", function(&format!("walrus_{number}")));
        git(&world, "commit -am change");
        assert_eq!(mcp.call("search_code", json!({"query": "walrus"}))["total"], 1);
    }
    let cache = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    let rows = |table: &str| cache.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap();
    let (files, contents): (u32, u32) = (rows("files"), rows("contents"));
    assert_eq!(files, 100);
    // The watcher may also have caught the file as it is on main, and empty in mid-save.
    assert!((149..=151).contains(&contents), "{contents}");
}
