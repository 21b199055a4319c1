//! Stopping a run, and resuming it.

use serde_json::{Value, json};

use super::fixtures::{Provider, create, process, record, settled, standing, start};
use crate::support::{Reply, World, wait_until};

fn stop(world: &World) -> (u16, Value) {
    world.http("POST", "/process/stop", json!({"identifier": "shop"}))
}

#[test]
fn a_stop_lets_the_batch_commit_and_a_resumed_run_redoes_nothing() {
    let (provider, world) = Provider::with_world(20);
    let task = create(&world, json!({"batchSize": 4}));
    let (status, error) = stop(&world);
    assert_eq!((status, &error["error"]), (409, &json!("Task not currently processing")));

    provider.hold_after(1);
    start(&world, json!({}));
    provider.wait_until_holding();
    assert_eq!(world.http("POST", "/process", json!({"identifier": "shop"})).0, 409);
    let (status, stopped) = stop(&world);
    assert_eq!((status, &stopped["taskId"], &stopped["identifier"]), (200, &task["taskId"], &json!("shop")));
    assert_eq!(stop(&world).0, 200);
    assert_eq!(standing(&record(&world)), ("processing", 4));

    provider.release();
    assert_eq!(standing(&settled(&world)), ("pending", 8));
    assert_eq!(stop(&world).0, 409);
    assert_eq!(standing(&process(&world, json!({}))), ("completed", 20));
    assert_eq!(provider.chunks().len(), 20);
}

#[test]
fn mcp_and_the_command_line_stop_a_run_and_a_restart_leaves_it_stopped() {
    let (provider, world) = Provider::with_world(60);
    let mut mcp = world.mcp();
    provider.hold_after(0);
    assert_eq!(mcp.call("index_repo", json!({}))["status"], "processing");
    provider.wait_until_holding();
    assert_eq!(mcp.error("index_repo", json!({"file_limit": 1}))["code"], "conflict");
    assert_eq!(mcp.call("stop_indexing", json!({}))["identifier"], "shop");
    assert_eq!(world.json(&["stop"])["identifier"], "shop");
    provider.release();
    assert_eq!(standing(&settled(&world)), ("pending", 50));
    assert_eq!(mcp.error("stop_indexing", json!({}))["code"], "conflict");
    world.shutdown();
    assert_eq!(standing(&settled(&world)), ("pending", 50));
    assert_eq!(world.error(&["stop"])["code"], "conflict");
}

#[test]
fn a_run_that_waits_for_the_provider_can_be_stopped() {
    let (provider, world) = Provider::with_world(3);
    provider.misbehave(|_| Some(Reply::json(429, json!({})).header("retry-after", "600")));
    create(&world, json!({}));
    start(&world, json!({}));
    wait_until("the pause", || record(&world)["error"].is_string());
    assert_eq!(stop(&world).0, 200);
    let stopped = settled(&world);
    assert_eq!((standing(&stopped), stopped.get("error")), (("pending", 0), None));
}

#[test]
fn deleting_a_task_ends_its_run() {
    let (provider, world) = Provider::with_world(20);
    let task = create(&world, json!({"batchSize": 4}));
    provider.hold_after(0);
    start(&world, json!({}));
    provider.wait_until_holding();
    world.ok("DELETE", &format!("/task/{}", task["taskId"].as_str().unwrap()), Value::Null);
    provider.release();
    // Runs take turns, so by the end of this one the first would have gone on.
    create(&world, json!({}));
    process(&world, json!({"fileLimit": 4}));
    assert_eq!(provider.chunks().len(), 4, "what was paid for is kept, and no more is bought");
}
