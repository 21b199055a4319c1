//! `config.toml` and the `env` file beside it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Fake, Reply, World, assert_mentions};

const EXAMPLE: &str = include_str!("../../../config/wellread.example.toml");

#[test]
fn a_mistake_is_named_with_its_file_line_and_nearest_spelling() {
    let world = World::new("");
    let mistakes = [
        ("[index]\n\nmax_file_byte = 1\n", 3, "max_file_bytes"),
        ("# mine\n[embeding]\n", 2, "embedding"),
        ("[embedding]\nprovider = \"locl\"\n", 2, "local"),
        ("[index]\ntoken_target = \"lots\"\n", 2, "a whole number"),
        ("[index]\nmax_file_bytes = 0\n", 2, "a whole number from 1"),
        ("[[repos]]\npath = \"a\"\n[[repos]]\npth = \"b\"\n", 4, "path"),
        ("[[repos]]\npath = \"a\"\nencoding = \"klingon\"\n", 3, "not an encoding"),
        ("\n[repos]\npath = \"a\"\n", 2, "[[repos]]"),
        ("[embedding]\nprovider = none\n", 2, "quoted"),
        ("[embedding]\nprovider = \u{201c}none\u{201d}\n", 2, "curly quotes"),
        ("[embedding]\nprovider\u{a0}= \"none\"\n", 2, "unusual space"),
        ("[http]\nlisten = \"127.0.0.1:0\"\n", 2, "needs a token"),
        ("[http]\nlisten = \"192.0.2.1:0\"\nauth = \"none\"\n", 3, "loopback"),
        ("\u{feff}[index]\r\n\r\ntoken_targte = 1\r\n", 3, "token_target"),
    ];
    for (config, line, hint) in mistakes {
        world.configure(config);
        let error = world.error(&["status"]);
        assert_eq!(error["code"], "invalid", "{config}");
        assert_mentions(&error["error"], &format!("{}, line {line}:", world.home.join("config.toml").display()));
        assert_mentions(&error["error"], hint);
    }
}

#[test]
fn the_example_is_accepted_as_it_is_and_with_every_setting_switched_on() {
    let world = World::with_config(EXAMPLE, "");
    assert_mentions(&world.json(&["status"])["embedding"], "local:");
    world.shutdown();

    let is_setting = |line: &&str| line.starts_with(|c: char| c == '[' || c.is_ascii_lowercase());
    let switched_on: Vec<_> =
        EXAMPLE.lines().map(|line| line.strip_prefix('#').filter(is_setting).unwrap_or(line)).collect();
    world.configure(&switched_on.join("\n").replace(":7420", ":0"));
    assert_mentions(&world.json(&["status"])["embedding"], "local:");
    assert!(switched_on.contains(&"[[repos]]"));
}

#[test]
fn a_key_comes_from_a_private_env_file_in_any_usual_spelling() {
    let model = Fake::start(|_| Reply::json(200, json!({"data": [{"index": 0, "embedding": [1.0, 0.5]}]})));
    let config = "[embedding]\nprovider = \"openai\"\nmodel = \"tiny\"\napi_key_env = \"SHOP_KEY\"\n";
    let world = World::with_config(&format!("{config}base_url = \"{}\"\n", model.url), "");
    let file = world.home.join("env");
    world.write(&file, "SHOP_KEY=k=1\n");
    fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    assert_mentions(&world.error(&["status"])["error"], "chmod 600");
    fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
    world.write(&file, "# keys\njust-a-key\n");
    let error = world.error(&["status"]).to_string();
    assert!(error.contains("line 2") && !error.contains("just-a-key"), "{error}");

    world.write(&file, "SHOP_KEY=\n");
    world.write("a.py", "total = 9\n");
    assert_mentions(&world.error(&["index", "--wait"])["error"], "SHOP_KEY is not set");
    world.shutdown();

    let spellings = [
        "SHOP_KEY=k=0",
        "\u{feff}export SHOP_KEY=\"k=1\"\r\n",
        "# mine\n SHOP_KEY = 'k=2' # new\n",
        "export\tSHOP_KEY=k=3\t# new\n",
    ];
    for (n, spelling) in spellings.into_iter().enumerate() {
        world.write(&file, spelling);
        world.write("a.py", format!("total = {n}\n"));
        world.search("nothing");
        world.json(&["index", "--wait"]);
        assert_eq!(model.received().last().unwrap().headers["authorization"], format!("Bearer k={n}"));
        world.shutdown();
    }
}

#[test]
fn without_wellread_home_files_go_to_the_xdg_folders() {
    let mut world = World::new("//- a.py\nneedle\n");
    world.env.push(("WELLREAD_HOME".into(), String::new()));
    let user = world.base.join("user");
    world.write(user.join(".config/wellread/config.toml"), crate::support::KEYWORDS_ONLY);
    assert_eq!(world.search("needle"), ["a.py"]);
    assert!(world.json(&["status"])["embedding"].is_null());
    assert!(user.join(".local/share/wellread/memory.db").exists());
    assert_eq!(world.repo.read_dir().unwrap().count(), 1);
}
