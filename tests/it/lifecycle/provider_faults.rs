//! An embeddings server's limits and failures, and changes of model.

use serde_json::{Value, json};

use super::fixtures::{Provider, create, function, process, record, settled, standing, start};
use crate::support::{Reply, assert_mentions, column, wait_until};

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}

#[test]
fn a_retry_hint_pauses_every_repository_and_keeps_progress() {
    let (provider, world) = Provider::with_world(4);
    let (arrived, arrivals) = std::sync::mpsc::channel();
    let mut requests = 0;
    provider.misbehave(move |_| {
        requests += 1;
        arrived.send(std::time::Instant::now()).unwrap();
        (requests == 2).then(|| refusal(429, "slow down").header("retry-after", "2"))
    });
    create(&world, json!({"batchSize": 2}));
    start(&world, json!({}));
    let paused = crate::support::wait_for("the pause", || Some(record(&world)).filter(|r| r["error"].is_string()));
    assert_eq!(standing(&paused), ("processing", 2));
    assert_mentions(&paused["error"], "slow down");
    for name in ["one", "two", "three"] {
        world.write(format!("../{name}/a.py"), function(name));
        world.json(&["index", &format!("../{name}")]);
    }
    wait_until("all four to complete", || column(&world.json(&["status"])["repos"], "status") == ["completed"; 4]);
    let arrivals: Vec<_> = arrivals.try_iter().collect();
    assert!((arrivals[2] - arrivals[1]).as_secs() >= 2, "a request was sent during the pause");
    assert_eq!((arrivals.len(), provider.chunks().len()), (6, 7));
}

#[test]
fn while_the_server_is_down_keywords_answer_and_vectors_fill_in_later() {
    let (provider, world) = Provider::with_world(2);
    world.write("src/pay.py", function("refund"));
    provider.misbehave(|_| Some(refusal(503, "loading")));
    create(&world, json!({}));
    start(&world, json!({}));
    wait_until("the failure", || record(&world)["error"].is_string());
    let found = world.json(&["search", "refund"]);
    assert_eq!(column(&found["results"], "path"), ["src/pay.py"]);
    assert_mentions(&found["note"], "cover 0 of 3");

    provider.behave();
    assert_eq!(standing(&settled(&world)), ("completed", 3));
    assert_eq!(world.search("reimburse him"), ["src/pay.py"]);
    provider.misbehave(|_| Some(refusal(503, "loading")));
    let found = world.json(&["search", "refund"]);
    assert_eq!(column(&found["results"], "path"), ["src/pay.py"]);
    assert_mentions(&found["note"], "keywords alone");
}

#[test]
fn a_batch_is_split_to_fit_and_only_the_chunk_at_fault_suffers() {
    let (provider, world) = Provider::with_world(30);
    world.write("src/long.py", format!("def long():\n{}", "    total += 1\n".repeat(40)));
    world.write("src/poison.py", function("poison"));
    provider.misbehave(|texts| {
        let is_too_much = texts.len() > 8 || texts.iter().any(|text| text.len() > 400 || text.contains("poison"));
        is_too_much.then(|| refusal(400, "too much input"))
    });
    create(&world, json!({}));
    let record = process(&world, json!({}));
    assert_eq!((standing(&record), &record["failedChunks"]), (("completed", 32), &json!(["src/poison.py:1"])));
    let chunks = provider.chunks();
    assert_eq!(chunks.iter().filter(|chunk| chunk.contains("handler") && chunk.contains("return 1")).count(), 30);
    assert_eq!(chunks.iter().filter(|chunk| chunk.contains("def long")).count(), 1);
}

