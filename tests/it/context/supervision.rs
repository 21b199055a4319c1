use std::io::Write;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::fixtures::*;
use crate::support::{assert_mentions, column, hello, is_alive, wait_for, wait_until};

#[test]
fn one_hangs_one_exits_and_one_still_answers() {
    let world = serving(&[
        ("stuck", with(searching(""), "hangs_on", "initialize"), ""),
        ("mute", with(searching(""), "hangs_on", "tools/call"), "timeout_ms = 300"),
        ("dead", json!({"dies_saying": "no licence"}), ""),
        ("wiki", searching("Refunds take a week."), ""),
    ]);
    let mut client = world.mcp();
    let mut list_tools = || column(&client.request("tools/list", json!({}))["result"]["tools"], "name");
    let tools = list_tools();
    assert!(tools.contains(&"gather_context".to_owned()));
    assert_eq!(column(&world.json(&["status"])["servers"], "state"), ["idle"; 4], "a handshake starts no child");

    let reply = wait_for("each outcome", || {
        Some(world.json(&["context", "refunds"]))
            .filter(|reply| column(&reply["sources"], "status") == ["timeout", "timeout", "error", "ok", "empty"])
    });
    assert_eq!(column(&reply["results"], "text"), ["Refunds take a week."]);
    assert_eq!(list_tools(), tools);
    let servers = wait_for("each reason", || {
        Some(world.json(&["status"])["servers"].take())
            .filter(|servers| servers[0]["error"].is_string() && servers[2]["state"] == "failed")
    });
    assert_mentions(&servers[0]["error"], "handshake");
    assert_mentions(&servers[2]["error"], "no licence");
    assert_eq!(servers[3]["state"], "running");

    let starts = wait_for("restarts", || Some(events(&world, "dead", "start")).filter(|starts| starts.len() >= 5));
    let pause = starts[4]["at"].as_f64().unwrap() - starts[3]["at"].as_f64().unwrap();
    assert!(pause > 1.5, "the fourth restart came after {pause} s");
}

#[test]
fn clients_share_one_child_whose_whole_group_ends_with_the_daemon() {
    let world = serving(&[("wiki", with(searching("cart"), "has_child", true), "")]);
    ask(&world, "cart");
    let socket = world.json(&["status"])["sockets"]["mcp"].take();
    let call = json!({"name": "gather_context", "arguments": {"prompt": "cart", "repo": world.repo}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello("2025-06-18")}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    for _ in 0..200 {
        let mut client = UnixStream::connect(socket.as_str().unwrap()).unwrap();
        client.write_all(messages.iter().map(|message| format!("{message}\n")).collect::<String>().as_bytes()).unwrap();
    }
    wait_until("an answer", || ask(&world, "cart")["sources"][0]["status"] == "ok");
    let starts = events(&world, "wiki", "start");
    assert_eq!(starts.len(), 1);
    let group = [&starts[0]["pid"], &starts[0]["helper"]];
    assert!(group.into_iter().all(is_alive));
    world.shutdown();
    wait_until("the group to end", || !group.into_iter().any(is_alive));
}

#[test]
fn a_child_that_dies_is_replaced_and_leaves_nothing_behind() {
    let world = serving(&[("wiki", with(searching("cart"), "has_child", true), "")]);
    ask(&world, "cart");
    let first = events(&world, "wiki", "start").remove(0);
    kill_process(Pid::from_raw(first["pid"].as_i64().unwrap() as i32).unwrap(), Signal::KILL).unwrap();
    wait_until("a restart", || events(&world, "wiki", "start").len() == 2 && !is_alive(&first["helper"]));
    assert_eq!(ask(&world, "cart")["sources"][0]["status"], "ok");
    assert_eq!(world.json(&["status"])["servers"][0]["restarts"], 1);
}

#[test]
fn all_pages_of_tools_are_read_and_an_endless_list_is_cut() {
    let script = replying(&[("ping", ""), ("version", ""), ("search", "cart")]);
    let world = serving(&[
        ("paged", with(script.clone(), "paging", "one by one"), ""),
        ("endless", with(script, "paging", "endless"), ""),
    ]);
    assert_eq!(column(&ask(&world, "cart")["sources"], "status"), ["ok"; 3]);
    assert_eq!(["paged", "endless"].map(|name| events(&world, name, "tools/list").len()), [3, 2]);
}

#[test]
fn a_server_bound_to_a_project_has_one_child_for_each() {
    let world = serving(&[("bound", searching("cart"), "per_repo = true"), ("shared", searching("cart"), "")]);
    let other = world.base.join("depot");
    world.write(other.join("cart.py"), "cart = 1\n");
    for repo in [&world.repo, &other, &world.repo] {
        wait_until("both to answer", || {
            let reply = world.json(&["context", "--repo", repo.to_str().unwrap(), "cart"]);
            column(&reply["sources"], "status") == ["ok"; 3]
        });
    }
    let folders = column(&events(&world, "bound", "start").into(), "cwd");
    assert_eq!(folders, [world.repo.to_str().unwrap(), other.to_str().unwrap()]);
    assert_eq!(events(&world, "shared", "start").len(), 1);
}

#[test]
fn a_repositorys_idle_child_is_stopped_until_the_next_prompt_and_a_shared_one_stays() {
    let bound = with(searching("cart"), "has_child", true);
    let mut world = serving(&[("bound", bound, "per_repo = true"), ("shared", searching("cart"), "")]);
    world.env.push(("WELLREAD_IDLE_MS".into(), "3000".into()));
    let answering_child = || {
        wait_until("both to answer", || column(&ask(&world, "cart")["sources"], "status") == ["ok"; 3]);
        events(&world, "bound", "start").pop().unwrap()
    };
    let first = answering_child();
    wait_until("its group to end", || !is_alive(&first["pid"]) && !is_alive(&first["helper"]));
    assert_eq!(column(&world.json(&["status"])["servers"], "state"), ["idle", "running"]);
    assert_ne!(answering_child()["pid"], first["pid"]);
    assert_eq!(events(&world, "shared", "start").len(), 1);
}

#[test]
fn our_own_bridge_is_refused_and_a_banner_is_skipped() {
    let world = serving(&[("chatty", with(searching("cart"), "banner", "Listening on stdio!\n[1, 2]"), "")]);
    add_server(&world, "mirror", &format!("command = {:?}\nargs = [\"mcp\"]", env!("CARGO_BIN_EXE_wellread")));
    let reply = ask(&world, "cart");
    assert_eq!(column(&reply["sources"], "status"), ["ok", "error", "ok"], "{reply}");
    assert_mentions(&reply["sources"][1]["error"], "loop");
}

#[test]
fn doctor_names_each_server_that_cannot_be_used() {
    let world = serving(&[("wiki", searching("cart"), "")]);
    ask(&world, "cart");
    assert_eq!(world.json(&["doctor"])["ok"], true);

    let world = serving(&[("vague", replying(&[("ping", "")]), ""), ("wiki", searching("cart"), "")]);
    add_server(&world, "absent", "command = \"wellread-no-such-program\"");
    let finding = |server: &str| {
        let checks = world.error(&["doctor"])["checks"].take();
        checks.as_array().unwrap().iter().find(|check| check["subject"] == format!("server {server}")).unwrap().clone()
    };
    assert_mentions(finding("absent"), "PATH");
    ask(&world, "cart");
    assert_mentions(finding("vague"), "set `tool`");
    assert_eq!(finding("wiki"), json!({"subject": "server wiki", "ok": true, "detail": "running"}));
}
