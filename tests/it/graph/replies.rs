//! How a target is named, and how much a reply holds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::explore;
use crate::support::{World, assert_mentions, column};

#[test]
fn a_misspelt_symbol_is_not_found_and_an_unused_one_has_no_callers() {
    let world = World::new("//- post.py\ndef ship_parcel(box):\n    \"\"\"Hands it over.\"\"\"\n    return box\n");
    let error = world.error(&["explore", "ship_parcl"]);
    assert_eq!((&error["code"], &error["suggestions"][0]["name"]), (&json!("not_found"), &json!("ship_parcel")));
    let reply = explore(&world, "ship_parcel");
    assert_eq!((&reply["callers"], &reply["total"]), (&json!([]), &json!(0)));
    let definition = &reply["definitions"][0];
    assert_eq!(
        (&definition["signature"], &definition["doc"]),
        (&json!("def ship_parcel(box)"), &json!("Hands it over."))
    );
    assert_mentions(&definition["body"], "return box");
}

#[test]
fn a_bare_name_lists_every_definition_and_a_qualified_one_picks() {
    let world = World::new("//- src/mail.rs\npub fn send() {}\n//- src/sms.rs\npub fn send(to: u8) {}\n");
    assert_eq!(column(&explore(&world, "send")["definitions"], "path"), ["src/mail.rs", "src/sms.rs"]);
    for target in ["sms::send", "crate::sms::send", "src/sms.rs:send"] {
        assert_eq!(column(&explore(&world, target)["definitions"], "path"), ["src/sms.rs"]);
    }
}

#[test]
fn other_case_styles_resolve_and_other_word_orders_are_suggested() {
    let world = World::new(
        "//- web/shortcuts.py\ndef get_object_or_404(): pass\nclass CsrfViewMiddleware:\n    def reject(self): pass\n",
    );
    let reply = explore(&world, "getObjectOr404");
    assert_eq!((&reply["name"], &reply["resolved_from"]), (&json!("get_object_or_404"), &json!("getObjectOr404")));
    assert_eq!(explore(&world, "web.shortcuts")["path"], "web/shortcuts.py");
    for (asked, meant) in [
        ("ViewCsrfMiddleware", "CsrfViewMiddleware"),
        ("CsrfViewMiddleware.rejetc", "CsrfViewMiddleware.reject"),
        ("CsrfVeiwMiddleware.reject", "CsrfViewMiddleware.reject"),
        ("web/shortcts.py", "web/shortcuts.py"),
    ] {
        assert_eq!(world.error(&["explore", asked])["suggestions"][0]["name"], meant);
    }
}

#[test]
fn a_file_has_a_summary_and_an_outline_without_a_model() {
    let world =
        World::new("//- cart.py\n\"\"\"Holds goods.\"\"\"\nimport decimal\nclass Cart:\n    def add(self): pass\n");
    let reply = explore(&world, "cart.py");
    assert_mentions(&reply["summary"], "Holds goods. Defines Cart. Uses decimal.");
    assert_eq!(column(&reply["outline"], "name"), ["Cart", "Cart.add"]);
}

/// The items of one list over all pages, each of which must be small.
fn all_pages(world: &World, target: &str, list: &str) -> Vec<Value> {
    let (mut mcp, mut cursor, mut items) = (world.mcp(), Value::Null, Vec::new());
    loop {
        let result = mcp.result("explore_code", json!({"target": target, "cursor": cursor}));
        let (text, reply) = (result["content"][0]["text"].as_str().unwrap(), &result["structuredContent"]);
        assert!(text.len() < 8_000 && text.lines().count() < 200 && reply.to_string().len() < 8_000, "{text}");
        items.extend(reply[list].as_array().unwrap().iter().cloned());
        cursor = reply["next_cursor"].clone();
        if cursor.is_null() {
            return items;
        }
    }
}

#[test]
fn long_lists_come_in_small_pages_with_certain_callers_first() {
    let world = World::new("");
    world.write("m.py", format!("def send():\n{}", " 1\n".repeat(2_000)));
    world.write("quotes.py", format!("def quoted():\n{}", format!("\t'{}'\n", "\"".repeat(90)).repeat(200)));
    for number in 0..150 {
        world.write(format!("a{number}.py"), "x.send()\n");
        world.write(format!("z{number}.py"), "import m\nm.send()\n");
    }
    assert_eq!(explore(&world, "send")["total"], 300);
    let callers = Value::from(all_pages(&world, "send", "callers"));
    assert_eq!(column(&callers, "confidence"), [["certain"; 150], ["by_name"; 150]].concat());
    assert_eq!(BTreeSet::from_iter(column(&callers, "path")).len(), 300);
    assert_eq!(all_pages(&world, "m.py", "imported_by").len(), 150);
    assert_eq!(all_pages(&world, "quoted", "definitions")[0]["body_is_cut"], true);
    assert_eq!(world.error(&["explore", "send", "--cursor=x"])["code"], "invalid");
}
