//! Edits that the LLM writes.

use super::*;
use crate::support::llm::{FakeLlm, Provider, Turn};
use crate::support::{assert_mentions, wait_until};

fn answer(edit: Value) -> Turn {
    Turn::json(json!({"edits": [edit]}))
}

fn scripted(turns: impl IntoIterator<Item = Turn>) -> FakeLlm {
    FakeLlm::start(Provider::OpenAi, turns)
}

fn shop(llm: &FakeLlm, settings: &str) -> (World, String) {
    let world = llm.world(&format!("[[repos]]\npath = \"$REPO\"\n{settings}\n"), SHOP);
    let task = new_task(&world);
    (world, task)
}

fn start_with_guide(world: &World, task: &str, assignee: Option<&str>) {
    let mut mcp = world.mcp();
    mcp.call("write_guide", json!({"task": task, "content": "Use two decimal places."}));
    mcp.call("save_task", json!({"task": task, "status": "in_progress", "assignee": assignee}));
}

#[test]
fn a_refused_edit_and_a_broken_caller_go_back_for_repair() {
    let faults = [replace("cart.py", "sum(items)", "sum(items"), replace("cart.py", "def total", "def amount")];
    let llm = scripted(faults.into_iter().chain([rounding()]).map(answer));
    let (world, task) = shop(&llm, "");
    assert_eq!(world.json(&["implement", &task])["change"]["state"], "applied");
    assert_eq!(read(&world, "cart.py"), "def total(items):\n    return round(sum(items), 2)\n");
    for (request, expected) in ["return sum(items)", "syntax error", "till.py:5"].into_iter().enumerate() {
        assert_mentions(&llm.received()[request].body, expected);
    }
}

#[test]
fn when_repairs_run_out_the_task_is_blocked_with_the_diff_and_output() {
    let llm = scripted([answer(rounding())]);
    let (world, task) = shop(&llm, &shell_tests("echo off by a penny; false"));
    let before = tree(&world.repo);
    world.error(&["implement", &task]);
    assert_eq!((tree(&world.repo), status(&world, &task), llm.received().len()), (before, json!("blocked"), 3));
    let change = last_change(&world, &task);
    assert_mentions(&change["diff"], "+    return round(");
    assert_mentions(&change["tests"]["output"], "off by a penny");
}

#[test]
fn an_answer_that_hit_the_token_limit_is_not_applied() {
    let llm = scripted([Turn::CutShort(json!({"edits": [rounding()]}).to_string())]);
    let (world, task) = shop(&llm, "");
    let before = tree(&world.repo);
    assert_mentions(world.error(&["implement", &task]), "cut short");
    assert_eq!(tree(&world.repo), before);
}

#[test]
fn a_dry_run_leaves_the_files_and_the_task() {
    let llm = scripted([answer(rounding())]);
    let (world, task) = shop(&llm, "");
    let before = tree(&world.repo);
    assert_mentions(&world.json(&["implement", &task, "--dry-run"])["change"]["diff"], "round(");
    assert_eq!((tree(&world.repo), status(&world, &task)), (before, json!("todo")));
}

#[test]
fn a_save_or_a_cancellation_while_the_model_answers_stops_the_edit() {
    let interruptions: [fn(&World, &str); 2] = [
        |world, _| world.write("cart.py", read(world, "cart.py") + "mine = 1\n"),
        |world, task| drop(world.mcp().call("save_task", json!({"task": task, "status": "cancelled"}))),
    ];
    for interrupt in interruptions {
        let llm = scripted([answer(rounding()).held()]);
        let (world, task) = shop(&llm, "");
        std::thread::scope(|scope| {
            let client = scope.spawn(|| world.error(&["implement", &task]));
            wait_until("the request", || !llm.received().is_empty());
            interrupt(&world, &task);
            let before = tree(&world.repo);
            llm.release();
            assert_eq!(client.join().unwrap()["code"], "conflict");
            assert_eq!(tree(&world.repo), before);
        });
    }
}

#[test]
fn only_an_unclaimed_task_with_a_guide_is_implemented_unasked_and_only_if_configured() {
    let llm = scripted([answer(rounding())]);
    let (unconfigured, task) = shop(&llm, "");
    start_with_guide(&unconfigured, &task, None);

    let (world, claimed) = shop(&llm, "auto_implement = true");
    start_with_guide(&world, &claimed, Some("an agent"));
    let [unguided, offered] = ["Unguided", "Offered"].map(|title| {
        let saved = world.mcp().call("save_task", json!({"plan": "Exact prices", "title": title}));
        id(&saved["task"]).to_owned()
    });
    world.mcp().call("save_task", json!({"task": unguided, "status": "in_progress"}));
    start_with_guide(&world, &offered, None);
    wait_until("review", || status(&world, &offered) == "review");
    assert_eq!(llm.received().len(), 1);
    assert_mentions(&llm.received()[0].body, "two decimal places");
}

#[test]
fn work_that_a_stop_or_a_kill_cuts_off_during_the_tests_is_taken_up_again() {
    for stop in [World::shutdown, World::crash] {
        let llm = scripted([answer(rounding())]);
        let tests = shell_tests("if mkdir ../started; then exec sleep 300; fi");
        let (world, task) = shop(&llm, &format!("{tests}auto_implement = true"));
        start_with_guide(&world, &task, None);
        wait_until("the tests to start", || world.base.join("started").exists());
        stop(&world);
        wait_until("the work to end", || status(&world, &task) != "in_progress");
        assert_eq!(status(&world, &task), "review");
        assert_eq!(read(&world, "cart.py"), "def total(items):\n    return round(sum(items), 2)\n");
    }
}
