use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{assert_mentions, column};

const LISTING: &str = "Available Libraries:\n\n- Title: Kettle\n- Context7-compatible library ID: /acme/kettle\n";

fn context7(docs: &str) -> Value {
    replying(&[("resolve-library-id", LISTING), ("query-docs", docs)])
}

fn serena(found: &str) -> Value {
    replying(&[("find_symbol", found), ("get_symbols_overview", "{}"), ("replace_symbol_body", "done")])
}

#[test]
fn a_tool_that_writes_is_never_called() {
    let marked = |hints: Value| with(searching("cart"), "tools", json!([with(tool("search"), "annotations", hints)]));
    let world = serving(&[
        ("marked", marked(json!({"readOnlyHint": false})), "tool = \"search\""),
        ("destructive", marked(json!({"destructiveHint": true})), ""),
        ("named", replying(&[("delete_page", "cart")]), "tool = \"delete_page\""),
        ("mixed", replying(&[("find_and_replace", "cart"), ("search", "cart")]), ""),
        ("repl", replying(&[("serena_repl", "cart")]), ""),
    ]);
    assert_eq!(column(&ask(&world, "cart")["sources"], "status"), ["error", "error", "error", "ok", "error", "ok"]);
    for server in ["marked", "destructive", "named", "repl"] {
        assert_eq!(calls(&world, server), [] as [Value; 0], "{server}");
    }
    assert!(calls(&world, "mixed").iter().all(|call| call["name"] == "search"));
}

#[test]
fn of_two_search_tools_the_configured_one_is_used() {
    let script = replying(&[("search_pages", "cart"), ("search_people", "cart")]);
    let world =
        serving(&[("vague", script.clone(), ""), ("told", script, "tool = \"search_pages\"\nargument = \"q\"")]);
    assert_mentions(&ask(&world, "cart")["sources"][0]["error"], "search_pages, search_people");
    let call = &calls(&world, "told")[0];
    assert_eq!((&call["name"], &call["arguments"]), (&json!("search_pages"), &json!({"q": "cart"})));
}

#[test]
fn failures_that_come_as_success_are_not_results() {
    let unknown = [("resolve-library-id", "No documentation libraries found matching your query."), ("query-docs", "")];
    let world = serving(&[
        ("blank", context7("Documentation not found or not finalized for this library. Kettle"), ""),
        ("pending", context7(r#"{"error": "library_not_finalized", "message": "cart total"}"#), ""),
        ("long", serena("The answer is too long (200000 characters). cart total"), ""),
        ("plain", searching("Error: no cart total"), ""),
        ("crashed", searching("Traceback (most recent call last):\n  cart total"), ""),
        ("unknown", replying(&unknown), ""),
        ("none", searching("No results for cart total"), ""),
    ]);
    let reply = ask(&world, "cart total with Kettle");
    let expected = ["error", "error", "error", "error", "error", "empty", "empty", "ok"];
    assert_eq!(column(&reply["sources"], "status"), expected, "{reply}");
    assert_eq!(column(&reply["results"], "source"), ["wellread"]);
}

#[test]
fn documentation_of_another_version_says_so() {
    let world = serving(&[("docs", context7("### Boiling\n\nSource: guide.md\n\nCall boil() to boil water."), "")]);
    world.write("requirements.txt", "kettle==3.2.1\n");
    let reply = gather(&world, json!({"prompt": "boil water with kettle", "servers": ["docs"]}));
    assert_mentions(&reply["results"][0]["title"], "not the locked version 3.2.1");
    assert_eq!(reply["results"][0]["location"], "/acme/kettle guide.md");
}

#[test]
fn a_public_library_does_not_stand_in_for_a_private_one_of_its_name() {
    let world = serving(&[("docs", context7("### Boiling\n\nCall boil() to boil water."), "")]);
    world.write("requirements.txt", "");
    world.write("pyproject.toml", "project.dependencies = ['kettle==3.2.1']\ntool.uv.sources.kettle.index = 'acme'\n");
    world.search("cart");
    let reply = gather(&world, json!({"prompt": "boil water with kettle", "servers": ["docs"]}));
    assert_eq!((&reply["sources"][0]["status"], calls(&world, "docs")), (&json!("empty"), vec![]));
}

#[test]
fn serena_is_asked_about_our_symbols_and_its_lines_match_ours() {
    let body = CART.split_once('\n').unwrap().1;
    let found = json!([{
        "name_path": "cart_total", "relative_path": "cart.py", "body": body, "body_location": {"start_line": 0},
    }]);
    let world = serving(&[("serena", serena(&found.to_string()), "")]);
    let reply = ask(&world, "where is the cart total");
    assert_eq!(column(&reply["results"], "location"), ["cart.py:1-3"]);
    assert_eq!(credited(&reply["results"][0]), ["serena", "wellread"]);
    let asked = json!({"name_path_pattern": "cart_total", "relative_path": "cart.py", "include_body": true});
    assert_eq!(calls(&world, "serena")[0]["arguments"], asked);
    assert_eq!(events(&world, "serena", "start").pop().unwrap()["cwd"], json!(world.repo));
}

#[test]
fn hits_are_found_beside_other_lists() {
    let world = serving(&[
        ("one", searching(r#"{"tags": [], "text": "Refunds take a week."}"#), ""),
        ("many", searching(r#"{"errors": [], "hits": [{"text": "Refunds need receipts."}]}"#), ""),
    ]);
    let mut texts = column(&ask(&world, "refunds")["results"], "text");
    texts.sort();
    assert_eq!(texts, ["Refunds need receipts.", "Refunds take a week."]);
}
