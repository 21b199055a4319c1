//! Each problem comes with its remedy.

use super::*;
use crate::support::{KEYWORDS_ONLY, assert_mentions};

fn problem(world: &World, subject: &str) -> String {
    let checks = world.error(&["doctor"])["checks"].take();
    let check = checks.as_array().unwrap().iter().find(|check| check["subject"] == subject && check["ok"] == false);
    check.unwrap_or_else(|| panic!("no problem with {subject} in {checks}"))["detail"].to_string()
}

#[test]
fn a_client_whose_program_has_moved_is_mended_by_the_remedy() {
    let world = newcomer();
    world.write(in_home(&world, ".cursor/mcp.json"), r#"{"mcpServers": {"wellread": {"command": "/gone/wellread"}}}"#);
    assert_mentions(problem(&world, "Cursor"), "Run `wellread install`");
    world.json(&["install"]);
    assert_eq!(world.json(&["doctor"])["ok"], true);
}

#[test]
fn node_is_missed_on_the_daemons_path_though_this_shell_has_it() {
    let mut world = newcomer();
    world.configure(&format!("{KEYWORDS_ONLY}[[servers]]\nname = \"docs\"\ncommand = \"$BASE/nvm/npx\"\n"));
    write_script(&world, "nvm/npx", "#!/usr/bin/env node\n");
    write_script(&world, "nvm/node", "");
    world.json(&["status"]);
    set(&mut world, "PATH", "$BASE/nvm");
    assert_mentions(problem(&world, "server docs"), "`node` is not on the daemon's PATH");
    world.shutdown();
    assert_eq!(world.json(&["doctor"])["ok"], true);
}

#[test]
fn a_broken_config_and_a_missing_key_are_named() {
    let world = newcomer();
    world.configure("[embedding]\nprovder = \"none\"\n");
    assert_mentions(problem(&world, "config"), "Did you mean `provider`");
    world.configure(&format!("{KEYWORDS_ONLY}[llm]\nprovider = \"gemini\"\napi_key_env = \"SHOP_KEY\"\n"));
    assert_mentions(problem(&world, "key"), "SHOP_KEY");
}

#[test]
fn an_entry_that_cannot_work_is_not_called_registered() {
    let world = newcomer();
    let working = |more: &str| format!("command = {PROGRAM:?}\nargs = ['mcp']\n{more}");
    for (entry, cause) in [
        (String::new(), "no command"),
        (format!("command = {PROGRAM:?}"), "`mcp`"),
        (working("enabled = false"), "switched off"),
        (working("env.WELLREAD_HOME = '/elsewhere'"), "another daemon"),
    ] {
        world.write(in_home(&world, ".codex/config.toml"), format!("[mcp_servers.wellread]\n{entry}\n"));
        assert_mentions(problem(&world, "Codex"), cause);
    }
}
