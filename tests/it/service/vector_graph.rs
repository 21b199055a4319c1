//! Above a size, an HNSW graph chooses which vectors to compare.

use serde_json::{Value, json};

use crate::lifecycle::fixtures::{Provider, create, process};
use crate::support::{World, column, wait_for};

const FILES: usize = 600;

/// The provider takes this word and its synonym for the same, so only vectors find the file.
fn write(world: &World, number: usize) {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let words: Vec<String> = (0..8).map(|_| format!("w{}", random.u8(..40))).collect();
    world.write(
        format!("src/f{number:03}.txt"),
        format!("{}\n{}\n", words.join(" "), format!("refund{number} ").repeat(4)),
    );
}

fn indexed() -> (Provider, World) {
    let provider = Provider::start();
    provider.set_width(96);
    let config = format!(
        "{}[index]\nhnsw_min_vectors = 300\n[[repos]]\npath = \"$REPO\"\nauto_process = true\n",
        provider.config("small")
    );
    let world = World::with_config(&config, "");
    (0..FILES).for_each(|number| write(&world, number));
    create(&world, json!({}));
    process(&world, json!({}));
    (provider, world)
}

fn explained(world: &World, query: &str, flags: &[&str]) -> Value {
    world.json(&[&["search", "--explain", "--limit=10", query], flags].concat())
}

/// Of the vectors there are.
fn share_compared(reply: &Value) -> f64 {
    reply["vector_search"]["compared"].as_f64().unwrap() / reply["vector_search"]["vectors"].as_f64().unwrap()
}

fn wait_for_graph(world: &World) {
    wait_for("the graph", || (share_compared(&explained(world, "w1 w2", &[])) < 0.18).then_some(()));
}

#[test]
fn the_graph_agrees_with_the_scan_and_comes_back_after_it_is_lost() {
    let (_provider, world) = indexed();
    let queries: Vec<String> = (0..20).map(|n| format!("w{n} w{} reimburse{}", n + 20, n * 7)).collect();
    world.arm_fault("neighbours");
    let exact = explained(&world, &queries[0], &[]);
    assert_eq!(share_compared(&exact), 1.0);
    wait_for_graph(&world);
    assert!(!world.base.join("faults/neighbours").exists());

    let recall = |query: &String| explained(&world, query, &[])["vector_search"]["recall"].as_f64().unwrap();
    let mean = queries.iter().map(recall).sum::<f64>() / queries.len() as f64;
    assert!(mean >= 0.95, "recall is {mean}");
    assert_eq!(
        column(&explained(&world, &queries[0], &[])["results"], "path")[..3],
        column(&exact["results"], "path")[..3]
    );

    world.crash();
    assert_eq!(share_compared(&explained(&world, "w1", &[])), 1.0);
    wait_for_graph(&world);
}

#[test]
fn deleted_chunks_never_return_and_new_or_filtered_ones_are_not_missed() {
    let (_provider, world) = indexed();
    wait_for_graph(&world);
    let finds = |number: usize, flags: &[&str]| {
        let reply = explained(&world, &format!("reimburse{number} zz"), flags);
        column(&reply["results"], "path").contains(&format!("src/f{number:03}.txt"))
    };
    assert!(finds(7, &[]));
    std::fs::remove_file(world.repo.join("src/f007.txt")).unwrap();
    assert!(!finds(7, &[]));

    write(&world, FILES);
    wait_for("the new file's vector", || finds(FILES, &[]).then_some(()));
    assert!(share_compared(&explained(&world, "w1", &[])) < 0.5);
    assert_eq!(share_compared(&explained(&world, "w1", &["--path=src/f12*"])), 1.0);
    assert!(finds(123, &["--path=src/f12*"]));

    (60..FILES).for_each(|number| std::fs::remove_file(world.repo.join(format!("src/f{number:03}.txt"))).unwrap());
    let paths = column(&explained(&world, "w1 w2 w3 reimburse300", &[])["results"], "path");
    assert!(paths.len() == 10 && paths.iter().all(|path| world.repo.join(path).exists()), "{paths:?}");
}
