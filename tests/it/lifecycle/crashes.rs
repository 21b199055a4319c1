//! `kill -9` in the middle of a run.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::fixtures::{Provider, create, seeds, settled, standing, start};
use crate::support::wait_until;

const BATCH: usize = 10;
const CRASHES: usize = 4;

/// Crashes a run several times, either while a request is out or wherever it has got to after one.
fn run_with_crashes(seed: u64, limits: Value) -> (Provider, Value) {
    eprintln!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let (provider, world) = Provider::with_world(300);
    create(&world, json!({"batchSize": BATCH}));
    provider.hold_after(random.usize(0..3));
    start(&world, limits);
    for _ in 0..CRASHES {
        let pid = world.pid();
        provider.wait_until_holding();
        if random.bool() {
            provider.hold_after(1);
            // Not a wait: it picks the moment, somewhere around the commit.
            std::thread::sleep(std::time::Duration::from_micros(random.u64(0..15_000)));
        }
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        wait_until("the daemon to die", || !world.is_running());
        provider.release();
        provider.hold_after(random.usize(0..3));
    }
    provider.release();
    let record = settled(&world);
    let chunks = provider.chunks();
    let repeated = chunks.len() - chunks.iter().collect::<HashSet<_>>().len();
    assert!(repeated <= CRASHES * BATCH, "{repeated} chunks were embedded again");
    assert_eq!(world.search("handler_0299")[0], "src/f0299.py");
    (provider, record)
}

#[test]
fn a_run_resumes_unasked_and_repeats_only_the_batch_in_flight() {
    let (provider, world) = Provider::with_world(1_000);
    provider.hold_after(8);
    world.json(&["index"]);
    provider.wait_until_holding();
    world.crash();
    provider.release();
    assert_eq!(standing(&settled(&world)), ("completed", 1_000));
    assert_eq!(provider.chunks().len(), 1_050);
}

#[test]
fn crashes_lose_no_file() {
    for seed in seeds(0..2) {
        let (provider, record) = run_with_crashes(seed, json!({}));
        assert_eq!(standing(&record), ("completed", 300));
        assert_eq!(provider.chunks().iter().collect::<HashSet<_>>().len(), 300);
    }
}

#[test]
fn crashes_never_overrun_a_file_limit() {
    for seed in seeds(2..4) {
        let (provider, record) = run_with_crashes(seed, json!({"fileLimit": 205}));
        assert_eq!(standing(&record), ("pending", 205));
        assert_eq!(provider.chunks().iter().collect::<HashSet<_>>().len(), 205);
    }
}

#[test]
fn crashes_never_overrun_a_token_budget() {
    for seed in seeds(4..6) {
        let (provider, record) = run_with_crashes(seed, json!({"tokenBudget": 4_000}));
        assert_eq!(record["status"], "pending");
        assert!((2_000..=4_000).contains(&provider.tokens()), "{} were billed", provider.tokens());
    }
}
