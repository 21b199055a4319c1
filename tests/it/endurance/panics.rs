//! An actor that panics takes its mailbox with it.

use serde_json::json;

use crate::lifecycle::fixtures::{Provider, function, record, standing};
use crate::support::wait_until;

#[test]
fn a_pass_that_ends_as_the_indexer_panics_is_still_processed() {
    let (provider, world) = Provider::with_world(2);
    world.configure(&format!("{}[[repos]]\npath = '$REPO'\nauto_process = true\n", provider.config("small")));
    world.ok("POST", "/task", json!({"identifier": "shop", "repositoryPath": world.repo}));
    world.json(&["index", "--wait"]);

    // The lock holds the pass, so that its end is news to the actor that has panicked.
    let cache = rusqlite::Connection::open(world.home.join("data/index.db")).unwrap();
    cache.execute_batch("BEGIN IMMEDIATE").unwrap();
    // One event, so that no second pass follows.
    world.write(world.base.join("pay.py"), function("refund"));
    std::fs::rename(world.base.join("pay.py"), world.repo.join("pay.py")).unwrap();
    wait_until("the pass to begin", || record(&world)["totalFiles"] == 3);
    world.arm_fault("indexer");
    cache.execute_batch("ROLLBACK").unwrap();

    wait_until("the file to be processed", || standing(&record(&world)) == ("completed", 3));
    wait_until("the panic", || !world.base.join("faults/indexer").exists());
}
