//! Nothing that was acknowledged is lost.

use serde_json::{Value, json};

use super::{SHOP, good_plan, items, plan_count, titles};
use crate::support::llm::{FakeLlm, Provider};
use crate::support::{World, assert_mentions, column, wait_for, wait_until};

#[test]
fn twenty_writers_lose_nothing_one_claim_wins_and_all_survives_a_kill() {
    let world = World::new(SHOP);
    let list: String = (1..=21).map(|number| format!("- Task {number}\n")).collect();
    // By id: the extra tasks take the same keys in another plan.
    let tasks = &world.json(&["plan", "--", &list])["tasks"];
    let start = &std::sync::Barrier::new(20);
    let claims: Vec<Value> = std::thread::scope(|scope| {
        let writers = (1..=20).map(|number: usize| {
            let mut agent = world.mcp();
            scope.spawn(move || {
                start.wait();
                let claim = json!({"task": "21", "status": "in_progress", "assignee": format!("agent {number}")});
                let claimed = agent.result("save_task", claim);
                agent.call("save_task", json!({"task": tasks[number - 1]["id"], "status": "done"}));
                agent.call("save_task", json!({"title": format!("Extra {number}")}));
                claimed
            })
        });
        writers.collect::<Vec<_>>().into_iter().map(|writer| writer.join().unwrap()).collect()
    });
    world.crash();

    let (won, lost): (Vec<_>, Vec<_>) = claims.iter().partition(|claim| claim["isError"] == false);
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|claim| claim["structuredContent"].to_string().contains("conflict")));
    let held = world.json(&["tasks", "--status=in_progress"]);
    assert_eq!(held["tasks"][0]["assignee"], won[0]["structuredContent"]["task"]["assignee"]);
    assert_eq!(world.json(&["tasks", "--status=done"])["total"], 20);
    assert_eq!(world.json(&["tasks", "--plan=Inbox"])["total"], 20);
}

#[test]
fn a_slow_plan_becomes_a_job_that_a_repeat_joins_and_a_restart_finishes() {
    let llm = FakeLlm::start(Provider::OpenAi, [good_plan().held()]);
    let world = llm.world("", SHOP);
    let request = json!({"objective": "Log each refund", "repository_id": world.repo});
    let post = || world.http("POST", "/api/v1/plans", request.clone());
    world.search("refund");
    let (first, repeat) = std::thread::scope(|scope| {
        let first = scope.spawn(post);
        wait_until("the model to be asked", || llm.received().len() == 1);
        let repeat = post();
        (first.join().unwrap(), repeat)
    });
    assert_eq!((first.0, &first.1["state"]), (202, &json!("running")));
    assert_eq!(repeat, first);
    let job = format!("/api/v1/jobs/{}", first.1["job"].as_str().unwrap());
    assert_eq!(world.http("GET", &job, Value::Null), first);
    assert_eq!((llm.received().len(), plan_count(&world)), (1, 0));

    world.crash();
    llm.release();
    let made = wait_for("the job to end", || Some(world.http("GET", &job, Value::Null)).filter(|reply| reply.0 != 202));
    assert_eq!(titles(&made.1), ["Read", "Write"]);
    assert_eq!((llm.received().len(), plan_count(&world)), (2, 1));
}

#[test]
fn plans_and_guides_outlive_a_damaged_index_and_forget_but_not_a_purge() {
    let world = World::new(SHOP);
    world.json(&["plan", "--", "- Refund payment"]);
    world.json(&["guide", "--task=1"]);
    world.shutdown();
    std::fs::write(world.home.join("data/index.db"), "not a database").unwrap();
    assert_eq!(world.search("refund"), ["src/pay.py"]);
    world.json(&["forget"]);
    assert_eq!(world.json(&["task", "1"])["tasks"][0]["guide"]["stale"], false);

    world.json(&["forget", "--purge"]);
    for list in ["plans", "tasks", "guides/synthesized"] {
        assert!(column(&items(&world, &format!("/api/v1/{list}")), "id").is_empty(), "{list}");
    }
}

#[test]
fn a_busy_database_is_not_taken_for_a_damaged_one() {
    let world = World::new(SHOP);
    world.json(&["plan", "--", "- Keep me"]);
    let other = rusqlite::Connection::open(world.home.join("data/memory.db")).unwrap();
    other.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(column(&items(&world, "/api/v1/tasks"), "title"), ["Keep me"]);
    assert_mentions(world.error(&["task", "1", "--status=done"]), "Another program");
    drop(other);
    assert_eq!(world.json(&["task", "1", "--status=done"])["task"]["title"], "Keep me");
}
