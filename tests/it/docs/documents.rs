//! `POST /api/v1/documents`.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{Fake, World, assert_mentions};

const KEY: &str =
    concat!("-----BEGIN RSA ", "PRIVATE KEY-----\nMIIEowIBAAKCAQEAu1SU1LfVLPHCozMxH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun\n");

fn post(world: &World, path: &str) -> (u16, Value) {
    world.http("POST", "/api/v1/documents", json!({"path": world.base.join(path)}))
}

#[test]
fn posting_a_folder_again_replaces_its_copy_and_no_other() {
    let world = World::new("//- a.js\n//- ../notes/a.md\nBoil once.\n//- ../notes/b.md\nBoil twice.\n");
    world.write("../notes-old.md", "Boil never.");
    assert_eq!(post(&world, "notes-old.md").0, 201);
    let (_, first) = post(&world, "notes");
    assert_eq!(first["pages"], 2);
    std::fs::remove_file(world.base.join("notes/b.md")).unwrap();
    world.write("../notes/a.md", "Boil thrice.");
    assert_eq!(found(&world, "boil", "text"), ["Boil never.", "Boil once.", "Boil twice."]);
    assert_eq!(post(&world, "notes").1["id"], first["id"]);
    assert_eq!(found(&world, "boil", "text"), ["Boil never.", "Boil thrice."]);
}

#[test]
fn an_address_is_fetched_as_one_page() {
    let site = Fake::start(|request| if request.path == "/tea" { page("Boil it", &["more"]) } else { status(404) });
    let (world, url) = (allowing(&site, ""), format!("{}/tea", site.url));
    world.ok("POST", "/api/v1/documents", json!({"url": url}));
    assert_eq!(found(&world, "boil", "source"), [url]);
    assert_eq!(requested(&site), ["/robots.txt", "/tea"]);
    let (_, missing) = world.http("POST", "/api/v1/documents", json!({"url": format!("{}/coffee", site.url)}));
    assert_mentions(&missing["error"], "404");
}

#[test]
fn secrets_are_refused_by_name_by_content_and_through_links() {
    let world = World::new("//- a.js\n//- ../notes/.env\nBOIL=1\n");
    world.write("../notes/key.md", format!("Boil\n{KEY}"));
    std::os::unix::fs::symlink(world.base.join("notes/.env"), world.base.join("plain.txt")).unwrap();
    for path in ["notes/.env", "notes/key.md", "plain.txt", "wellread/config.toml", "notes"] {
        assert_eq!(post(&world, path).0, 403, "{path}");
    }
    world.write("../notes/tea.md", "Boil it.");
    let (_, mixed) = post(&world, "notes");
    assert_eq!(mixed["pages"], 1);
    assert_mentions(&mixed["skipped"], "key.md");
    assert_eq!(found(&world, "boil", "text"), ["Boil it."]);
}

#[test]
fn a_document_for_one_repository_is_not_found_from_another() {
    let world = World::new("//- a.js\n//- ../other/b.js\n//- ../tea.md\nBoil it.\n");
    docs(&world, &["boil"]);
    world.ok("POST", "/api/v1/documents", json!({"path": world.base.join("tea.md"), "repo": world.repo}));
    assert_eq!(found(&world, "boil", "package"), ["documents"]);
    assert_eq!(docs(&world, &["--repo", world.base.join("other").to_str().unwrap(), "boil"])["total"], 0);
}

#[test]
fn what_is_not_a_document_is_refused() {
    let world = World::new("//- a.js\n");
    world.write("../picture.md", [0, 159, 146, 150, 0, 0]);
    assert_eq!(post(&world, "picture.md").1["code"], "invalid");
    assert_eq!(post(&world, "absent.md").1["code"], "not_found");
    assert_eq!(world.http("POST", "/api/v1/documents", json!({})).1["code"], "invalid");
}
