//! `fileLimit` and `tokenBudget`.

use serde_json::json;

use super::fixtures::{Provider, create, function, process, settled, standing, start};
use crate::support::{World, assert_mentions};

fn write_long(world: &World, name: &str, lines: usize) {
    let body: String = (0..lines).map(|line| format!("    total += {name}_{line}\n")).collect();
    world.write(format!("src/{name}.py"), format!("def {name}():\n{body}"));
}

#[test]
fn a_file_limit_is_exact_and_runs_add_up_in_a_stable_order() {
    let (provider, world) = Provider::with_world(30);
    let task = create(&world, json!({"batchSize": 5}));
    let (status, started) = world.http("POST", "/process", json!({"identifier": "shop", "fileLimit": 13}));
    assert_eq!((status, &started["taskId"], &started["fileLimit"]), (202, &task["taskId"], &json!(13)));
    assert_eq!(started["message"], "Processing started (max 13 files)");
    assert_eq!(standing(&settled(&world)), ("pending", 13));
    assert_eq!(standing(&process(&world, json!({"fileLimit": 1}))), ("pending", 14));
    let finished = process(&world, json!({"fileLimit": 16}));
    assert_eq!(standing(&finished), ("completed", 30));
    assert_eq!(finished["progress"]["currentBatch"], finished["progress"]["totalBatches"]);
    assert_eq!(finished["progress"]["tokensUsed"], provider.tokens());
    assert_eq!(provider.chunks().len(), 30);
    for (number, chunk) in provider.chunks().iter().enumerate() {
        assert_mentions(chunk, &format!("handler_{number:04}"));
    }
}

#[test]
fn a_limit_holds_for_one_run_over_mcp_and_the_command_line() {
    let (provider, world) = Provider::with_world(30);
    world.mcp().call("index_repo", json!({"file_limit": 4}));
    assert_eq!(standing(&settled(&world)), ("pending", 4));
    assert_eq!(standing(&world.json(&["index", "--wait", "--file-limit=3"])), ("pending", 7));
    let before = provider.tokens();
    assert_eq!(world.json(&["index", "--wait", "--token-budget=100"])["status"], "pending");
    assert!((60..=100).contains(&(provider.tokens() - before)), "{}", provider.tokens() - before);
    assert_eq!(standing(&world.json(&["index", "--wait"])), ("completed", 30));
}

#[test]
fn spend_lands_just_under_the_budget_whatever_the_file_sizes() {
    let (provider, world) = Provider::with_world(0);
    let mut random = fastrand::Rng::with_seed(1);
    (0..120).for_each(|number| write_long(&world, &format!("part{number:03}"), random.usize(1..120)));
    create(&world, json!({}));
    let record = process(&world, json!({"tokenBudget": 20_000}));
    assert_eq!((&record["status"], &record["progress"]["tokensUsed"]), (&json!("pending"), &json!(provider.tokens())));
    assert!((16_000..=20_000).contains(&provider.tokens()), "{}", provider.tokens());
    assert_eq!(standing(&process(&world, json!({"tokenBudget": 1_000_000}))), ("completed", 120));
}

#[test]
fn a_first_file_near_the_budget_does_not_overrun_it_on_a_wrong_estimate() {
    let (provider, world) = Provider::with_world(0);
    // About 8,000 tokens by the daemon's estimate, and 12,000 by the provider's count.
    write_long(&world, "alpha", 1_050);
    create(&world, json!({}));
    let record = process(&world, json!({"tokenBudget": 10_000}));
    assert!(provider.tokens() <= 10_000, "{}", provider.tokens());
    assert_eq!(standing(&record), ("pending", 0));
}

#[test]
fn a_large_file_that_no_longer_fits_waits_while_smaller_ones_use_the_budget() {
    let (provider, world) = Provider::with_world(400);
    write_long(&world, "f0200_large", 280);
    create(&world, json!({}));
    let record = process(&world, json!({"tokenBudget": 6_000}));
    assert!((4_800..=6_000).contains(&provider.tokens()), "{}", provider.tokens());
    assert_eq!(record.get("passedOver"), None);
    let bought = provider.chunks().len();
    assert!(!provider.chunks().concat().contains("large"));
    process(&world, json!({"tokenBudget": 6_000}));
    assert_mentions(&provider.chunks()[bought], "large");
}

#[test]
fn a_file_larger_than_the_whole_budget_is_passed_over_and_named() {
    let (provider, world) = Provider::with_world(3);
    write_long(&world, "enormous", 500);
    world.write("src/last.py", function("walrus"));
    create(&world, json!({}));
    let record = process(&world, json!({"tokenBudget": 500}));
    assert_eq!((standing(&record), &record["passedOver"]), (("pending", 4), &json!(["src/enormous.py"])));
    assert!(!provider.chunks().concat().contains("enormous"));
    let record = process(&world, json!({}));
    assert_eq!((standing(&record), record.get("passedOver")), (("completed", 5), None));
}

#[test]
fn of_two_limits_the_first_reached_ends_the_run() {
    let (provider, world) = Provider::with_world(30);
    create(&world, json!({}));
    assert_eq!(standing(&process(&world, json!({"fileLimit": 2, "tokenBudget": 10_000}))), ("pending", 2));
    let before = provider.tokens();
    process(&world, json!({"fileLimit": 20, "tokenBudget": 60}));
    assert!((1..=60).contains(&(provider.tokens() - before)));
}

#[test]
fn a_request_cut_off_by_shutdown_counts_against_the_budget() {
    let (provider, world) = Provider::with_world(200);
    create(&world, json!({}));
    provider.hold_after(1);
    start(&world, json!({"tokenBudget": 2_000}));
    provider.wait_until_holding();
    world.shutdown();
    provider.release();
    assert_eq!(settled(&world)["status"], "pending");
    assert!((1_600..=2_000).contains(&provider.tokens()), "{}", provider.tokens());
}
