//! The routes under `/api/v1/code`, as an outside agent uses them.

use base64::Engine;
use serde_json::{Value, json};

use super::{explore, importers, imports};
use crate::support::{World, assert_mentions, column};

const FILES: &str = "//- app/cart.py\nimport tax\n//- tax.py\nRATE = 1\n//- schema.sql\nselect 1;\n";

struct Agent {
    world: World,
    repository: String,
}

impl Agent {
    fn new() -> Self {
        let mut agent = Self { world: World::new(FILES), repository: String::new() };
        agent.register();
        agent
    }

    fn register(&mut self) -> Value {
        let record = self.post("repositories", json!({"name": "shop", "local_path": self.world.repo}));
        self.repository = format!("repositories/{}", record["id"].as_str().unwrap());
        record
    }

    #[track_caller]
    fn get(&self, route: &str) -> Value {
        self.world.ok("GET", &format!("/api/v1/code/{route}"), Value::Null)
    }

    #[track_caller]
    fn post(&self, route: &str, body: Value) -> Value {
        self.world.ok("POST", &format!("/api/v1/code/{route}"), body)
    }

    fn status_of_post(&self, route: &str, body: Value) -> u16 {
        self.world.http("POST", &format!("/api/v1/code/{route}"), body).0
    }

    #[track_caller]
    fn files(&self, query: &str) -> Value {
        self.get(&format!("{}/files?{query}", self.repository))
    }

    #[track_caller]
    fn id(&self, path: &str) -> String {
        column(&self.files(&format!("path={path}"))["items"], "id").remove(0)
    }

    /// The route of a file, or of something below it.
    #[track_caller]
    fn route(&self, path: &str, rest: &str) -> String {
        format!("files/{}{rest}", self.id(path))
    }

    fn post_file(&self, path: &str, text: &str) -> u16 {
        let content = base64::engine::general_purpose::STANDARD.encode(text);
        self.status_of_post(&format!("{}/files", self.repository), json!({"file_path": path, "content": content}))
    }

    fn annotate(&self) {
        self.post(
            &self.route("tax.py", "/summaries"),
            json!({"summary_text": "Levies the walrus duty.", "generating_model": "m1"}),
        );
        self.post(&self.route("tax.py", "/dependencies"), json!({"target_file_id": self.id("schema.sql")}));
        assert_eq!(self.post_file("posted.py", "otter = 1\n"), 201);
    }

    /// Whether the summary, the edge and the posted file are there.
    fn annotations(&self) -> [bool; 3] {
        let has_summary = self.get(&self.route("tax.py", "/summaries"))["total"] == 1;
        assert_eq!(self.world.search("walrus") == ["tax.py"], has_summary);
        [has_summary, importers(&self.world, "schema.sql") == ["tax.py"], self.world.search("otter") == ["posted.py"]]
    }
}

