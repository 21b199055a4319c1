//! Worktrees, submodules and nested clones.

use serde_json::json;

use super::fixtures::{Provider, commit_all, function, git, sorted, standing};
use crate::support::{Mcp, World, assert_mentions, column};

fn with_worktrees() -> World {
    let world = World::new("//- src/a.py\nwalrus = 1\n");
    commit_all(&world, ".");
    assert_eq!(world.search("walrus"), ["src/a.py"]);
    for name in ["one", "two", "three"] {
        git(&world, &format!("worktree add .claude/worktrees/{name}"));
        world.write(format!(".claude/worktrees/{name}/src/{name}.py"), "zebra = 1\n");
    }
    world
}

#[test]
fn worktrees_inside_the_root_are_not_more_of_its_code() {
    let world = with_worktrees();
    assert_eq!(world.search("walrus zebra"), ["src/a.py"]);
    let file = world.json(&["status", "--path=.claude/worktrees/one/src/a.py"])["file"].take();
    assert_mentions(&file["reason"], "worktree");
}

#[test]
fn a_bridge_started_inside_a_worktree_has_that_as_its_root() {
    let world = with_worktrees();
    let mut command = world.command();
    command.current_dir(world.repo.join(".claude/worktrees/two/src"));
    let mut mcp = Mcp::start(command).greeted();
    assert_eq!(column(&mcp.call("search_code", json!({"query": "zebra"}))["results"], "path"), ["src/two.py"]);
    assert_eq!(mcp.call("index_repo", json!({}))["repositoryPath"], json!(world.repo.join(".claude/worktrees/two")));
}

#[test]
fn each_call_on_one_connection_names_its_own_repository() {
    let world = with_worktrees();
    let mut mcp = world.mcp();
    for name in ["one", "two", "one"] {
        let repo = world.repo.join(".claude/worktrees").join(name);
        let found = mcp.call("search_code", json!({"query": "zebra", "repo": repo}));
        assert_eq!(column(&found["results"], "path"), [format!("src/{name}.py")]);
        assert_eq!(mcp.call("search_code", json!({"query": "zebra"}))["results"], json!([]));
    }
}

#[test]
fn a_new_worktree_embeds_only_the_files_that_differ() {
    let (provider, world) = Provider::with_world(200);
    commit_all(&world, ".");
    world.json(&["index", "--wait"]);
    git(&world, "worktree add ../topic");
    for (number, name) in ["walrus", "zebra", "otter"].iter().enumerate() {
        world.write(format!("../topic/src/f{number:04}.py"), function(name));
    }
    assert_eq!(standing(&world.json(&["index", "--wait", "../topic"])), ("completed", 200));
    assert_eq!(provider.chunks().len(), 203);
}

#[test]
fn submodules_and_nested_clones_are_indexed_once_and_an_empty_one_is_reported() {
    let world = World::new("//- a.py\nwalrus = 1\n//- ../origin/b.py\nwalrus = 2\n");
    commit_all(&world, "../origin");
    commit_all(&world, ".");
    let origin = world.base.join("origin");
    for folder in ["lib", "unused"] {
        git(&world, &format!("submodule add {} {folder}", origin.display()));
    }
    commit_all(&world, ".");
    git(&world, "submodule deinit unused");
    git(&world, "clone ../origin nested");
    git(&world, "-C lib worktree add ../lib-topic");
    assert_eq!(sorted(world.search("walrus")), ["a.py", "lib/b.py", "nested/b.py"]);
    let skipped = || world.json(&["status", "--repo=shop"])["repos"][0]["skipped"].take();
    assert_eq!(column(&skipped(), "path"), ["lib-topic", "unused"]);
    assert_mentions(&skipped()[0], "worktree");
    assert_mentions(&skipped()[1], "empty submodule");

    git(&world, "submodule update --init unused");
    assert_eq!(sorted(world.search("walrus")), ["a.py", "lib/b.py", "nested/b.py", "unused/b.py"]);
    assert_eq!(column(&skipped(), "path"), ["lib-topic"]);
}
