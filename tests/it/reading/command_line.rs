//! What the commands print, and how they exit.

use super::{stderr, stdout};
use crate::support::{World, assert_mentions};

const SHOP: &str = "//- cart.py\ndef cart_total(items):\n    return sum(items)\n";

#[test]
fn hits_are_plain_in_a_pipe_and_coloured_on_request() {
    let mut world = World::new(SHOP);
    world.env.push(("CLICOLOR_FORCE".into(), "0".into()));
    let piped = world.run(&["search", "cart", "total"]);
    assert_eq!(stdout(&piped), "cart.py:1-2  cart_total\n1 def cart_total(items):\n2     return sum(items)\n");
    assert_eq!(stderr(&piped), "");
    world.env.push(("CLICOLOR_FORCE".into(), "1".into()));
    assert_mentions(stdout(&world.run(&["search", "cart", "total"])), "\x1b[");
}

#[test]
fn the_exit_status_tells_failure_from_wrong_usage() {
    let world = World::new(SHOP);
    assert_eq!(world.run(&["search", "zeppelin"]).status.code(), Some(0));
    assert_eq!(world.run(&["search"]).status.code(), Some(2));
    assert_eq!(world.run(&["search", "cart", "--limit", "0"]).status.code(), Some(2));
    let failed = world.run(&["search", "cart", "--repo", "shopp"]);
    assert_eq!((failed.status.code(), stdout(&failed).as_str()), (Some(1), ""));
    assert_mentions(stderr(&failed), "Did you mean: 'shop'?");
}

#[test]
fn terminal_escapes_in_files_and_names_stay_text() {
    let mut world = World::new("");
    world.env.push(("CLICOLOR_FORCE".into(), "0".into()));
    let escapes = "\x1b[2J\x1b]0;title\x07\u{9b}31m\u{202e}\x7f";
    world.write(format!("a{escapes}.md"), format!("# needle {escapes}\nneedle {escapes}\rover\n"));
    world.write(format!("b{escapes}.png"), "");
    for arguments in [&["search", "needle"][..], &["status"], &["status", "--path", escapes]] {
        for format in [&[][..], &["--json"]] {
            let output = world.run(&[arguments, format].concat());
            let printed = stdout(&output) + &stderr(&output);
            assert_mentions(&printed, "[2J");
            assert!(!printed.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{printed:?}");
        }
    }
    assert_mentions(world.json(&["search", "needle"])["results"][0]["snippet"].as_str().unwrap(), escapes);
}

#[test]
fn forget_drops_the_index_and_leaves_the_files() {
    let world = World::new(SHOP);
    assert_eq!(world.json(&["index", "--wait"])["totalFiles"], 1);
    assert_mentions(stdout(&world.run(&["forget"])), "Forgot shop");
    assert_eq!(world.json(&["status"])["total"], 0);
    assert!(world.repo.join("cart.py").exists());
}

#[test]
fn shutdown_never_starts_a_daemon() {
    let world = World::new("");
    assert_eq!(world.json(&["shutdown"])["was_running"], false);
    world.json(&["status"]);
    assert_eq!(world.json(&["shutdown"])["was_running"], true);
    assert!(!world.is_running());
}
