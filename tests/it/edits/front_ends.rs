//! The tool, the routes and the command line.

use super::*;
use crate::support::assert_mentions;

#[test]
fn a_dry_run_gives_a_diff_that_git_can_apply_and_writes_and_runs_nothing() {
    let world = World::with_config(&repo_config(&shell_tests("touch ran")), SHOP);
    let before = tree(&world.repo);
    let edits = json!([rounding(), create("new/a.txt", "unended"), {"path": "till.py", "delete": true}]);
    let change = world.json(&["implement", "--dry-run", "--edits", &edits.to_string()])["change"].take();
    assert_eq!(change["state"], "proposed");
    assert_eq!(world.error(&["undo", id(&change)])["code"], "conflict");
    assert_eq!(tree(&world.repo), before);

    world.write("../change.diff", change["diff"].as_str().unwrap());
    assert!(world.program("git").args(["apply", "../change.diff"]).status().unwrap().success());
    assert_mentions(read(&world, "cart.py"), "round(");
    assert_eq!(read(&world, "new/a.txt"), "unended");
    assert!(!world.repo.join("till.py").exists());
}

#[test]
fn without_an_llm_the_caller_gets_the_context_to_write_edits() {
    let world = World::new(SHOP);
    let (task, mut mcp) = (new_task(&world), world.mcp());
    let error = mcp.error("implement_task", json!({"task": task}));
    assert_eq!(error["code"], "not_configured");
    let cart = error["context"].as_array().unwrap().iter().find(|item| item["source"] == "cart.py").unwrap();
    assert_eq!(cart["text"], read(&world, "cart.py"));

    let edit =
        json!({"path": "cart.py", "content": "def total(items):\n    return 0\n", "expected_hash": cart["hash"]});
    mcp.call("implement_task", json!({"task": task, "edits": [edit]}));
    assert_eq!(status(&world, &task), "review");
}

#[test]
fn the_routes_implement_show_and_undo() {
    let world = World::with_config(&repo_config(""), SHOP);
    let (task, before) = (new_task(&world), tree(&world.repo));
    let implement = format!("/api/v1/tasks/{task}/implement");
    assert_eq!(world.http("POST", &implement, json!({})).0, 422);
    assert_eq!(world.http("POST", &implement, json!({"edits": [create("../x", "")]})).0, 403);
    let change = world.ok("POST", &implement, json!({"edits": [rounding()]}));
    assert_eq!(world.search("round"), ["cart.py"]);

    let path = format!("/api/v1/changes/{}", id(&change));
    assert_mentions(&world.ok("GET", &path, Value::Null)["diff"], "+    return round(");
    assert_eq!(world.ok("POST", &format!("{path}/undo"), Value::Null)["state"], "undone");
    assert_eq!((tree(&world.repo), status(&world, &task)), (before, json!("todo")));
    assert_eq!(world.http("POST", &format!("{path}/undo"), Value::Null).0, 409);
    assert_eq!(world.http("GET", "/api/v1/changes/unknown", Value::Null).0, 404);
}

#[test]
fn the_command_line_reads_edits_from_a_file_and_tells_usage_from_failure() {
    let world = World::new(SHOP);
    world.write("../edits.json", json!([rounding()]).to_string());
    let output = world.run(&["implement", "--edits", "../edits.json"]);
    assert!(output.status.success(), "{output:?}");
    assert_mentions(String::from_utf8_lossy(&output.stdout), "No test was run");
    assert_eq!(world.run(&["undo", "unknown"]).status.code(), Some(1));
    assert_eq!(world.run(&["undo"]).status.code(), Some(2));
}

#[test]
fn the_tools_reply_to_a_large_change_is_short_and_says_what_it_left_out() {
    let world = World::new(SHOP);
    let edits: Vec<_> = (0..300).map(|n| create(&format!("some/long/folder/name/file_{n}.txt"), "text\n")).collect();
    let change = world.mcp().call("implement_task", json!({"edits": edits}))["change"].take();
    assert!(change.to_string().len() < 8_000);
    assert_eq!((&change["is_cut"], &change["total_files"]), (&json!(true), &json!(300)));
}
