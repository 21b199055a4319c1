//! One error body on every front end, and the limits on what is sent.

use serde_json::json;

use crate::support::{World, assert_mentions};

const SHOP: &str = "//- src/cart.py\ndef cart_total(): pass\n";

#[test]
fn a_mistyped_name_gets_the_same_body_and_suggestion_everywhere() {
    let world = World::new(SHOP);
    world.search("cart");
    let result = world.mcp().result("search_code", json!({"query": "cart", "repo": "shopp"}));
    let body = &result["structuredContent"];
    assert_eq!(
        (&result["isError"], &body["success"], &body["code"]),
        (&json!(true), &json!(false), &json!("not_found"))
    );
    assert_eq!(result["content"][0]["text"], body["error"]);
    assert_eq!(body["suggestions"][0]["name"], "shop");
    assert_eq!(body["suggestions"][0]["id"], world.json(&["status"])["repos"][0]["id"]);
    assert_eq!(&world.error(&["search", "cart", "--repo", "shopp"]), body);
    assert_eq!(world.error(&["search", "cart", "--repo", "zeppelin"])["available"], json!(["shop"]));
    assert_eq!(world.error(&["status", "--path", "src/crat.py"])["suggestions"][0]["name"], "src/cart.py");
}

#[test]
fn a_read_forgives_case_and_a_change_does_not() {
    let world = World::new(SHOP);
    world.search("cart");
    assert_eq!(world.json(&["search", "cart", "--repo", "SHOP"])["resolved_from"], "SHOP");
    assert_eq!(world.error(&["forget", "SHOP"])["code"], "not_found");
    assert_eq!(world.json(&["status"])["total"], 1);
}

#[test]
fn bad_arguments_are_named() {
    let world = World::new(SHOP);
    let mut client = world.mcp();
    let bad = [
        (json!({}), "query"),
        (json!({"query": "cart", "limt": 3}), "limit"),
        (json!({"query": "cart", "limit": -1}), "`limit`"),
        (json!({"query": "cart", "limit": "many"}), "`limit`"),
        (json!({"query": "cart", "cursor": "next"}), "`cursor`"),
    ];
    for (arguments, named) in bad {
        let error = client.error("search_code", arguments);
        assert_eq!(error["code"], "invalid");
        assert_mentions(&error["error"], named);
    }
    assert_eq!(client.error("get_status", json!({"path": "../other.py"}))["code"], "invalid");
    assert_mentions(&client.request("tools/call", json!({"name": "search_cod"}))["error"]["message"], "search_code");
}

#[test]
fn what_is_over_a_limit_is_refused_with_the_figure() {
    let world = World::new(SHOP);
    let mut client = world.mcp();
    for (bytes, figure) in [((64 << 10) + 1, "64 KiB"), (17 << 20, "16 MiB")] {
        let error = client.error("search_code", json!({"query": "x".repeat(bytes)}));
        assert_eq!(error["code"], "too_large");
        assert_mentions(&error["error"], figure);
    }
    assert_eq!(client.call("search_code", json!({"query": "cart_sum".repeat(8 << 10)}))["total"], 1);
}

#[test]
fn a_panic_in_a_tool_is_an_error_and_the_next_call_works() {
    let world = World::new(SHOP);
    let mut client = world.mcp();
    let pid = world.pid();
    world.arm_fault("search_code");
    assert_eq!(client.error("search_code", json!({"query": "cart"}))["code"], "internal");
    assert_eq!(client.call("search_code", json!({"query": "cart"}))["total"], 1);
    assert_eq!(world.pid(), pid);
}
