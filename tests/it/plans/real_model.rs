//! A real model server, as `scripts/serve-test-model` starts it. It checks form, not quality.

use serde_json::{Value, json};

use super::{SHOP, titles};
use crate::support::{KEYWORDS_ONLY, World, wait_for};

#[test]
#[ignore = "needs WELLREAD_TEST_LLM, the address of a model server"]
fn a_real_model_makes_a_valid_plan_and_a_guide() {
    let url = std::env::var("WELLREAD_TEST_LLM").expect("WELLREAD_TEST_LLM");
    let llm = format!("provider = 'openai'\nbase_url = '{url}'\ncontext_tokens = 300\nmax_output_tokens = 700");
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[llm]\n{llm}"), SHOP);
    let mut agent = world.mcp();
    let mut finish = |tool: &str, arguments: Value| {
        let reply =
            wait_for(tool, || Some(agent.call(tool, arguments.clone())).filter(|reply| reply["state"] != "running"));
        println!("{reply:#}");
        reply
    };
    assert!(!titles(&finish("create_plan", json!({"objective": "Log each refund payment"}))).is_empty());
    assert_eq!(finish("write_guide", json!({"topic": "refund payment"}))["guide"]["kind"], "synthesized");
    assert!(world.json(&["status"])["llm"]["output_tokens"].as_u64() > Some(0));
}
