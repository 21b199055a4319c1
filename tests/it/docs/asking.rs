//! When a site or a package client is asked anything at all.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::fixtures::*;
use crate::support::{Fake, World, assert_mentions, wait_until};

fn site() -> Fake {
    Fake::start(|request| if request.path == "/" { page("Descale monthly", &[]) } else { status(404) })
}

/// Puts an `npm` that runs `script` in place of every program. Returns a way to read its folders and arguments.
fn fake_npm(world: &mut World, script: &str) -> impl Fn() -> String + use<> {
    let (program, log) = (world.base.join("bin/npm"), world.base.join("npm.log"));
    world.write(&program, format!("#!/bin/sh\necho \"$PWD $*\" >> '{}'\n{script}\n", log.display()));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    world.env.push(("PATH".into(), world.base.join("bin").display().to_string()));
    move || fs::read_to_string(&log).unwrap_or_default()
}

fn answer_with(site: &Fake) -> String {
    format!("echo '{}'", json!({"homepage": site.url}))
}

#[test]
fn a_local_site_is_refused_unless_it_is_allowed() {
    let (site, world) = (site(), World::new(""));
    register(&world, &site.url);
    let requests =
        [("/api/v1/dependencies/kettle/ingest-docs", json!({})), ("/api/v1/documents", json!({"url": site.url}))];
    for (path, body) in requests {
        let (status, reply) = world.http("POST", path, body);
        assert_eq!((status, &reply["code"]), (403, &json!("forbidden")));
        assert_mentions(&reply["error"], "allow_hosts");
    }
    assert!(site.received().is_empty());
}

#[test]
fn allowing_one_site_does_not_allow_where_it_redirects() {
    let other = site();
    let target = other.url.clone();
    let site = Fake::start(move |request| if request.path == "/" { redirect(&target) } else { status(404) });
    let world = allowing(&site, "");
    register(&world, &site.url);
    let record = ingest(&world);
    assert_eq!(record["docs_status"], "failed");
    assert_mentions(&record["docs_error"], "allow_hosts");
    assert!(other.received().is_empty());
}

#[test]
fn nothing_is_fetched_until_it_is_asked_for() {
    let site = site();
    let mut world = allowing(&site, "");
    let npm_calls = fake_npm(&mut world, &answer_with(&site));
    lock(&world, &[("kettle", "3.2.1"), ("toaster", "1.0.0")]);
    install(&world, "toaster", "1.0.0", Some(&format!("{}/toaster/", site.url)), "# Toaster\n\nBrowns bread.\n");
    assert_mentions(&docs(&world, &["descale"])["note"], "Not installed, so not searched: kettle 3.2.1");
    assert_eq!((site.received().len(), npm_calls().as_str()), (0, ""));

    assert_eq!(ingest(&world)["documentation_url"], site.url);
    assert_eq!(npm_calls(), "/ view --json --ignore-scripts -- kettle@3.2.1\n");
    assert_eq!(found(&world, "descale", "note"), ["from its site, which may describe another version"]);
    assert!(requested(&site).iter().all(|path| !path.contains("toaster")));
}

#[test]
fn the_fetch_setting_covers_registry_packages_but_not_their_namesakes() {
    let site = site();
    let mut world = allowing(&site, "fetch = true");
    let npm_calls = fake_npm(&mut world, &answer_with(&site));
    let wanted = json!({"jug": "file:../jug", "hob": "git+https://git.example/hob.git", "kettle": "3.2.1"});
    world.write("package.json", json!({"dependencies": wanted}).to_string());
    docs(&world, &["descale"]);
    wait_until("the site to be fetched", || record(&world)["docs_status"] == "completed");
    for name in ["jug", "hob"] {
        let path = format!("/api/v1/dependencies/{name}");
        world.ok("POST", &format!("{path}/ingest-docs"), json!({}));
        wait_until("the request to fail", || world.ok("GET", &path, json!(null))["docs_status"] == "failed");
    }
    assert_eq!(found(&world, "descale", "package"), ["kettle"]);
    assert_eq!(npm_calls().lines().count(), 1, "{}", npm_calls());
}

#[test]
fn a_private_package_is_never_looked_up_by_name_but_can_be_given_its_site() {
    let site = site();
    let world = allowing(&site, "fetch = true");
    world.write("pyproject.toml", "project.dependencies = ['kettle==3.2.1']\ntool.uv.sources.kettle.index = 'acme'\n");
    docs(&world, &["descale"]);
    assert_mentions(&ingest(&world)["docs_error"], "'acme' as `registry`");

    let mut package = json!({"name": "kettle", "version": "3.2.1", "manager": "pypi", "documentation_url": site.url});
    package["registry"] = record(&world)["registry"].take();
    world.ok("POST", "/api/v1/dependencies", package);
    assert_eq!(ingest(&world)["docs_status"], "completed");
    assert_eq!(found(&world, "descale", "package"), ["kettle"]);
}

#[test]
fn a_failing_client_is_quoted_without_its_addresses() {
    let mut world = World::new("");
    let _ = fake_npm(&mut world, "echo 'npm error 401 https://me:hunter2@mirror.example/kettle' >&2; exit 1");
    world.ok("POST", "/api/v1/dependencies", json!({"name": "kettle", "version": "3.2.1", "manager": "npm"}));
    let record = ingest(&world);
    assert_eq!(record["docs_status"], "failed");
    assert_mentions(&record["docs_error"], "npm error 401 [address]");
}
