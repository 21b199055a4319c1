//! Naming a pipeline and starting it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

use super::{Setup, is, service};
use crate::support::{Reply, World, assert_mentions, column, lint_tool};

#[test]
fn four_tools_with_flat_schemas_appear_only_when_configured() {
    let tools = |world: &World| world.mcp().request("tools/list", json!({}))["result"]["tools"].take();
    let (plain, setup) = (World::new(""), Setup::new());
    let (usual, all) = (column(&tools(&plain), "name"), tools(&setup.world));
    let added: Vec<&Value> =
        all.as_array().unwrap().iter().filter(|tool| !usual.iter().any(|name| tool["name"] == *name)).collect();
    assert_eq!(column(&json!(added), "name"), ["run_pipeline", "get_pipeline_run", "get_project", "find_work_item"]);
    added.into_iter().for_each(lint_tool);
    assert!(setup.fake.received().is_empty());
    assert_eq!(plain.error(&["pipeline", "run", "docs"])["code"], "not_configured");
}

#[test]
fn a_pipeline_on_any_page_runs_by_id_name_or_folder_and_name() {
    let setup = Setup::new();
    let mut mcp = setup.world.mcp();
    let cases = [(json!("Nightly Tests"), 5), (json!(3), 3), (json!("api\\deploy"), 2), (json!("\\web\\deploy"), 1)];
    for (asked, id) in cases {
        let reply = mcp.call("run_pipeline", json!({"pipeline": asked}));
        assert_eq!((&reply["pipeline"]["id"], &reply["run"]["id"]), (&json!(id), &json!(900)), "{reply}");
        let path = format!("/tfs/DefaultCollection/Web%20Shop/_apis/pipelines/{id}/runs?api-version=7.1");
        assert_eq!(setup.runs_sent().last().unwrap().path, path);
    }
    assert_eq!(setup.runs_sent().len(), 4);
    assert_eq!(setup.requests("GET", "/pipelines").len(), 3, "three pages, fetched once");
}

#[test]
fn a_run_carries_its_branch_variables_and_parameters() {
    let setup = Setup::new();
    let arguments = json!({
        "pipeline": "docs", "branch": "hotfix/tax", "parameters": {"fast": true, "regions": ["eu"]},
        "variables": {"retries": 3, "key": {"value": "k", "isSecret": true}},
    });
    assert_eq!(setup.world.mcp().call("run_pipeline", arguments)["run"]["branch"], "refs/heads/hotfix/tax");
    let body = &setup.runs_sent()[0].body;
    assert_eq!(body["resources"]["repositories"]["self"]["refName"], "refs/heads/hotfix/tax");
    assert_eq!(body["variables"], json!({"retries": {"value": "3"}, "key": {"value": "k", "isSecret": true}}));
    assert_eq!(body["templateParameters"], json!({"fast": "true", "regions": "[\"eu\"]"}));
}

#[test]
fn a_run_that_starts_on_another_branch_is_an_error() {
    let setup = Setup::with(|request| {
        is(request, "POST", "/runs").then(|| Reply::json(200, service::run(6, 901, "refs/heads/main", None)))
    });
    let error = setup.world.mcp().error("run_pipeline", json!({"pipeline": "docs", "branch": "hotfix/tax"}));
    assert_mentions(&error["error"], "Run 901 was started on refs/heads/main");
}

#[test]
fn a_preview_returns_yaml_and_starts_nothing() {
    let setup = Setup::new();
    let reply = setup.world.mcp().call("run_pipeline", json!({"pipeline": "docs", "preview": true}));
    assert_eq!((&reply["final_yaml"], &reply["run"]), (&json!("steps:\n- script: make\n"), &Value::Null));
    assert!(setup.runs_sent().is_empty());
}

