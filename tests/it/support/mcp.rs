use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::PATIENCE;

/// The params of `initialize`.
pub fn hello(revision: &str) -> Value {
    json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}})
}

/// A client of `wellread mcp`.
pub struct Mcp {
    pub bridge: Child,
    lines: Receiver<String>,
    last_id: u64,
}

impl Mcp {
    pub fn start(mut wellread: Command) -> Self {
        let mut bridge = wellread.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(bridge.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { bridge, lines, last_id: 0 }
    }

    pub fn greeted(mut self) -> Self {
        let reply = self.request("initialize", hello("2025-06-18"));
        assert_eq!(reply["result"]["serverInfo"]["name"], "wellread", "{reply}");
        self.send_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        self
    }

    pub fn send_line(&mut self, line: &str) {
        self.bridge.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Fails on any line that is not JSON-RPC.
    pub fn receive(&mut self) -> Value {
        let message: Value = serde_json::from_str(&self.lines.recv_timeout(PATIENCE).expect("a reply")).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    pub fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send_line(&json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string());
    }

    /// The whole JSON-RPC reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let reply = self.receive();
        assert_eq!(reply["id"], self.last_id, "{reply}");
        reply
    }

    /// A tool's result, with its text and structured content.
    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    /// The structured content of a call that must succeed.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        result["structuredContent"].take()
    }

    /// The error body of a call that must fail.
    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{tool}: {result}");
        result["structuredContent"].take()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.bridge.kill();
        let _ = self.bridge.wait();
    }
}
