//! The ways to name a repository.

use serde_json::json;

use super::fixtures::sorted;
use crate::support::{World, column};

#[test]
fn a_name_an_id_a_trailing_slash_and_a_link_all_mean_one_repository() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    let record = world.json(&["index", "--identifier=web-store"]);
    std::os::unix::fs::symlink(&world.repo, world.base.join("link")).unwrap();
    let mut mcp = world.mcp();
    for (repo, is_a_guess) in [
        (json!("web-store"), false),
        (record["taskId"].clone(), false),
        (record["repositoryId"].clone(), false),
        (json!(format!("{}/", world.repo.display())), false),
        (json!(world.base.join("link")), false),
        (json!("shop"), true),
        (json!("Web_Store"), true),
    ] {
        let found = mcp.call("search_code", json!({"query": "walrus", "repo": repo}));
        assert_eq!((&found["repo"], found.get("resolved_from")), (&json!("web-store"), is_a_guess.then_some(&repo)));
    }
    assert_eq!(world.json(&["status"])["total"], 1);
}

#[test]
fn a_call_that_changes_something_never_guesses() {
    let world = World::new("//- a.py\nwalrus = 1\n");
    world.json(&["index", "--identifier=web-store"]);
    for command in ["index", "stop", "forget"] {
        let error = world.error(&[command, "Web_Store"]);
        assert_eq!((&error["code"], &error["suggestions"][0]["name"]), (&json!("not_found"), &json!("web-store")));
    }
}

#[test]
fn two_folders_of_one_name_give_a_choice() {
    let world = World::new("//- ../a/api/x.py\nwalrus = 1\n//- ../b/api/y.py\nwalrus = 2\n");
    world.json(&["index", "../a/api", "--identifier=first"]);
    world.json(&["index", "../b/api", "--identifier=second"]);
    let error = world.error(&["search", "walrus", "--repo=api"]);
    assert_eq!(error["code"], "ambiguous");
    assert_eq!(sorted(column(&error["suggestions"], "name")), ["first", "second"]);
}

#[test]
fn first_use_names_a_folder_after_itself_made_valid_and_unique() {
    let world = World::new("//- ../a/my app/x.py\nx = 1\n//- ../b/my app/x.py\nx = 1\n//- ../c/x.py\nx = 1\n");
    for (folder, name) in [("../a/my app", "my-app"), ("../b/my app", "my-app-2"), ("../c", "c-repo")] {
        assert_eq!(world.json(&["search", "x", "--repo", folder])["repo"], name);
    }
}

#[test]
fn a_star_searches_each_folder_once_under_its_newest_identifier() {
    let world = World::new("//- a.py\nwalrus = 1\n//- ../blog/b.py\nzebra = 1\n");
    assert_eq!(world.error(&["search", "walrus", "--repo=*"])["code"], "not_found");
    for arguments in [["index", "."], ["index", "--identifier=newer"], ["index", "../blog"]] {
        world.json(&arguments);
    }
    assert_eq!(world.json(&["search", "walrus"])["repo"], "newer");
    world.write("../blog/b.py", "walrus = 2\n");
    let found = world.mcp().call("search_code", json!({"query": "walrus", "repo": "*"}));
    assert_eq!(sorted(column(&found["results"], "repo")), ["blog", "newer"]);
}