#[test]
fn pending_files_are_synced_page_by_page_and_pend_again_when_changed() {
    let agent = Agent::new();
    assert_eq!(column(&agent.get("repositories")["items"], "name"), ["shop"]);
    assert_eq!(agent.get(&agent.repository)["version"], 1);
    let (mut cursor, mut synced) = (Some(String::new()), Vec::new());
    while let Some(after) = cursor {
        let page = agent.files(&format!("status=pending&limit=1&cursor={after}"));
        let record = agent.post(&format!("files/{}/sync", column(&page["items"], "id")[0]), Value::Null);
        assert_eq!(record["status"], "synced");
        synced.push(record["file_path"].clone());
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    assert_eq!(synced, ["app/cart.py", "schema.sql", "tax.py"]);
    assert_eq!(agent.files("status=pending")["total"], 0);

    agent.world.write("app/cart.py", "abc");
    assert_eq!(column(&agent.files("status=pending")["items"], "file_path"), ["app/cart.py"]);
    let record = agent.get(&agent.route("app/cart.py", ""));
    assert_eq!(record["content_hash"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    let parent = agent.get(&format!("files/{}", record["parent_id"].as_str().unwrap()));
    assert_eq!((&parent["file_path"], &parent["is_directory"]), (&json!("app"), &json!(true)));
}

#[test]
fn a_summary_is_searchable_and_goes_stale_when_the_file_changes() {
    let agent = Agent::new();
    agent.annotate();
    let route = agent.route("tax.py", "/summaries");
    assert_eq!(agent.get(&route)["items"][0]["stale"], false);
    assert_eq!(agent.world.search("walrus duty"), ["tax.py"]);

    agent.world.write("tax.py", "RATE = 2\n");
    assert_eq!(agent.get(&route)["items"][0]["stale"], true);
    let written = json!({"text": "Levies the walrus duty.", "model": "m1", "stale": true});
    assert_eq!(explore(&agent.world, "tax.py")["written_summary"], written);
    assert_mentions(&agent.world.json(&["search", "walrus"])["results"][0]["symbol"], "earlier state");

    agent.post(&route, json!({"summary_text": "Levies the zebra duty."}));
    assert_eq!(agent.world.search("zebra"), ["tax.py"]);
    assert!(agent.world.search("walrus").is_empty());
}

#[test]
fn supplied_edges_join_imports_once() {
    let agent = Agent::new();
    let route = agent.route("app/cart.py", "/dependencies");
    for target in ["schema.sql", "schema.sql", "tax.py"] {
        agent.post(&route, json!({"target_file_id": agent.id(target)}));
    }
    assert_eq!(column(&agent.get(&route)["items"], "origin"), ["import", "supplied"]);
    assert_eq!(imports(&agent.world, "app/cart.py"), ["supplied schema.sql", "tax.py"]);
}

#[test]
fn a_posted_file_is_indexed_unwritten_until_one_on_disk_takes_its_place() {
    let agent = Agent::new();
    assert_eq!(agent.post_file("new/fee.py", "import tax\nwalrus = 1\n"), 201);
    assert!(!agent.world.repo.join("new").exists());
    assert_eq!(importers(&agent.world, "tax.py"), ["app/cart.py", "new/fee.py"]);
    agent.world.write("new/fee.py", "zebra = 1\n");
    assert_eq!(agent.world.search("zebra"), ["new/fee.py"]);
    assert!(agent.world.search("walrus").is_empty());

    let route = format!("{}/files", agent.repository);
    let folder = agent.post(&route, json!({"file_path": "notes", "is_directory": true}));
    let file = agent.post(&route, json!({"file_path": "a.md", "parent_id": folder["id"], "content": "YWJj"}));
    assert_eq!((&file["file_path"], &file["parent_id"]), (&json!("notes/a.md"), &folder["id"]));
}

#[test]
fn bad_requests_are_refused_and_store_nothing() {
    let agent = Agent::new();
    let before = agent.files("");
    for (path, text) in [("../out.py", "a"), ("a.bin", "\0\0\0"), (".env", "A=1"), ("tax.py/a.py", "a"), ("app", "a")] {
        assert!((400..500).contains(&agent.post_file(path, text)), "{path}");
    }
    let unknown = "00000000-0000-4000-8000-000000000000";
    for (route, body, status) in [
        (format!("{}/files", agent.repository), json!({"file_path": "a.py", "content": "%"}), 400),
        (format!("files/{unknown}/sync"), Value::Null, 404),
        (agent.route("tax.py", "/summaries"), json!({"summary_text": " "}), 400),
        (agent.route("tax.py", "/dependencies"), json!({"target_file_id": unknown}), 404),
        (agent.route("tax.py", "/dependencies"), json!({"target_file_id": agent.id("tax.py")}), 400),
    ] {
        assert_eq!(agent.status_of_post(&route, body), status, "{route}");
    }
    assert_eq!(agent.files(""), before);
}

#[test]
fn what_was_supplied_outlives_versions_restarts_and_forget_but_not_a_purge() {
    let mut agent = Agent::new();
    agent.annotate();
    let id = agent.id("tax.py");
    assert_eq!(agent.register()["version"], 2);
    agent.world.shutdown();
    assert_eq!((agent.id("tax.py"), agent.annotations()), (id, [true; 3]));

    agent.world.json(&["forget", "--repo=shop"]);
    agent.register();
    assert_eq!(agent.annotations(), [true; 3]);

    agent.post(&agent.route("tax.py", "/sync"), Value::Null);
    agent.world.json(&["forget", "--repo=shop", "--purge"]);
    agent.register();
    assert_eq!(agent.annotations(), [false; 3]);
    assert_eq!(agent.files("status=pending")["total"], 3);
}
