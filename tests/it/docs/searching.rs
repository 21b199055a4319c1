//! `search_docs` and `wellread docs`.

use serde_json::json;

use super::fixtures::*;
use crate::support::{World, assert_mentions, column};

fn kitchen() -> World {
    let world = World::new("//- docs/tea.md\n# Tea\n\nWe set the timer to three minutes.\n//- timer.js\nsetTimer();\n");
    lock(&world, &[("kettle", "3.2.1"), ("toaster", "1.0.0")]);
    install(&world, "kettle", "3.2.1", None, "# Timer\n\nSet the timer with `boilIn`.\n");
    install(&world, "toaster", "1.0.0", None, "# Timer\n\nSet the timer with `brownFor`.\n");
    world
}

#[test]
fn a_question_covers_the_dependencies_and_the_repositorys_documents_but_not_its_code() {
    let world = kitchen();
    assert_eq!(found(&world, "set the timer", "source"), ["README.md:1", "README.md:1", "docs/tea.md:1"]);
    assert_eq!(found(&world, "set the timer", "version"), ["1.0.0", "3.2.1", "working tree"]);
}

#[test]
fn naming_a_library_narrows_the_search() {
    let world = kitchen();
    for query in ["set the timer in Toaster?", "toaster's timer", "toaster: timer", "toaster.brownFor"] {
        assert_eq!(found(&world, query, "package"), ["toaster"], "{query}");
    }
    assert_eq!(column(&docs(&world, &["--package=kettle", "timer"])["results"], "package"), ["kettle"]);
    assert_eq!(world.error(&["docs", "--package=ketle", "timer"])["suggestions"][0]["name"], "kettle");
}

#[test]
fn pages_of_results_add_up_to_the_whole() {
    let world = kitchen();
    let whole = docs(&world, &["timer"]);
    let mut mcp = world.mcp();
    let first = mcp.call("search_docs", json!({"query": "timer", "limit": 2}));
    let second = mcp.call("search_docs", json!({"query": "timer", "limit": 2, "cursor": first["next_cursor"]}));
    assert_eq!(
        [column(&first["results"], "text"), column(&second["results"], "text")].concat(),
        column(&whole["results"], "text")
    );
    assert_eq!((&whole["total"], second.get("next_cursor")), (&json!(3), None));
    assert_eq!(mcp.error("search_docs", json!({"query": "timer", "cursor": "x"}))["code"], "invalid");
    assert_eq!(mcp.error("search_docs", json!({"query": " "}))["code"], "invalid");
    let beyond = mcp.call("search_docs", json!({"query": "timer", "cursor": u32::MAX.to_string()}));
    assert_eq!(beyond["results"], json!([]));
}

#[test]
fn the_command_takes_bare_words_and_prints_package_version_and_source() {
    let world = kitchen();
    install(&world, "kettle", "3.2.1", None, "# Timer\n\nSet the timer with \u{1b}[2J`boilIn`.\n");
    docs(&world, &["timer"]);
    let printed = String::from_utf8(world.run(&["docs", "kettle", "timer"]).stdout).unwrap();
    assert!(printed.starts_with("kettle 3.2.1: Timer (README.md:1)\n"), "{printed}");
    assert!(printed.contains("boilIn") && !printed.contains('\u{1b}'), "{printed}");
    assert_mentions(String::from_utf8(world.run(&["docs", "zeppelin"]).stdout).unwrap(), "Nothing matches.");
}

#[test]
fn a_changelog_comes_first_only_when_history_is_asked_for() {
    let world = kitchen();
    world.write("node_modules/kettle/CHANGELOG.md", "# Timer\n\nRemoved the old timer.\n");
    assert_eq!(docs(&world, &["kettle timer"])["results"][0]["source"], "README.md:1");
    assert_eq!(docs(&world, &["kettle timer removed"])["results"][0]["source"], "CHANGELOG.md:1");
}
