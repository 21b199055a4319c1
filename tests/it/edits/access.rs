//! Where edits may go.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;

use super::*;
use crate::lifecycle::fixtures::{git, listen};
use crate::support::{Mcp, assert_mentions};

fn with_worktrees() -> World {
    let world = World::new(SHOP);
    for step in ["init", "add .", "commit -m first", "worktree add .trees/inner", "worktree add ../outer"] {
        git(&world, step);
    }
    world
}

#[test]
fn paths_outside_the_root_under_git_secret_or_ignored_are_refused() {
    let world = World::new("//- ../sibling/x\nmine\n//- .git/config\n[core]\n//- .gitignore\nbuild/\n//- .env\nA=1\n");
    symlink("../sibling", world.repo.join("out")).unwrap();
    symlink("../sibling/x", world.repo.join("file-out")).unwrap();
    symlink("../sibling/absent", world.repo.join("dangling")).unwrap();
    symlink(".git", world.repo.join("innocent")).unwrap();
    let (sibling, absolute) = (tree(&world.base.join("sibling")), world.base.join("sibling/y"));
    let outside = ["../sibling/x", "new/../../sibling/y", absolute.to_str().unwrap(), "out/y", "file-out", "dangling"];
    let private = [".git/config", ".GIT/config", "sub/.git/config", "innocent/config", ".env", "build/a.txt"];
    for path in outside.into_iter().chain(private) {
        let error = refused(&world, json!([create("fine.txt", "fine\n"), create(path, "theirs\n")]));
        assert_eq!(error["code"], "forbidden", "{path}: {error}");
    }
    assert_eq!(tree(&world.base.join("sibling")), sibling);
}

#[test]
fn gits_folder_is_refused_under_any_name() {
    let world = World::new(SHOP);
    git(&world, "init --separate-git-dir store");
    assert_eq!(refused(&world, json!([create("store/hooks/pre-commit", "true\n")]))["code"], "forbidden");
}

#[test]
fn another_root_is_forbidden_by_path_and_by_name_until_the_config_names_it() {
    let world = World::new(&format!("{SHOP}//- ../other/a.txt\na\n"));
    let other = world.base.join("other");
    let before = tree(&other);
    // It takes over the name of the caller's own repository.
    world.search("total");
    world.ok("POST", "/task", json!({"identifier": "shop", "repositoryPath": other}));
    let call = |repo: Value| json!({"repo": repo, "edits": [create("b.txt", "b\n")]});
    for repo in [json!(other), json!("shop")] {
        assert_eq!(world.mcp().error("implement_task", call(repo))["code"], "forbidden");
    }
    assert_eq!(tree(&other), before);

    world.shutdown();
    world.configure(&format!("{KEYWORDS_ONLY}[[repos]]\npath = \"$BASE/other\"\n"));
    let change = world.mcp().call("implement_task", call(json!("shop")))["change"].take();
    assert_eq!(change["root"], json!(other));

    world.shutdown();
    world.configure(KEYWORDS_ONLY);
    assert_eq!(world.error(&["undo", id(&change)])["code"], "forbidden");
    assert!(other.join("b.txt").exists());
}

#[test]
fn a_folder_that_only_claims_to_be_a_worktree_is_forbidden() {
    let world = with_worktrees();
    world.write("../by-file/.git", format!("gitdir: {}/.git/worktrees/outer\n", world.repo.display()));
    world.write("../by-link/a.txt", "a");
    symlink(world.repo.join(".git"), world.base.join("by-link/.git")).unwrap();
    for name in ["by-file", "by-link"] {
        let call = json!({"repo": world.base.join(name), "edits": [create("b.txt", "b\n")]});
        assert_eq!(world.mcp().error("implement_task", call)["code"], "forbidden", "{name}");
    }
}

#[test]
fn a_bridge_inside_a_nested_worktree_edits_only_that_worktree() {
    let world = with_worktrees();
    let (inner, original) = (world.repo.join(".trees/inner"), read(&world, "cart.py"));
    fs::create_dir(inner.join("deep")).unwrap();
    let mut command = world.command();
    command.current_dir(inner.join("deep"));
    let reply = Mcp::start(command).greeted().call("implement_task", json!({"edits": [rounding()]}));
    assert_eq!(reply["change"]["root"], json!(inner));
    assert_mentions(read(&world, ".trees/inner/cart.py"), "round(");
    assert_eq!(read(&world, "cart.py"), original);
}

#[test]
fn each_call_on_one_connection_names_its_own_worktree() {
    let world = with_worktrees();
    let mut mcp = world.mcp();
    let roots = [world.base.join("outer"), world.repo.join(".trees/inner"), world.repo.clone()];
    for (root, repo) in roots.iter().zip([json!(roots[0]), json!(roots[1]), Value::Null]) {
        let root = root.to_str().unwrap();
        let result = mcp.result("implement_task", json!({"repo": repo, "edits": [create("who.txt", root)]}));
        assert_mentions(&result["content"][0]["text"], &format!("applied in {root}:"));
    }
    for root in roots {
        assert_eq!(fs::read_to_string(root.join("who.txt")).unwrap(), root.to_str().unwrap());
    }
}

#[test]
fn over_tcp_a_root_must_be_both_reachable_and_configured() {
    let world = World::new(SHOP);
    let (task, before) = (new_task(&world), tree(&world.repo));
    let listed = "[[repos]]\npath = \"$REPO\"\n";
    for (root, repos, expected) in [("$REPO", "", "403"), ("$BASE/faults", listed, "40"), ("$REPO", listed, "200")] {
        assert_eq!(tree(&world.repo), before);
        world.shutdown();
        let port = listen(&world, &format!("auth = \"none\"\nroots = [\"{root}\"]\n{repos}"));
        let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        let body = json!({"edits": [rounding()]}).to_string();
        let headers = format!("Host: localhost\r\nConnection: close\r\nContent-Length: {}", body.len());
        write!(stream, "POST /api/v1/tasks/{task}/implement HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with(&format!("HTTP/1.1 {expected}")), "{reply}");
    }
    assert_mentions(read(&world, "cart.py"), "round(");
}
