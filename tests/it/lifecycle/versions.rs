//! The latest version follows its folder; earlier ones are frozen.

use serde_json::{Value, json};

use super::fixtures::{Provider, counter, create, function, process, record, search_version, standing};
use crate::support::{World, assert_mentions};

fn route(task: &Value) -> String {
    format!("/task/{}", task["taskId"].as_str().unwrap())
}

#[test]
fn an_earlier_version_keeps_its_text_even_without_the_cache() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let first = create(&world, json!({}));
    let second = create(&world, json!({}));
    assert_eq!((&second["version"], &record(&world)["taskId"]), (&json!(2), &second["taskId"]));
    world.write("a.py", "zebra = 1\n");
    let check = || {
        assert_eq!(search_version(&world, &second, "zebra"), ["a.py"]);
        assert!(search_version(&world, &second, "walrus").is_empty());
        assert_eq!(search_version(&world, &first, "walrus"), ["a.py"]);
        assert!(search_version(&world, &first, "zebra").is_empty());
    };
    check();
    world.shutdown();
    std::fs::remove_file(world.home.join("data/index.db")).unwrap();
    check();
}

#[test]
fn the_next_version_may_have_another_folder() {
    let world = World::new("//- a.py\nwalrus = 1\n//- ../moved/b.py\nwalrus = 2\n");
    let first = create(&world, json!({}));
    let second = world.ok("POST", "/task", json!({"identifier": "shop", "repositoryPath": world.base.join("moved")}));
    assert_eq!((&second["version"], &second["repositoryId"]), (&json!(2), &first["repositoryId"]));
    assert_eq!(search_version(&world, &first, "walrus"), ["a.py"]);
    assert_eq!(search_version(&world, &second, "walrus"), ["b.py"]);
}

#[test]
fn the_newest_three_are_kept() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let tasks: Vec<Value> = (0..5).map(|_| create(&world, json!({}))).collect();
    let statuses: Vec<u16> = tasks.iter().map(|task| world.http("GET", &route(task), Value::Null).0).collect();
    assert_eq!(statuses, [404, 404, 200, 200, 200]);
    assert_eq!(world.json(&["forget"])["versions"], 3);
    assert_eq!(world.json(&["status"])["repos"], json!([]));
}

#[test]
fn versions_created_at_once_get_a_number_each() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    world.json(&["status"]);
    let mut numbers: Vec<u64> = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..8).map(|_| scope.spawn(|| create(&world, json!({})))).collect();
        calls.into_iter().map(|call| call.join().unwrap()["version"].as_u64().unwrap()).collect()
    });
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn deleting_the_latest_makes_the_one_before_follow_the_folder() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let first = create(&world, json!({}));
    let second = create(&world, json!({}));
    std::fs::remove_file(world.repo.join("a.py")).unwrap();
    world.ok("DELETE", &route(&second), Value::Null);
    assert_eq!(record(&world)["taskId"], first["taskId"]);
    assert!(world.search("walrus").is_empty());
    world.write("b.py", "zebra = 1\n");
    assert_eq!(world.search("zebra"), ["b.py"]);
}

#[test]
fn a_new_version_parses_and_embeds_only_what_is_new() {
    let (provider, world) = Provider::with_world(20);
    create(&world, json!({}));
    process(&world, json!({}));
    create(&world, json!({}));
    world.write("src/new.py", function("walrus"));
    assert_eq!(standing(&process(&world, json!({}))), ("completed", 21));
    assert_eq!((provider.chunks().len(), counter(&world, "files_parsed")), (21, 21));
}

#[test]
fn freezing_ends_a_run_and_the_frozen_version_can_be_finished_later() {
    let (provider, world) = Provider::with_world(6);
    let first = create(&world, json!({"batchSize": 2}));
    provider.hold_after(1);
    world.ok("POST", "/process", json!({"identifier": "shop"}));
    provider.wait_until_holding();
    create(&world, json!({}));
    let frozen = || world.ok("GET", &route(&first), Value::Null);
    assert_eq!(standing(&frozen()), ("pending", 2));
    provider.release();
    crate::support::wait_until("the batch in flight to count", || standing(&frozen()) == ("pending", 4));
    let finished = world.json(&["index", "--wait", first["taskId"].as_str().unwrap()]);
    assert_eq!((standing(&finished), provider.chunks().len()), (("completed", 6), 6));
}

#[test]
fn index_repo_resumes_unless_a_new_version_is_asked_for() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let mut mcp = world.mcp();
    let first = mcp.call("index_repo", json!({"identifier": "store", "chunk_size": 500}));
    assert_eq!((&first["identifier"], &first["config"]["chunkSize"]), (&json!("store"), &json!(500)));
    assert_eq!(mcp.call("index_repo", json!({}))["taskId"], first["taskId"]);
    assert_mentions(&mcp.error("index_repo", json!({"chunk_size": 800}))["error"], "new_version");
    let second = mcp.call("index_repo", json!({"chunk_size": 800, "new_version": true}));
    assert_eq!((&second["identifier"], &second["version"]), (&json!("store"), &json!(2)));
    let third = world.json(&["index", "--new-version"]);
    assert_eq!((&third["version"], &third["config"]["chunkSize"]), (&json!(3), &json!(800)));
}
