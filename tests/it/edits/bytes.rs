//! Encodings, line endings, modes and links.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::support::{assert_mentions, utf16};

type Encode = fn(&str) -> Vec<u8>;

/// Each with a word that it can hold.
const ENCODINGS: [(Encode, &str); 5] = [
    (|text| text.into(), "→🦭"),
    (|text| format!("\u{feff}{text}").into(), "→🦭"),
    (|text| utf16(text, u16::to_le_bytes), "→🦭"),
    (|text| utf16(text, u16::to_be_bytes), "→🦭"),
    (|text| text.chars().map(|c| u8::try_from(c).unwrap()).collect(), "café"),
];

/// Writes a random file, and returns an edit of it with the bytes that must result.
fn random_edit(world: &World, path: &str, rng: &mut fastrand::Rng) -> (Value, Vec<u8>) {
    let (encode, word) = rng.choice(ENCODINGS).unwrap();
    let endings = rng.choice([["\n", "\n"], ["\r\n", "\r\n"], ["\n", "\r\n"]]).unwrap();
    let lines = |rng: &mut fastrand::Rng| -> String {
        (0..rng.usize(..6)).map(|_| format!("{word} {}\t{}", rng.u8(..), endings[rng.usize(..2)])).collect()
    };
    let (own, head, rest) = (endings[rng.usize(..2)], lines(rng), lines(rng));
    let (head, tail) = (format!("{head}{word} <"), format!("> {own}{rest}{}", ["", "unended"][rng.usize(..2)]));
    let old = rng.choice(["X", "X\nY", "X\n\nY\n"]).unwrap();
    let new: String = (0..rng.usize(..5)).map(|_| rng.choice(["\n", "Z", " ", word]).unwrap()).collect();
    let [before, after] = [old, &new].map(|middle| encode(&format!("{head}{}{tail}", middle.replace('\n', own))));
    world.write(path, before);
    let mode = rng.choice([0o600, 0o644, 0o664, 0o755]).unwrap();
    fs::set_permissions(world.repo.join(path), fs::Permissions::from_mode(mode)).unwrap();
    (replace(path, old, &new), after)
}

#[test]
fn only_the_target_changes_and_undo_is_the_identity() {
    let world = World::with_config(&repo_config("encoding = \"windows-1252\""), SHOP);
    let mut mcp = world.mcp();
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let paths = ["a.txt", "b.txt", "sub/c.txt", "sub/d.txt", "sub/e f.txt"];
        let (mut edits, results): (Vec<_>, Vec<_>) =
            paths.iter().map(|path| random_edit(&world, path, &mut rng)).unzip();
        random_edit(&world, "gone.txt", &mut rng);
        edits.extend([json!({"path": "gone.txt", "delete": true}), create("new/deep/born.txt", "a\r\nb\n")]);
        rng.shuffle(&mut edits);
        let before = tree(&world.repo);
        let mut expected = before.clone();
        expected.remove(&world.repo.join("gone.txt"));
        for (path, bytes) in paths.iter().zip(results) {
            expected.get_mut(&world.repo.join(path)).unwrap().1 = bytes;
        }

        let change = mcp.call("implement_task", json!({"edits": edits}))["change"].take();
        assert_eq!(read(&world, "new/deep/born.txt"), "a\r\nb\n");
        let mut found = tree(&world.repo);
        found.retain(|path, _| !path.starts_with(world.repo.join("new")));
        assert_eq!(found, expected, "seed {seed}");
        mcp.call("implement_task", json!({"undo": change["id"]}));
        assert_eq!(tree(&world.repo), before, "seed {seed}");
    }
}

#[test]
fn an_edit_across_mixed_line_endings_keeps_each_of_them() {
    let world = World::new("//- a.txt\n\u{feff}one\r\ntwo\nthree\r\nfour\n");
    apply(&world, json!([replace("a.txt", "one\ntwo\nthree\nfour", "one\ntwo\n3\nfour")]));
    assert_eq!(read(&world, "a.txt"), "\u{feff}one\r\ntwo\n3\r\nfour\n");
}

#[test]
fn a_character_that_the_encoding_cannot_hold_is_refused() {
    for (settings, bytes, new) in [
        ("encoding = \"windows-1252\"", &b"caf\xe9 x\n"[..], "→"),
        ("encoding = \"shift_jis\"", b"\x93\xfa x\n", "¥"),
        ("", b"caf\xe9 x\n", "é"),
    ] {
        let world = World::with_config(&repo_config(settings), "");
        world.write("a.txt", bytes);
        assert_mentions(refused(&world, json!([replace("a.txt", "x", new)])), "encoding");
        apply(&world, json!([replace("a.txt", "x", "y")]));
        assert_eq!(fs::read(world.repo.join("a.txt")).unwrap(), [&bytes[..bytes.len() - 2], b"y\n"].concat());
    }
}

#[test]
fn markdown_with_fences_and_rules_is_written_whole() {
    let world = World::new(SHOP);
    let text = "Title\n=======\n\n```bash\nls\n```\n\n````markdown\n```js\n// ... existing code ...\n```\n````\n";
    apply(&world, json!([create("notes.md", text)]));
    assert_eq!((read(&world, "notes.md").as_str(), tree(&world.repo).len()), (text, 3));
}

#[test]
fn a_script_edited_through_a_link_keeps_the_link_and_its_mode() {
    let world = World::new("//- bin/run.sh\necho one\n");
    fs::set_permissions(world.repo.join("bin/run.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("bin/run.sh", world.repo.join("run")).unwrap();
    let mut expected = tree(&world.repo);
    expected.get_mut(&world.repo.join("bin/run.sh")).unwrap().1 = b"echo two\n".into();
    assert_eq!(apply(&world, json!([replace("run", "one", "two")]))["files"], json!(["bin/run.sh"]));
    assert_eq!(tree(&world.repo), expected);
    refused(&world, json!([{"path": "run", "delete": true}]));
}