#[test]
fn a_shared_or_inexact_name_starts_nothing_and_gets_suggestions_with_ids() {
    let setup = Setup::new();
    let mut mcp = setup.world.mcp();
    for (asked, code) in [("deploy", "ambiguous"), ("deplyo", "not_found"), ("Deploy", "not_found")] {
        let error = mcp.error("run_pipeline", json!({"pipeline": asked}));
        assert_eq!(error["code"], code);
        assert_eq!(column(&error["suggestions"], "name"), ["\\api\\deploy", "\\web\\deploy"]);
        assert_eq!(error["suggestions"][0]["id"], 2);
    }
    for (asked, id) in [("nightly-tests", 5), ("web/deploy", 1), ("WEB\\deploy", 1)] {
        assert_eq!(mcp.error("run_pipeline", json!({"pipeline": asked}))["suggestions"][0]["id"], id, "{asked}");
    }
    let error = mcp.error("run_pipeline", json!({"pipeline": "docs", "project": "web shop"}));
    assert_eq!(error["suggestions"][0]["name"], "Web Shop");
    assert_eq!(mcp.error("run_pipeline", json!({"pipeline": "999"}))["available"].as_array().unwrap().len(), 6);
    assert!(setup.runs_sent().is_empty());
}

#[test]
fn a_name_that_the_cache_lacks_or_holds_twice_is_looked_up_again() {
    for asked in ["brand-new", "deploy"] {
        let has_changed = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&has_changed);
        let setup = Setup::with(move |request| {
            (is(request, "GET", "/pipelines") && seen.load(Ordering::SeqCst))
                .then(|| service::list(&[service::pipeline((7, "\\", asked))]))
        });
        let mut mcp = setup.world.mcp();
        mcp.call("run_pipeline", json!({"pipeline": "docs"}));
        has_changed.store(true, Ordering::SeqCst);
        assert_eq!(mcp.call("run_pipeline", json!({"pipeline": asked}))["pipeline"]["id"], 7);
    }
}

#[test]
fn use_orders_equal_suggestions_across_a_restart() {
    let setup = Setup::new();
    let suggested = || column(&setup.world.error(&["pipeline", "run", "release"])["suggestions"], "name");
    assert_eq!(suggested(), ["release-eu", "release-us"]);
    setup.world.json(&["pipeline", "run", "release-us"]);
    setup.world.shutdown();
    assert_eq!(suggested(), ["release-us", "release-eu"]);
}

#[test]
fn a_run_request_that_times_out_is_not_sent_again() {
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let setup = Setup::with(move |request| {
        if is(request, "POST", "/runs") {
            let _ = held.lock().unwrap().recv();
        }
        None
    });
    setup.configure("project = \"Web Shop\"\ntimeout_ms = 3000");
    let error = setup.world.mcp().error("run_pipeline", json!({"pipeline": "Nightly Tests"}));
    drop(release);
    assert_mentions(&error["error"], "may have started");
    assert_eq!(setup.runs_sent().len(), 1);
}

#[test]
fn a_refused_run_request_is_not_sent_again() {
    for (status, said) in [(503, "may have started"), (429, "nothing was done"), (400, "the reason")] {
        let setup = Setup::with(move |request| {
            is(request, "POST", "/runs").then(|| service::refusal(status, "the reason").header("retry-after", "0"))
        });
        assert_mentions(&setup.world.error(&["pipeline", "run", "docs"])["error"], said);
        assert_eq!(setup.runs_sent().len(), 1, "{status}");
    }
}

#[test]
fn the_command_line_runs_and_shows() {
    let setup = Setup::new();
    let text = |arguments: &str| {
        let output = setup.world.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_mentions(text("pipeline run docs --branch refs/tags/v1 --var a=b=c --param p=1"), "Run 900: inProgress");
    let body = &setup.runs_sent()[0].body;
    assert_eq!(body["resources"]["repositories"]["self"]["refName"], "refs/tags/v1");
    assert_eq!((&body["variables"]["a"]["value"], &body["templateParameters"]["p"]), (&json!("b=c"), &json!("1")));
    assert_mentions(text("pipeline status 5"), "Run 78: completed, succeeded");
    assert_mentions(text("pipeline project"), "3 projects");
    assert_mentions(text("pipeline work-item upgrade node"), "#103 Upgrade to Node 22");
    assert_eq!(setup.world.run(&["pipeline", "run", "docs", "--var", "a"]).status.code(), Some(2));
}
