//! What a keyword search finds, and in what order.

use serde_json::json;

use super::{best_hit, found};
use crate::support::{World, assert_mentions, column};

#[test]
fn punctuation_and_operators_are_only_text() {
    let world = World::new(
        "//- limits.txt\nthe rate-limit is low\n//- src/cart.rs\nfn total() {}\n//- list.rs\ntype List<T> = Vec<T>;\n\
         //- path.rs\nuse a::b;\n//- note.txt\nit's late\n//- query.sql\nSELECT NOT x\n",
    );
    let expected = [
        ("rate-limit", "limits.txt"),
        ("cart.rs", "src/cart.rs"),
        ("Vec<T>", "list.rs"),
        ("a::b", "path.rs"),
        ("it's", "note.txt"),
        ("NOT", "query.sql"),
        ("-late AND (\"*", "note.txt"),
    ];
    for (query, path) in expected {
        assert_eq!(best_hit(&world, query)["path"], path, "{query}");
    }
    for query in ["\"", "'", "*", "\\"] {
        assert_eq!(world.search(query), [""; 0], "{query}");
    }
    for blank in ["", " \t"] {
        assert_eq!(world.error(&["search", blank])["code"], "invalid");
    }
}

#[test]
fn words_find_identifiers_in_any_spelling() {
    let world = World::new(
        "//- a.js\nfunction calcInvoiceTotal() {}\n//- b.py\ndef calc_invoice_total(): pass\n//- c.py\ndef ship(): pass\n",
    );
    assert_eq!(found(&world, "invoice total"), ["a.js", "b.py"]);
    assert_eq!(found(&world, "invoices"), ["a.js", "b.py"]);
}

#[test]
fn a_definition_outranks_its_many_uses_unless_tests_are_asked_for() {
    let world = World::new("//- src/post.py\ndef ship_parcel(box):\n    return box\n");
    for n in 0..40 {
        world.write(
            format!("tests/test_{n}.py"),
            format!("def test_ship_parcel_{n}():\n{}", "    ship_parcel(1)\n".repeat(5)),
        );
    }
    let hit = best_hit(&world, "ship_parcel");
    assert_eq!(
        (&hit["path"], &hit["symbol"], &hit["start_line"]),
        (&json!("src/post.py"), &json!("ship_parcel"), &json!(1))
    );
    assert_mentions(&best_hit(&world, "tests for ship_parcel")["path"], "tests/");
}

#[test]
fn a_broad_question_gets_a_few_short_hits_with_their_exact_lines() {
    let world = World::new("");
    let source = |file| -> String {
        (0..40).map(|n| format!("def handle_request_{file}_{n}(request):\n    return respond(request)\n\n")).collect()
    };
    (0..30).for_each(|file| world.write(format!("{file}.py"), source(file)));
    world.search("request");
    let reply = world.json(&["search", "how are requests handled"]);
    assert_eq!(reply["results"].as_array().unwrap().len(), 5);
    for hit in reply["results"].as_array().unwrap() {
        let text = std::fs::read_to_string(world.repo.join(hit["path"].as_str().unwrap())).unwrap();
        let [first, last] = ["start_line", "end_line"].map(|field| hit[field].as_u64().unwrap() as usize);
        assert_eq!(hit["snippet"], text.lines().collect::<Vec<_>>()[first - 1..last].join("\n"));
        assert!(last - first < 20, "{hit}");
    }
}

#[test]
fn a_query_that_matches_nothing_says_so() {
    let reply = World::new("//- a.py\ndef total(): pass\n").json(&["search", "zeppelin"]);
    assert_eq!((&reply["results"], &reply["note"]), (&json!([]), &json!("Nothing matches.")));
}

#[test]
fn path_and_language_narrow_a_search() {
    let world = World::new("//- api/a.py\nneedle\n//- api/b.ts\nneedle\n//- web/c.tsx\nneedle\n");
    let narrowed = |flag, value| {
        let mut paths = column(&world.json(&["search", "needle", flag, value])["results"], "path");
        paths.sort();
        paths
    };
    assert_eq!(narrowed("--path", "api/"), ["api/a.py", "api/b.ts"]);
    assert_eq!(narrowed("--path", "*.py"), ["api/a.py"]);
    assert_eq!(narrowed("--language", "TypeScript"), ["api/b.ts", "web/c.tsx"]);
    assert_eq!(world.error(&["search", "needle", "--language", "pyton"])["suggestions"][0]["name"], "python");
}

#[test]
fn hits_for_a_part_of_the_query_say_which_words_no_file_has() {
    let world = World::new("//- plot.py\ndef draw_chart(): pass\n");
    assert_eq!(world.json(&["search", "the kubernetes helm chart"])["note"], "No file searched has: kubernetes, helm.");
    assert!(world.json(&["search", "how to plot charts"])["note"].is_null());
}
