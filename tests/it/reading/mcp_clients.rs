//! What real MCP clients send, and what they can take in reply.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::support::{Mcp, World, assert_mentions, column, hello};

const SHOP: &str = "//- cart.py\ndef cart_total(items):\n    return sum(items)\n//- agent.txt\n007\n//- seven.txt\n7\n";

fn without_handshake(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

#[test]
fn arguments_sent_as_strings_are_read_by_the_schema() {
    let world = World::new(SHOP);
    (0..9).for_each(|n| world.write(format!("{n}.py"), "needle\n"));
    let mut client = world.mcp();
    let reply = client.call("search_code", json!({"query": "needle", "limit": "7", "path": null}));
    assert_eq!(reply["results"].as_array().unwrap().len(), 7);
    assert_eq!(column(&client.call("search_code", json!({"query": "007"}))["results"], "path"), ["agent.txt"]);
    assert_eq!(client.call("index_repo", json!({"new_version": "false"}))["version"], 1);
    assert_eq!(client.call("index_repo", json!({"new_version": "true"}))["version"], 2);

    let config = json!({"exclude": "[\"a/\", \"007\"]"});
    let record =
        world.ok("POST", "/task", json!({"identifier": "other", "repositoryPath": world.repo, "config": config}));
    assert_eq!(record["config"]["exclude"], json!(["a/", "007"]));
}

#[test]
fn thousands_of_matches_give_a_small_reply_with_a_total_and_a_cursor() {
    let world = World::new("");
    (0..5_000).for_each(|n| world.write(format!("{}/{n}.txt", n % 10), "needle\n".repeat(60)));
    world.search("needle");
    let mut client = world.mcp();
    let result = client.result("search_code", json!({"query": "needle"}));
    assert!(result.to_string().len() < 8_000);
    assert!(result["content"][0]["text"].as_str().unwrap().lines().count() < 200);
    let first = &result["structuredContent"];
    assert_eq!(first["total"], 5_000);
    let second = client.call("search_code", json!({"query": "needle", "cursor": first["next_cursor"]}));
    let paths: HashSet<_> = [first, &second].iter().flat_map(|page| column(&page["results"], "path")).collect();
    assert_eq!(paths.len(), 10);
}

#[test]
fn a_long_list_of_skipped_files_comes_in_pages() {
    let world = World::new("");
    (0..400).for_each(|n| world.write(format!("pictures/{n}.png"), ""));
    world.search("needle");
    let (mut client, mut cursor, mut paths) = (world.mcp(), json!(""), HashSet::new());
    while !cursor.is_null() {
        let mut page = client.call("get_status", json!({"repo": "shop", "cursor": cursor}));
        assert!(page.to_string().len() < 8_000);
        paths.extend(column(&page["repos"][0]["skipped"], "path"));
        cursor = page["next_cursor"].take();
    }
    assert_eq!(paths.len(), 400);
}

#[test]
fn text_and_structured_content_each_hold_the_answer() {
    let world = World::new(SHOP);
    let result = world.mcp().result("search_code", json!({"query": "cart_total"}));
    let snippet = "def cart_total(items):\n    return sum(items)";
    assert_eq!(result["content"][0]["text"], format!("cart.py:1-2 cart_total\n{snippet}"));
    assert_eq!(result["structuredContent"]["results"][0]["snippet"], snippet);
    assert_eq!(result["structuredContent"], world.json(&["search", "cart_total"]));
}

#[test]
fn every_revision_can_search() {
    let world = World::new(SHOP);
    let search = json!({"name": "search_code", "arguments": {"query": "cart_total"}});
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Mcp::start(world.command());
        assert_eq!(client.request("initialize", hello(revision))["result"]["protocolVersion"], revision);
        client.send_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        assert_mentions(&client.request("tools/call", search.clone())["result"]["content"], "cart.py:1-2");
    }
    let reply = Mcp::start(world.command()).request("tools/call", without_handshake(search));
    assert_mentions(&reply["result"]["content"], "cart.py:1-2");
}

#[test]
fn requests_that_come_before_the_handshake_ends_are_answered() {
    let world = World::new(SHOP);
    let mut client = Mcp::start(world.command());
    let discovered = client.request("server/discover", without_handshake(json!({})));
    assert_mentions(&discovered["result"]["supportedVersions"], "2026-07-28");
    assert_eq!(client.request("initialize", hello("2025-06-18"))["result"]["serverInfo"]["name"], "wellread");
    let level = client.request("logging/setLevel", json!({"level": "debug"}));
    assert!(level["result"].is_object(), "{level}");
    client.send_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
    assert_eq!(client.call("search_code", json!({"query": "cart_total"}))["total"], 1);
}

#[test]
fn a_bare_discovery_probe_does_not_spoil_the_handshake() {
    let world = World::new(SHOP);
    let mut client = Mcp::start(world.command());
    client.request("server/discover", json!({}));
    assert_eq!(client.greeted().call("search_code", json!({"query": "cart_total"}))["total"], 1);
}

#[test]
fn each_bad_line_gets_an_error_and_the_connection_lives() {
    let world = World::new(SHOP);
    let mut client = world.mcp();
    let bad = [
        (r#"{"jsonrpc": "2.0", "id": 90, "meth"#, -32700),
        ("[]", -32600),
        (r#"{"jsonrpc": "2.0", "id": 91}"#, -32600),
        (r#"{"jsonrpc": "2.0", "id": 92, "method": "tools/call", "params": null}"#, -32602),
        (r#"{"jsonrpc": "2.0", "id": 93, "method": "tools/polish"}"#, -32601),
    ];
    for (line, code) in bad {
        client.send_line(line);
        assert_eq!(client.receive()["error"]["code"], code, "{line}");
        assert_eq!(client.request("ping", Value::Null)["result"], json!({}), "{line}");
    }
}

#[test]
fn debug_logs_stay_off_standard_output() {
    let mut world = World::new(SHOP);
    world.env.extend(["WELLREAD_LOG", "RUST_LOG"].map(|name| (name.into(), "debug".into())));
    assert_eq!(world.mcp().call("search_code", json!({"query": "cart_total"}))["total"], 1);
    assert_mentions(std::fs::read_to_string(world.home.join("data/wellread.log")).unwrap(), "DEBUG");
}

#[test]
fn the_socket_serves_a_client_that_has_no_bridge() {
    use std::io::{BufRead, BufReader, Write};
    let world = World::new(SHOP);
    let status = world.json(&["status"]);
    let mut socket = std::os::unix::net::UnixStream::connect(status["sockets"]["mcp"].as_str().unwrap()).unwrap();
    let params = without_handshake(json!({"name": "search_code", "arguments": {"query": "cart", "repo": world.repo}}));
    writeln!(socket, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})).unwrap();
    assert_mentions(BufReader::new(socket).lines().next().unwrap().unwrap(), "cart.py:1-2");
}
