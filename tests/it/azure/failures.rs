//! Reading a run, and why it failed.

use serde_json::{Value, json};

use super::service::{self, TOKEN};
use super::{Setup, is};
use crate::support::{Received, Reply, assert_mentions};

const LOG_LINES: usize = 400_000;

/// 150 steps. The tenth may fail and does; the 120th fails the run; a job that may fail does so first.
fn timeline() -> Value {
    let error = |message: &str| json!([{"type": "error", "message": message}, {"type": "warning", "message": "slow"}]);
    let mut records = vec![
        json!({"id": "job", "type": "Job", "name": "Linux", "result": "failed"}),
        json!({"id": "canary", "type": "Job", "name": "Canary", "result": "succeededWithIssues"}),
        json!({"id": "c1", "parentId": "canary", "type": "Task", "name": "Try nightly", "result": "failed", "order": 1}),
    ];
    records.extend((1..=150).map(|order| {
        let (name, result, issues) = match order {
            10 => ("Lint", "succeededWithIssues", error("lint failed")),
            120 => ("Unit tests", "failed", error(&format!("curl -u :{TOKEN} exited with code 1"))),
            121.. => ("Later", "skipped", Value::Null),
            _ => ("Earlier", "succeeded", Value::Null),
        };
        json!({
            "id": format!("s{order}"), "parentId": "job", "type": "Task", "order": order, "name": name,
            "result": result, "issues": issues, "log": {"id": order},
        })
    }));
    json!({"records": records})
}

/// 40 MB in all.
fn log(first: usize) -> String {
    let line = |number: usize| {
        let text = match LOG_LINES - number {
            3 => format!("using {TOKEN}"),
            2 => r#"  File "/usr/lib/python3/site-packages/tax.py", line 9, in run"#.to_owned(),
            1 => r#"  File "/home/vsts/work/1/s/src/tax.py", line 2, in rate"#.to_owned(),
            0 => "\u{1b}[31mAssertionError: 19 != 20\u{1b}[0m".to_owned(),
            _ => format!("{number:>70}"),
        };
        format!("2026-01-05T10:00:00.1234567Z {text}\n")
    };
    (first..=LOG_LINES).map(line).collect()
}

fn failed_run(request: &Received, honours_range: bool) -> Option<Reply> {
    if is(request, "GET", "/build/builds/77/timeline") {
        return Some(Reply::json(200, timeline()));
    }
    if is(request, "GET", "/pipelines/5/runs/77/logs") {
        return Some(Reply::json(
            200,
            json!({"logs": [{"id": 10, "lineCount": 4}, {"id": 120, "lineCount": LOG_LINES}]}),
        ));
    }
    let first = service::query(request, "startLine").filter(|_| honours_range).map_or(1, |line| line.parse().unwrap());
    is(request, "GET", "/build/builds/77/logs/120").then(|| Reply::text(200, "text/plain", log(first)))
}

#[test]
fn a_failure_names_the_real_step_its_errors_a_short_tail_and_the_local_line() {
    for honours_range in [true, false] {
        let setup = Setup::with(move |request| failed_run(request, honours_range));
        setup.world.write_all("//- src/tax.py\ndef rate():\n    assert 19 == 20\n//- tax.py\nimport src\n");
        setup.world.search("rate");
        let result = setup.world.mcp().result("get_pipeline_run", json!({"pipeline": "Nightly Tests", "run": 77}));
        let failure = &result["structuredContent"]["failure"];
        assert_eq!((&failure["step"], &failure["job"]), (&json!("Unit tests"), &json!("Linux")), "{result}");
        assert_eq!(failure["errors"], json!(["curl -u :[token] exited with code 1"]));
        assert_eq!(failure["also_failed"], Value::Null);
        assert_eq!(failure["locations"], json!([{"path": "src/tax.py", "line": 2}]));
        assert!(failure["log_tail"].as_str().unwrap().ends_with("in rate\nAssertionError: 19 != 20"), "{failure}");
        assert_mentions(&result["content"][0]["text"], "At src/tax.py:2");
        assert!(result.to_string().len() < 8_000 && !result.to_string().contains(TOKEN), "{result}");
        let first: usize =
            service::query(&setup.requests("GET", "/logs/120")[0], "startLine").unwrap().parse().unwrap();
        assert!(first > LOG_LINES - 1_000);
    }
}

#[test]
fn a_missing_log_or_timeline_still_gives_the_rest() {
    let arguments = ["pipeline", "status", "5", "--run", "77"];
    let setup = Setup::with(|request| is(request, "GET", "/timeline").then(|| Reply::json(200, timeline())));
    let reply = setup.world.json(&arguments);
    assert_eq!(reply["failure"]["step"], "Unit tests");
    assert_mentions(&reply["note"], "log cannot be read");

    let setup = Setup::with(|request| is(request, "GET", "/timeline").then(|| Reply::text(204, "text/plain", "")));
    let reply = setup.world.json(&arguments);
    assert_eq!(reply["run"]["result"], "failed");
    assert_mentions(&reply["note"], "names no failed step");
}

#[test]
fn a_read_forgives_case_and_takes_the_latest_run_of_that_pipeline_only() {
    let setup = Setup::new();
    let mut mcp = setup.world.mcp();
    let reply = mcp.call("get_pipeline_run", json!({"pipeline": "nightly_tests"}));
    assert_eq!((&reply["run"]["id"], &reply["resolved_from"]), (&json!(78), &json!("nightly_tests")));
    assert_mentions(&mcp.error("get_pipeline_run", json!({"pipeline": "docs"}))["error"], "never run");
    assert_mentions(&mcp.error("get_pipeline_run", json!({"pipeline": "docs", "run": 78}))["error"], "with id 5");
}