#[test]
fn a_permanent_error_fails_the_run_without_showing_the_key() {
    let (provider, mut world) = Provider::with_world(1);
    world.env.push(("SHOP_KEY".to_owned(), "dummy-key".to_owned()));
    world.configure(&format!("{}api_key_env = \"SHOP_KEY\"\n", provider.config("small")));
    create(&world, json!({}));
    for (status, error, said) in [
        (401, json!({"message": "wrong key dummy-key"}), "wrong key"),
        (404, json!({"message": "no such model"}), "no such model"),
        (429, json!({"message": "pay up", "type": "insufficient_quota"}), "quota"),
        (429, json!({"message": "pay up", "code": "project_spend_limit_exceeded"}), "quota"),
    ] {
        provider.misbehave(move |_| Some(Reply::json(status, json!({"error": error}))));
        let before = provider.requests().len();
        let record = process(&world, json!({}));
        assert_eq!((standing(&record), provider.requests().len()), (("failed", 0), before + 1));
        assert_mentions(&record["error"], said);
        assert!(!record.to_string().contains("dummy-key"));
    }
    provider.behave();
    assert_eq!(standing(&process(&world, json!({}))), ("completed", 1));
    let request = provider.requests().pop().unwrap();
    assert_eq!((request.method.as_str(), request.path.as_str()), ("POST", "/v1/embeddings"));
    assert_eq!(request.headers["authorization"], "Bearer dummy-key");
    assert!(!std::fs::read_to_string(world.home.join("data/wellread.log")).unwrap().contains("dummy-key"));
}

#[test]
fn a_server_that_refuses_every_text_fails_the_run() {
    let (provider, world) = Provider::with_world(4);
    provider.misbehave(|_| Some(refusal(400, "this is no embedding model")));
    assert_mentions(&world.error(&["index", "--wait"])["error"], "no embedding model");
    assert_eq!(standing(&record(&world)), ("failed", 0));
}

#[test]
fn nothing_is_stored_from_a_reply_with_bad_vectors() {
    let (provider, world) = Provider::with_world(1);
    world.write("src/pay.py", function("refund"));
    create(&world, json!({}));
    for (second, said) in [
        ("", "do not match"),
        (r#", {"index": 0, "embedding": [1, 2]}"#, "do not match"),
        (r#", {"index": 1, "embedding": [NaN, 1]}"#, "not a list of vectors"),
        (r#", {"index": 1, "embedding": [null, 1]}"#, "not a list of vectors"),
        (r#", {"index": 1, "embedding": [0, 0]}"#, "zeros"),
        (r#", {"index": 1, "embedding": []}"#, "zeros"),
        (r#", {"index": 1, "embedding": [1, 2, 3]}"#, "dimensions"),
    ] {
        let body = format!(r#"{{"data": [{{"index": 0, "embedding": [1, 2]}}{second}]}}"#);
        provider.misbehave(move |_| Some(Reply::text(200, "application/json", body.clone())));
        let record = process(&world, json!({}));
        assert_eq!(standing(&record), ("failed", 0), "{second}");
        assert_mentions(&record["error"], said);
    }
    provider.behave();
    assert_eq!((standing(&process(&world, json!({}))), provider.chunks().len()), (("completed", 2), 2));
    assert_eq!(world.search("reimburse him"), ["src/pay.py"]);
}

#[test]
fn each_change_of_model_embeds_again_and_vectors_never_mix() {
    let (provider, world) = Provider::with_world(2);
    world.write("src/pay.py", function("refund"));
    create(&world, json!({}));
    for (model, width, total_embedded) in [("small", 384, 3), ("large", 768, 6), ("other", 768, 9)] {
        world.shutdown();
        world.configure(&provider.config(model));
        provider.set_width(width);
        assert_eq!(standing(&settled(&world)), ("pending", 0));
        assert!(world.search("reimburse him").is_empty(), "another model's vectors were used");
        assert_eq!(standing(&process(&world, json!({}))), ("completed", 3));
        assert_eq!(provider.chunks().len(), total_embedded);
        assert_eq!(world.search("reimburse him"), ["src/pay.py"]);
    }
}

#[test]
fn a_model_swapped_behind_its_name_is_noticed_by_its_width() {
    let (provider, world) = Provider::with_world(2);
    create(&world, json!({}));
    process(&world, json!({}));
    provider.set_width(768);
    world.write("src/pay.py", function("refund"));
    assert_eq!(world.search("refund"), ["src/pay.py"]);
    let record: Value = process(&world, json!({}));
    assert_eq!(standing(&record), ("failed", 2));
    assert_mentions(&record["error"], "768");
}
