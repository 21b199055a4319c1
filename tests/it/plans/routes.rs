//! The REST routes.

use serde_json::{Value, json};

use super::{SHOP, items, titles};
use crate::support::{World, column};

#[track_caller]
fn create(world: &World, path: &str, body: Value) -> String {
    let (status, reply) = world.http("POST", path, body);
    assert_eq!(status, 201, "{reply}");
    reply["id"].as_str().unwrap().to_owned()
}

#[test]
fn plans_and_tasks_are_created_read_changed_and_deleted() {
    let world = World::new(SHOP);
    let plan = create(&world, "/api/v1/plans", json!({"title": "Ship", "objective": "Ship it"}));
    let task = |body| create(&world, "/api/v1/tasks", body);
    let parent = task(json!({"grand_plan_id": plan, "title": "Parent"}));
    let child = task(json!({"parent_task_id": parent, "title": "Child", "feature_classification": "test"}));
    let other = task(json!({"grand_plan_id": plan, "title": "Other"}));
    let path = |id: &str| format!("/api/v1/tasks/{id}");
    create(&world, &format!("{}/dependencies", path(&other)), json!({"depends_on_task_id": child}));
    let back = world.http("POST", &format!("{}/dependencies", path(&child)), json!({"depends_on_task_id": other}));
    assert_eq!(back.0, 409);
    assert_eq!(column(&items(&world, "/api/v1/tasks?ready=true"), "title"), ["Child"]);

    world.ok("PATCH", &path(&child), json!({"priority": 1, "feature_classification": null}));
    let changed = world.ok("GET", &path(&child), Value::Null);
    assert_eq!((&changed["priority"], &changed["feature_classification"]), (&json!(1), &Value::Null));
    let delete = |id: &str| world.http("DELETE", &path(id), Value::Null).0;
    assert_eq!([delete(&parent), delete(&child), delete(&child)], [409, 204, 404]);
    let left = world.ok("GET", &format!("/api/v1/plans/{plan}"), Value::Null);
    assert_eq!(titles(&left), ["Parent", "Other"]);
    assert_eq!(left["tasks"][1]["depends_on"], json!([]));
    assert_eq!(column(&items(&world, "/api/v1/plans"), "id"), [plan]);
}

#[test]
fn a_found_chunk_can_be_cited_in_a_guide_that_is_then_found_too() {
    let world = World::new(SHOP);
    let task = world.json(&["task", "--title=Refunds"])["task"]["id"].take();
    let chunk = items(&world, "/api/v1/guides/search?q=refund&type=chunk")[0]["id"].take();
    let body = json!({"task_id": task, "title": "How", "content": "Ask the walrus.", "source_chunk_ids": [chunk]});
    let guide = create(&world, "/api/v1/guides/synthesized", body);
    let stored = world.ok("GET", &format!("/api/v1/guides/synthesized/{guide}"), Value::Null);
    assert_eq!(stored["source_chunk_ids"], json!([chunk]));
    for path in [format!("synthesized?task_id={}", task.as_str().unwrap()), "search?q=walrus&type=guide".to_owned()] {
        assert_eq!(column(&items(&world, &format!("/api/v1/guides/{path}")), "id"), [guide.as_str()]);
    }
}
