//! Packages from private registries, and their public namesakes.

use serde_json::{Value, json};

use super::{answering, install_npm, listing};
use crate::support::World;

/// Each as `name registry`.
#[track_caller]
fn assert_private(fixture: &str, expected: &[&str]) {
    let listing = listing(&World::new(fixture));
    assert_eq!(listing["problems"], json!([]));
    assert!(!listing.to_string().contains("hunter2"), "{listing}");
    let items = listing["items"].as_array().unwrap();
    let describe = |item: &Value| Some(format!("{} {}", item["name"].as_str()?, item["registry"].as_str()?));
    assert_eq!(items.iter().filter_map(describe).collect::<Vec<_>>(), expected, "{listing}");
    assert!(items.iter().any(|item| item["name"] == "open"), "{listing}");
}

#[test]
fn cargo_names_a_registry_in_the_lockfile_or_the_manifest() {
    let manifest = r#"//- Cargo.toml
package.name = "shop"
dependencies = { open = "1", ours = { version = "1", registry = "acme" } }
"#;
    let lock = r#"//- Cargo.lock
package = [
  { name = "shop", version = "0.1.0", dependencies = ["open", "ours"] },
  { name = "open", version = "1.0.0", source = "registry+https://github.com/rust-lang/crates.io-index" },
  { name = "ours", version = "1.0.0", source = "sparse+https://acme.example/hunter2/index/" },
]
"#;
    assert_private(manifest, &["ours acme"]);
    assert_private(&format!("{manifest}{lock}"), &["ours acme.example"]);
}

#[test]
fn npm_names_a_registry_for_a_scope_and_a_mirror_for_the_rest() {
    let manifest = "//- package.json\n{\"dependencies\": {\"@acme/ours\": \"1.0.0\", \"open\": \"1.0.0\"}}\n";
    for file in [
        ".npmrc\nregistry=https://mirror.example\n@acme:registry = https://acme.example/npm/\n//acme.example/npm/:_authToken=hunter2\n",
        ".yarnrc.yml\nnpmScopes: {acme: {npmRegistryServer: 'https://acme.example', npmAuthToken: hunter2}}\n",
    ] {
        assert_private(&format!("{manifest}//- {file}"), &["@acme/ours acme.example"]);
    }
}

#[test]
fn python_names_a_registry_in_the_manifest() {
    let uv = "//- pyproject.toml\nproject.dependencies = ['open', 'ours']\ntool.uv.sources.ours.index = 'acme'\n";
    let poetry = "//- pyproject.toml\n[tool.poetry.dependencies]\nopen = '*'\nours = { source = 'acme' }\n";
    let entry = |name| {
        format!("[[package]]\nname = '{name}'\nversion = '1.0'\nsource = {{ registry = 'https://mirror.example' }}\n")
    };
    for fixture in [uv, poetry, &format!("{uv}//- uv.lock\n{}{}", entry("open"), entry("ours"))] {
        assert_private(fixture, &["ours acme"]);
    }
}

#[test]
fn a_private_package_and_its_public_namesake_keep_their_own_documentation() {
    let mut world = World::new("");
    for (folder, settings, word) in [("open", "", "walrus"), ("ours", "@zoo:registry=https://acme.example", "narwhal")]
    {
        world.repo = world.base.join(folder);
        world.write(".npmrc", settings);
        world.write("package.json", r#"{"dependencies": {"@zoo/feeder": "1.0.0"}}"#);
        install_npm(&world, "node_modules/@zoo/feeder", "@zoo/feeder", "1.0.0", word);
        assert_eq!(answering(&world, &[word]), ["@zoo/feeder 1.0.0"]);
    }
    assert!(answering(&world, &["walrus"]).is_empty());
}
