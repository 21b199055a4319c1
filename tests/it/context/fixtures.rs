use std::fs;

use serde_json::{Value, json};

use crate::support::{KEYWORDS_ONLY, World, column, wait_for};

pub const CART: &str = "//- cart.py\ndef cart_total(items):\n    prices = list(items)\n    return sum(prices)\n";

pub fn tool(name: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]});
    json!({"name": name, "inputSchema": schema})
}

/// The script of a server with these tools, and what each replies.
pub fn replying(replies: &[(&str, &str)]) -> Value {
    let tools: Vec<Value> = replies.iter().map(|(name, _)| tool(name)).collect();
    json!({"tools": tools, "replies": replies.iter().map(|&(name, text)| (name, text)).collect::<Value>()})
}

pub fn searching(reply: &str) -> Value {
    replying(&[("search", reply)])
}

pub fn with(mut script: Value, key: &str, value: impl Into<Value>) -> Value {
    script[key] = value.into();
    script
}

/// Each server is a name, a script for child.py, and more lines of its table.
pub fn serving(servers: &[(&str, Value, &str)]) -> World {
    let world = World::new(CART);
    let child = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/context/child.py");
    for (name, script, settings) in servers {
        let file = world.base.join(format!("{name}.json"));
        fs::write(&file, script.to_string()).unwrap();
        add_server(&world, name, &format!("command = \"python3\"\nargs = [{child:?}, {file:?}]\n{settings}"));
    }
    world
}

pub fn add_server(world: &World, name: &str, settings: &str) {
    let config = fs::read_to_string(world.home.join("config.toml")).unwrap_or(KEYWORDS_ONLY.to_owned());
    world.configure(&format!("{config}[[servers]]\nname = \"{name}\"\n{settings}\n"));
}

/// What a server has recorded of one method, or of `start`.
pub fn events(world: &World, server: &str, method: &str) -> Vec<Value> {
    let log = fs::read_to_string(world.base.join(format!("{server}.log"))).unwrap_or_default();
    log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).filter(|e| e["method"] == method).collect()
}

pub fn calls(world: &World, server: &str) -> Vec<Value> {
    events(world, server, "tools/call").into_iter().map(|mut event| event["params"].take()).collect()
}

/// The reply, or the error, once no source is late: a busy machine may be slow to start one.
pub fn gather(world: &World, request: Value) -> Value {
    wait_for("every source to answer", || {
        let (_, reply) = world.http("POST", "/api/v1/context", with(request.clone(), "repo", world.repo.to_str()));
        (reply["complete"] != false && !reply.to_string().contains("it timed out")).then_some(reply)
    })
}

pub fn ask(world: &World, prompt: &str) -> Value {
    gather(world, json!({"prompt": prompt}))
}

#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    &list[column(list, "name").iter().position(|found| found == name).unwrap_or_else(|| panic!("no {name} in {list}"))]
}

/// Every source that a result is attributed to, sorted.
pub fn credited(result: &Value) -> Vec<&str> {
    let all = result["also_in"].as_array().unwrap().iter().chain([&result["source"]]);
    let mut names: Vec<&str> = all.map(|name| name.as_str().unwrap()).collect();
    names.sort_unstable();
    names
}
