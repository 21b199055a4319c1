//! A real model server, as `scripts/serve-test-model` starts it. It checks form, not quality.

use serde_json::{Value, json};

use super::{SHOP, titles};
use crate::support::{KEYWORDS_ONLY, World};

#[test]
#[ignore = "needs WELLREAD_TEST_LLM, the address of a model server"]
fn a_real_model_makes_a_valid_plan_and_a_guide() {
    let url = std::env::var("WELLREAD_TEST_LLM").expect("WELLREAD_TEST_LLM");
    let llm = format!("provider = 'openai'\nbase_url = '{url}'\ncontext_tokens = 300\nmax_output_tokens = 500");
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[llm]\ntimeout_ms = 900000\n{llm}"), SHOP);
    let mut agent = world.mcp();
    // Slower than `wait_for` allows. Each call waits for the job, and the daemon bounds its tries.
    let mut finish = |tool: &str, arguments: Value| loop {
        let reply = agent.call(tool, arguments.clone());
        if reply["state"] != "running" {
            println!("{reply:#}");
            break reply;
        }
    };
    assert!(
        !titles(&finish("create_plan", json!({"objective": "Log each refund payment, in one short task"}))).is_empty()
    );
    assert_eq!(finish("write_guide", json!({"topic": "refund payment"}))["guide"]["kind"], "synthesized");
    assert!(world.json(&["status"])["llm"]["output_tokens"].as_u64() > Some(0));
}
