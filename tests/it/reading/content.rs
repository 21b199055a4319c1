//! Encodings, line endings, and files that are too large or not text.

use serde_json::json;

use super::{assert_skipped, best_hit, file_report, found, stdout};
use crate::support::{KEYWORDS_ONLY, World, assert_mentions};

const SOURCE: &str = "import os\n\n\ndef price_in_euros(cents):\n    return f\"{cents / 100} €\"\n";

/// Every file gives the same hit for [`SOURCE`]'s function.
#[track_caller]
fn assert_read_alike(files: &[(&str, Vec<u8>)]) {
    let world = World::new("");
    files.iter().for_each(|(path, bytes)| world.write(path, bytes));
    assert_eq!(found(&world, "price_in_euros").len(), files.len());
    for hit in world.json(&["search", "price_in_euros"])["results"].as_array().unwrap() {
        let lines: Vec<_> = hit["snippet"].as_str().unwrap().split('\n').collect();
        let first = hit["start_line"].as_u64().unwrap() as usize;
        assert_eq!(lines, SOURCE.lines().collect::<Vec<_>>()[first - 1..], "{hit}");
        assert_eq!((&hit["symbol"], &hit["end_line"]), (&json!("price_in_euros"), &json!(5)), "{hit}");
    }
}

#[test]
fn every_unicode_encoding_gives_the_same_symbol_and_lines() {
    let marked = format!("\u{feff}{SOURCE}");
    assert_read_alike(&[
        ("plain.py", SOURCE.into()),
        ("little.py", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big.py", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("marked.py", marked.into()),
    ]);
}

#[test]
fn every_line_ending_gives_the_same_lines() {
    assert_read_alike(&[
        ("lf.py", SOURCE.into()),
        ("crlf.py", SOURCE.replace('\n', "\r\n").into()),
        ("mixed.py", SOURCE.replacen('\n', "\r\n", 2).into()),
        ("cr.py", SOURCE.replace('\n', "\r").into()),
        ("unended.py", SOURCE.trim_end().into()),
    ]);
}

#[test]
fn legacy_encodings_are_searchable_and_flagged_until_configured() {
    let world = World::new("");
    world.write("latin.c", b"/* caf\xe9 */\nint brew_coffee(void) { return 1; }\n");
    world.write("tax.py", encoding_rs::SHIFT_JIS.encode("def add_tax():\n    return '消費税'\n").0);
    assert_eq!(best_hit(&world, "brew_coffee")["symbol"], "brew_coffee");
    assert_mentions(&best_hit(&world, "add_tax")["snippet"], "\u{fffd}");
    assert_mentions(&file_report(&world, "latin.c")["reason"], "set `encoding`");
    assert_eq!(world.json(&["status"])["repos"][0]["lossy_files"], 2);
    assert_mentions(stdout(&world.run(&["status"])), "such as latin.c");

    world.shutdown();
    world.configure(&format!("{KEYWORDS_ONLY}[[repos]]\npath = \"$REPO\"\nencoding = \"Shift-JIS\"\n"));
    assert_mentions(&best_hit(&world, "消費税")["snippet"], "消費税");
    assert_eq!(file_report(&world, "tax.py")["reason"], "indexed as python");
}

#[test]
fn wide_characters_survive_every_cut() {
    let mut world = World::new("");
    world.env.push(("WELLREAD_LOG".into(), "wellread=trace".into()));
    // Each shift puts a different byte of a character at each cut.
    for shift in 0..4 {
        let pad = "x".repeat(shift);
        let text = format!("# {pad}{}\n\nneedle {pad}{}\n", "🙂".repeat(200), "語🙂".repeat(900));
        world.write(format!("{pad}{}.md", "🙂".repeat(60)), &text);
        world.write(format!("{pad}語.py"), text);
    }
    assert_eq!(found(&world, "needle").len(), 8);
    for max_tokens in 60..68 {
        let reply = world.json(&["search", "needle", "--max-tokens", &max_tokens.to_string()]);
        assert_mentions(&reply["results"][0]["snippet"], "needle");
    }
    for shift in 0..4 {
        let name = format!("{}{}", "x".repeat(shift), "🙂".repeat(400));
        assert_eq!(world.error(&["status", "--path", &name])["code"], "not_found");
        assert_eq!(world.error(&["status", "--repo", &name])["code"], "not_found");
    }
    assert!(!std::fs::read_to_string(world.home.join("data/wellread.log")).unwrap().contains("panicked"));
}

#[test]
fn a_minified_file_is_skipped_whatever_its_name() {
    let world = World::new("//- app.js\nwidget()\n");
    world.write("widgets.js", "function widget(a){return a+1};".repeat(64_000));
    assert_eq!(found(&world, "widget"), ["app.js"]);
    assert_skipped(&world, "widgets.js", "minified");
}

#[test]
fn a_long_file_is_searchable_to_its_end_and_a_huge_one_is_skipped() {
    let world = World::new("");
    let note = "// Adds one to the amount that it is given, and hands the sum back to whoever called it.\n".repeat(5);
    let body: String =
        (0..1_300).map(|n| format!("{note}function step{n}(a: number) {{\n  return a + 1;\n}}\n")).collect();
    assert!(body.len() > 600_000);
    world.write("long.ts", body + "function finalFlourish() {}\n");
    std::fs::File::create(world.repo.join("dump.sql")).unwrap().set_len(3 << 30).unwrap();
    let hit = best_hit(&world, "finalFlourish");
    assert_eq!((&hit["path"], &hit["end_line"]), (&json!("long.ts"), &json!(10_401)));
    assert_skipped(&world, "dump.sql", "2097152 bytes");
}

#[test]
fn the_size_limit_is_a_setting() {
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[index]\nmax_file_bytes = 7\n"), "");
    world.write("fits.py", "needle\n");
    world.write("over.py", "needle \n");
    assert_eq!(found(&world, "needle"), ["fits.py"]);
    assert_skipped(&world, "over.py", "max_file_bytes");
}

#[test]
fn deep_nesting_and_hopeless_syntax_are_still_searchable() {
    let world = World::new("");
    let nested = format!("x = {}{}\n", "[\n".repeat(20_000), "]\n".repeat(20_000));
    for extension in ["js", "py", "rs"] {
        world.write(format!("nested.{extension}"), format!("{nested}needle\n"));
    }
    // Error recovery takes a parser far longer than its budget here.
    world.write("hopeless.cpp", format!("{}needle\n", "a < b ( { [ * & , :: < \" ( <\n".repeat(15_000)));
    assert_eq!(found(&world, "needle"), ["hopeless.cpp", "nested.js", "nested.py", "nested.rs"]);
    assert!(world.json(&["status"])["actors"].as_array().unwrap().iter().all(|actor| actor["restarts"] == 0));
}

#[test]
fn content_decides_what_is_text_and_an_empty_file_is_read_once() {
    let world = World::new("//- router.cfgx\nneedle on\n//- empty.py\n");
    world.write("clip.ts", b"\x47\x40\x00\x10\x00\x00\xb0\x0dneedle\xff\xff".repeat(100));
    assert_eq!(found(&world, "needle"), ["router.cfgx"]);
    assert_skipped(&world, "clip.ts", "binary");
    assert_eq!(file_report(&world, "empty.py")["state"], "indexed");
    world.shutdown();
    assert_eq!(found(&world, "needle"), ["router.cfgx"]);
    assert_eq!(world.json(&["status"])["counters"]["files_parsed"], 0);
}
