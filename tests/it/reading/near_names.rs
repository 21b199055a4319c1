//! A name that is only nearly right: every read that takes it says so, and no change takes it.

use serde_json::{Value, json};

use crate::support::{World, assert_mentions};

fn named_things() -> World {
    let world = World::new("//- pay.py\ndef refund(): pass\n//- tax.py\nRATE = 1\n//- requirements.txt\nkettle==1.0\n");
    world.search("refund");
    world.json(&["plan", "--title=Ship", "--", "- Refunds"]);
    world.json(&["guide", "--topic=Paying", "--content=See pay.py:1."]);
    world
}

#[test]
fn every_read_says_which_name_it_forgave() {
    let world = named_things();
    for (route, asked) in [
        ("code/repositories/SHOP/files", "SHOP"),
        ("code/files/pay.py?repo=SHOP", "SHOP"),
        ("dependencies?repo=SHOP", "SHOP"),
        ("dependencies/Kettle", "Kettle"),
        ("plans?repository_id=SHOP", "SHOP"),
        ("tasks?grand_plan_id=ship", "ship"),
        ("guides/search?q=refund&repo=SHOP", "SHOP"),
        ("guides/synthesized?task_id=refunds", "refunds"),
        ("guides/synthesized/paying", "paying"),
    ] {
        assert_eq!(world.ok("GET", &format!("/api/v1/{route}"), Value::Null)["resolved_from"], asked, "{route}");
    }
    let mut agent = world.mcp();
    for (arguments, asked) in [(json!({"repo": "SHOP"}), "SHOP"), (json!({"plan": "ship", "task": "1"}), "ship")] {
        let result = agent.result("get_tasks", arguments);
        assert_eq!(result["structuredContent"]["resolved_from"], asked);
        assert_mentions(&result["content"][0]["text"], &format!("Resolved from '{asked}'"));
    }
    assert_eq!(agent.call("get_tasks", json!({"repo": "shop"})).get("resolved_from"), None);
}

#[test]
fn no_route_that_changes_something_guesses_its_repository() {
    let world = named_things();
    for (route, mut body) in [
        ("code/files/pay.py/sync", json!({})),
        ("code/files/pay.py/summaries", json!({"summary_text": "Refunds."})),
        ("code/files/pay.py/dependencies", json!({"target_file_id": "tax.py"})),
        ("dependencies/kettle/ingest-docs", json!({})),
        ("guides/synthesized", json!({"title": "How", "content": "Like this."})),
    ] {
        body["repo"] = "SHOP".into();
        let (status, error) = world.http("POST", &format!("/api/v1/{route}"), body);
        assert_eq!((status, &error["suggestions"][0]["name"]), (404, &json!("shop")), "{route}");
    }
}
