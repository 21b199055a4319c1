//! Requests that are too large in ways that their declared length does not show.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use serde_json::json;

use crate::support::{World, assert_mentions};

#[test]
fn a_chunked_body_over_the_limit_gets_our_refusal_once_it_has_been_sent() {
    let world = World::new("");
    world.pid();
    for route in ["/search_code", "/mcp"] {
        let mut stream = UnixStream::connect(world.home.join("data/run/http.sock")).unwrap();
        let headers = "Host: localhost\r\nTransfer-Encoding: chunked\r\nContent-Type: application/json\r\n\
            Accept: application/json, text/event-stream";
        write!(stream, "POST {route} HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        let chunk = format!("100000\r\n{}\r\n", " ".repeat(0x10_0000));
        (0..40).for_each(|_| stream.write_all(chunk.as_bytes()).unwrap());
        stream.write_all(b"0\r\n\r\n").unwrap();
        let mut reply = [0; 1024];
        let length = stream.read(&mut reply).unwrap();
        for expected in ["413", "too_large", "16 MiB"] {
            assert_mentions(String::from_utf8_lossy(&reply[..length]), expected);
        }
    }
}

#[test]
fn a_flood_of_small_values_is_refused_unparsed_but_commas_in_text_are_not_values() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let (mut mcp, plan) = (world.mcp(), json!({"objective": "Many", "tasks": vec![json!({"title": "a"}); 101_000]}));
    for error in [mcp.error("create_plan", plan.clone()), world.http("POST", "/api/v1/plans", plan).1] {
        assert_eq!(error["code"], "too_large");
        assert_mentions(&error["error"], "200000 JSON values");
    }
    let edit = json!({"path": "table.txt", "content": "\"a,{[\\\n".repeat(100_000)});
    assert_eq!(mcp.call("implement_task", json!({"edits": [edit], "dry_run": true}))["change"]["state"], "proposed");
}
