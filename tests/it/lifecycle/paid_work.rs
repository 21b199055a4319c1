//! Nothing is spent unless it was asked for.

use serde_json::json;

use super::fixtures::{Provider, create, function, process, settled, standing, start};
use crate::support::{World, assert_mentions, wait_until};

#[test]
fn first_use_and_later_changes_wait_to_be_asked() {
    let (provider, world) = Provider::with_world(3);
    assert_mentions(&world.json(&["search", "handler"])["note"], "index_repo");
    assert_eq!(standing(&settled(&world)), ("pending", 0));
    assert!(provider.requests().is_empty());

    assert_eq!(standing(&process(&world, json!({}))), ("completed", 3));
    world.write("src/new.py", function("walrus"));
    assert_eq!(world.search("walrus")[0], "src/new.py");
    assert_eq!(standing(&settled(&world)), ("pending", 3));
    world.shutdown();
    assert_eq!((standing(&settled(&world)), provider.chunks().len()), (("pending", 3), 3));
}

#[test]
fn a_run_covers_the_saves_before_it_even_if_reading_them_takes_a_while() {
    let (_provider, world) = Provider::with_world(1);
    world.json(&["index", "--wait"]);
    let reading_held_up = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    reading_held_up.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    reading_held_up.execute_batch("BEGIN IMMEDIATE").unwrap();
    world.write("src/new.py", function("walrus"));
    start(&world, json!({}));
    assert_eq!(world.json(&["status"])["repos"][0]["status"], "processing");
    drop(reading_held_up);
    assert_eq!(standing(&settled(&world)), ("completed", 2));
}

#[test]
fn auto_process_embeds_on_first_use_and_as_files_change() {
    let (provider, world) = Provider::with_world(3);
    world.configure(&format!("{}[[repos]]\npath = \"$REPO\"\nauto_process = true\n", provider.config("small")));
    world.search("handler");
    assert_eq!(standing(&settled(&world)), ("completed", 3));
    world.write("src/pay.py", function("refund"));
    wait_until("the save alone to be embedded", || provider.chunks().len() == 4);
    assert_eq!(standing(&settled(&world)), ("completed", 4));
    assert_eq!(world.search("reimburse him"), ["src/pay.py"]);
}

#[test]
fn auto_process_overrides_neither_a_new_task_nor_a_limit() {
    let (provider, world) = Provider::with_world(5);
    world.configure(&format!("{}[[repos]]\npath = \"$REPO\"\nauto_process = true\n", provider.config("small")));
    create(&world, json!({}));
    assert_eq!(standing(&settled(&world)), ("pending", 0));
    assert_eq!(standing(&process(&world, json!({"fileLimit": 2}))), ("pending", 2));
}

#[test]
fn permission_to_spend_does_not_pass_to_another_model() {
    let (provider, world) = Provider::with_world(5);
    create(&world, json!({}));
    provider.hold_after(0);
    start(&world, json!({}));
    provider.wait_until_holding();
    world.shutdown();
    provider.release();
    world.configure(&provider.config("dear"));
    assert_eq!(standing(&settled(&world)), ("pending", 0));
    assert!(provider.requests().iter().all(|request| request.body["model"] == "small"));
}

#[test]
fn the_local_model_is_tried_unasked_and_its_failure_leaves_keywords_working() {
    let world = World::with_config(
        "[embedding]\nmodel = \"$BASE/model\"\nruntime = \"$BASE/model/missing.so\"\n",
        "//- a.py\nwalrus = 1\n//- ../model/config.json\n{}",
    );
    assert_eq!(world.search("walrus"), ["a.py"]);
    let record = settled(&world);
    assert_eq!(standing(&record), ("failed", 0));
    assert_mentions(&record["error"], "model");
    assert_eq!(world.search("walrus"), ["a.py"]);
}
