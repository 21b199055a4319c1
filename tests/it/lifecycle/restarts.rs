//! What survives a restart of the daemon, and what its clients see of one.

use serde_json::json;

use super::fixtures::{Provider, counter, create, function, process, settled, standing, write_numbered};
use crate::support::{World, assert_mentions, column, wait_until};

#[test]
fn a_restart_with_nothing_changed_parses_and_embeds_nothing() {
    let (provider, world) = Provider::with_world(30);
    world.write("src/pay.py", function("refund"));
    world.json(&["index", "--wait"]);
    for end in [World::shutdown, World::crash] {
        end(&world);
        assert_eq!(world.search("reimburse him")[0], "src/pay.py");
        assert_eq!(standing(&settled(&world)), ("completed", 31));
        assert_eq!((counter(&world, "files_parsed"), provider.chunks().len()), (0, 31));
    }
}

#[test]
fn the_old_index_answers_during_a_rebuild_and_after_one_is_killed() {
    let (provider, world) = Provider::with_world(1_500);
    world.write("src/pay.py", function("refund"));
    create(&world, json!({}));
    process(&world, json!({"fileLimit": 5}));
    let (pid, mut mcp) = (world.pid(), world.mcp());
    provider.hold_after(0);
    mcp.call("index_repo", json!({"rebuild": true, "file_limit": 1}));
    wait_until("the rebuild to begin", || {
        let status = mcp.call("get_status", json!({}));
        assert_eq!(status["repos"][0]["read_files"], 1_501);
        status["counters"]["files_parsed"].as_u64().unwrap() > 1_600
    });
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    wait_until("the daemon to die", || !world.is_running());
    provider.release();
    assert_eq!(world.search("refund"), ["src/pay.py"]);
    assert_eq!((standing(&settled(&world)), counter(&world, "files_parsed")), (("pending", 6), 0));
}

#[test]
fn a_missing_root_keeps_its_index_and_is_followed_again_when_it_returns() {
    let world = World::new("//- src/a.py\nwalrus = 1\n");
    assert_eq!(world.search("walrus"), ["src/a.py"]);
    let away = world.base.join("away");
    let mut command = world.command();
    command.current_dir(&world.base);
    let mut mcp = crate::support::Mcp::start(command).greeted();
    std::fs::rename(&world.repo, &away).unwrap();

    let found = mcp.call("search_code", json!({"query": "walrus", "repo": "shop"}));
    assert_eq!((column(&found["results"], "path"), &found["complete"]), (vec!["src/a.py".to_owned()], &json!(false)));
    assert_mentions(&found["note"], "unavailable");
    assert_eq!(mcp.call("get_status", json!({"repo": world.repo}))["repos"][0]["available"], false);

    std::fs::rename(&away, &world.repo).unwrap();
    assert_eq!((world.search("walrus"), counter(&world, "files_parsed")), (vec!["src/a.py".to_owned()], 1));
    world.write("src/b.py", "zebra = 1\n");
    assert_eq!(world.search("zebra"), ["src/b.py"]);
}

#[test]
fn a_search_during_the_first_run_gives_hits_and_says_how_far_it_is() {
    let (provider, world) = Provider::with_world(60);
    provider.hold_after(1);
    world.json(&["index"]);
    provider.wait_until_holding();
    let found = world.json(&["search", "handler_0059"]);
    assert_eq!(found["results"][0]["path"], "src/f0059.py");
    assert_mentions(&found["note"], "50 of 60");
}

#[test]
fn a_search_before_any_file_is_read_is_never_a_bare_empty_list() {
    let world = World::new("//- a.py\nwalrus = 1\n//- ../other/b.py\nzebra = 1\n");
    world.json(&["index", "--wait", "../other"]);
    let reading_held_up = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    reading_held_up.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    reading_held_up.execute_batch("BEGIN IMMEDIATE").unwrap();
    let found = world.json(&["search", "walrus"]);
    assert_eq!((&found["results"], &found["complete"]), (&json!([]), &json!(false)));
    assert_mentions(&found["note"], "Nothing matches so far");
    drop(reading_held_up);
    assert_eq!(world.search("walrus"), ["a.py"]);
}

#[test]
fn a_bridge_fails_the_call_in_flight_and_reconnects_without_repeating_it() {
    let world = World::new("");
    write_numbered(&world, 0..3);
    let mut mcp = world.mcp();
    mcp.call("index_repo", json!({}));
    let pid = world.pid();
    rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    mcp.send("tools/call", json!({"name": "index_repo", "arguments": {"new_version": true}}));
    // The bridge answers a broken line itself, which shows that it has passed on the call before it.
    mcp.send_line("{");
    let refusal = mcp.receive();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    assert!(refusal["error"].is_object(), "{refusal}");
    let failed = mcp.receive();
    assert_eq!(failed["result"]["isError"], true);
    assert_mentions(&failed, "not repeated");

    wait_until("the daemon to die", || !world.is_running());
    let status = mcp.call("get_status", json!({}));
    assert_ne!(status["pid"], pid.as_raw_pid());
    assert_eq!(status["repos"][0]["version"], 1);
}

#[test]
fn a_daemon_of_another_version_is_reported_and_left_running() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let pid = world.pid();
    std::fs::write(world.home.join("data/daemon.lock"), format!("{} 0.0.1\n", pid.as_raw_pid())).unwrap();
    let result = world.mcp().result("search_code", json!({"query": "walrus"}));
    assert_eq!(result["structuredContent"]["results"][0]["path"], "a.py");
    assert_mentions(&result["content"], "wellread 0.0.1");
    assert_mentions(String::from_utf8_lossy(&world.run(&["status"]).stderr), "wellread shutdown");
    assert_eq!(world.pid(), pid);
}
