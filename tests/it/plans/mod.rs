//! Plans, tasks, guides, and the language model behind them.

mod durability;
mod guides;
mod providers;
mod real_model;
mod routes;
mod summaries;
mod tasks;

use serde_json::{Value, json};

use crate::support::llm::Turn;
use crate::support::{World, column};

const SHOP: &str = "\
//- src/pay.py
def refund_payment(order):
    return order.total
//- src/cart.py
def add_to_cart(item):
    return [item]
";

/// A model's plan of two tasks.
fn good_plan() -> Turn {
    Turn::json(json!({"tasks": [{"key": "a", "title": "Read"}, {"key": "b", "title": "Write", "depends_on": ["a"]}]}))
}

fn plan_count(world: &World) -> usize {
    items(world, "/api/v1/plans").as_array().unwrap().len()
}

#[track_caller]
fn items(world: &World, path: &str) -> Value {
    world.ok("GET", path, Value::Null)["items"].take()
}

#[track_caller]
fn titles(reply: &Value) -> Vec<String> {
    column(&reply["tasks"], "title")
}
