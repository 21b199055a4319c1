//! Guides and their citations.

use serde_json::json;

use super::SHOP;
use crate::support::llm::{FakeLlm, Provider, Turn};
use crate::support::{World, assert_mentions, column, wait_for};

#[test]
fn a_task_that_needs_research_gets_a_reading_list_with_no_model() {
    let world = World::new(SHOP);
    world.json(&["task", "--title=Refund payment", "--needs-research"]);
    let guide = wait_for("the guide", || world.json(&["task", "1"])["tasks"][0].get("guide").cloned());
    assert_eq!(guide["kind"], "extractive");
    assert_eq!(column(&guide["citations"], "path"), ["src/pay.py"]);
    assert_mentions(&guide["content"], "def refund_payment");
}

#[test]
fn a_citation_of_what_was_not_supplied_is_dropped() {
    let invented = "7d3c1f7e-0000-4000-8000-000000000000";
    let step = json!({"title": "Log", "text": "Edit it [99], keeping `x = [1]`.", "citations": [99, 1, 0, invented]});
    let llm = FakeLlm::start(Provider::Gemini, [Turn::json(json!({"steps": [step]}))]);
    let guide = &llm.world("", SHOP).json(&["guide", "refund payment"])["guide"];
    assert_eq!(guide["kind"], "synthesized");
    assert_eq!(column(&guide["citations"], "source"), ["src/pay.py:1-2"]);
    assert_mentions(guide["content"].as_str().unwrap(), "Edit it, keeping `x = [1]`.\n\nSources: [1] src/pay.py:1-2\n");
}

#[test]
fn steps_that_say_nothing_are_no_guide() {
    let llm = FakeLlm::start(Provider::OpenAi, [Turn::json(json!({"steps": [{"title": "", "text": " "}]}))]);
    assert_mentions(llm.world("", SHOP).error(&["guide", "refund payment"]), "no step");
}

#[test]
fn a_guide_goes_stale_when_cited_lines_change_but_not_when_they_move() {
    let world = World::new(SHOP);
    world.json(&["guide", "--topic=Checkout", "--content=See src/pay.py:1 and src/cart.py:2."]);
    let shown = || world.json(&["guide", "--show=Checkout"]);
    world.write("src/pay.py", "import os\n\n\ndef refund_payment(order):\n    return order.total\n");
    assert_eq!(shown()["stale"], false);
    assert_eq!(column(&shown()["citations"], "source"), ["src/pay.py:4-5", "src/cart.py:1-2"]);

    world.write("src/pay.py", "def refund_payment(order):\n    return order.total * 2\n");
    let guide = shown();
    assert_eq!(
        [&guide["stale"], &guide["citations"][0]["stale"], &guide["citations"][1]["stale"]],
        [true, true, false]
    );
    std::fs::remove_file(world.repo.join("src/cart.py")).unwrap();
    assert_mentions(&shown()["citations"][1]["reason"], "gone");
}
