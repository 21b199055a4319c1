//! A mutation fuzzer for the parsers written here. `cargo test` runs a few seeded rounds of each
//! target; with `WELLREAD_FUZZ_SECONDS`, each runs for that long from a random seed.

mod targets;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;

const SEEDED_ROUNDS: u64 = 150;
const MAX_BYTES: usize = 8 << 10;
/// Delimiters, and characters whose length or case tends to break slicing.
const SPICE: [&str; 48] = [
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "    ",
    "\"",
    "'",
    "`",
    "```",
    "~~~",
    "\\",
    "/",
    "//",
    "/*",
    "*/",
    "#",
    "@",
    ":",
    "::",
    "=",
    "==",
    "=>",
    ",",
    ";",
    ".",
    "..",
    "-",
    "---",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    "é",
    "İ",
    "ß",
    "订",
    "🦀",
    "\u{feff}",
    "\u{2028}",
    "\u{a0}",
    "\0",
    "0",
    "99999999999999999999",
];

/// Calls `parse` with the samples, and then with mutations of them.
pub fn fuzz(name: &str, samples: &[&str], parse: impl Fn(&str)) {
    let seconds = std::env::var("WELLREAD_FUZZ_SECONDS").ok().map(|seconds| seconds.parse().unwrap());
    let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let mut random = if deadline.is_some() { Rng::new() } else { Rng::with_seed(1) };
    samples.iter().for_each(|sample| parse(sample));
    let mut rounds = 0;
    while deadline.map_or(rounds < SEEDED_ROUNDS, |deadline| Instant::now() < deadline) {
        let mut text = samples[random.usize(..samples.len())].to_owned();
        for _ in 0..1 << random.usize(..4) {
            mutate(&mut text, samples, &mut random);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| parse(&text))).is_ok(), "{name} failed on {text:?}");
        rounds += 1;
    }
    println!("{name}: {rounds} inputs");
}

fn mutate(text: &mut String, samples: &[&str], random: &mut Rng) {
    let span = |text: &str, random: &mut Rng| {
        let (start, longest) = (text.floor_char_boundary(random.usize(..=text.len())), 1 << random.usize(..7));
        start..text.floor_char_boundary(start + random.usize(..=longest))
    };
    let at = span(text, random);
    let (spice, other) = (SPICE[random.usize(..SPICE.len())], samples[random.usize(..samples.len())]);
    match random.u8(..9) {
        0 => text.truncate(at.start),
        1 | 2 => text.replace_range(at, ""),
        3 => text.replace_range(at, spice),
        4 => {
            let repeated = text[at.clone()].repeat(random.usize(1..40));
            text.insert_str(at.start, &repeated);
        }
        5 => text.insert_str(at.start, &other[span(other, random)]),
        _ => text.insert_str(at.start, spice),
    }
    text.truncate(text.floor_char_boundary(MAX_BYTES));
}
