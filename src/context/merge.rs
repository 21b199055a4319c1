//! Merges items that say the same, and keeps both of two that disagree.

use std::collections::{BTreeMap, HashSet};

use super::rank::term_set;
use super::{Item, Span};
use crate::search::query::is_stop_word;
use crate::search::terms::words;

const MIN_SHARED_PHRASES: f32 = 0.7;
const NEGATIONS: [&str; 8] = ["not", "no", "never", "cannot", "t", "without", "false", "deprecated"];

struct Wording {
    terms: HashSet<String>,
    /// Pairs of neighbouring words.
    phrases: HashSet<String>,
}

impl Wording {
    fn of(item: &Item) -> Self {
        // A fence's language is no part of what is said.
        let text = item
            .text
            .lines()
            .filter(|line| !line.trim_start().starts_with("```"))
            .collect::<Vec<_>>()
            .join("\n")
            .to_lowercase();
        let all: Vec<&str> = words(&text).collect();
        let mut terms = term_set(&text);
        terms.retain(|term| !is_stop_word(term));
        Self { terms, phrases: all.windows(2.min(all.len().max(1))).map(|pair| pair.join(" ")).collect() }
    }

    /// Any word of its own, however few, may be the one that matters: a number, a name, a "not".
    fn is_contained_in(&self, other: &Self) -> bool {
        let shared = self.phrases.intersection(&other.phrases).count() as f32;
        let is_about_as_long = other.phrases.len() < 2 * self.phrases.len();
        let adds_negation =
            is_about_as_long && NEGATIONS.iter().any(|word| other.terms.contains(*word) && !self.terms.contains(*word));
        let has_figure_of_its_own =
            self.phrases.difference(&other.phrases).any(|phrase| phrase.contains(|c: char| c.is_ascii_digit()));
        shared >= MIN_SHARED_PHRASES * self.phrases.len().max(1) as f32
            && self.terms.is_subset(&other.terms)
            && !adds_negation
            && !has_figure_of_its_own
    }
}

/// `items` are best first, and stay so. Also returns how many were merged away.
pub fn merge(items: Vec<Item>) -> (Vec<Item>, usize) {
    let (count, mut kept) = (items.len(), Vec::<(Item, Wording)>::new());
    for item in items {
        let wording = Wording::of(&item);
        let twin = kept.iter_mut().find_map(|(known, known_wording)| {
            let merged = match (&known.span, &item.span) {
                (Some(_), Some(_)) => joined_lines(known, &item)?,
                _ if wording.is_contained_in(known_wording) => known.clone(),
                _ if known_wording.is_contained_in(&wording) => item.clone(),
                _ => return None,
            };
            Some((known, known_wording, merged))
        });
        let Some((known, known_wording, mut merged)) = twin else {
            kept.push((item, wording));
            continue;
        };
        let mut sources: Vec<String> = known
            .also_in
            .iter()
            .chain([&known.source, &item.source])
            .filter(|source| **source != merged.source)
            .cloned()
            .collect();
        sources.sort_unstable();
        sources.dedup();
        (merged.also_in, merged.score) = (sources, known.score);
        (*known_wording, *known) = (Wording::of(&merged), merged);
    }
    let removed = count - kept.len();
    (kept.into_iter().map(|(item, _)| item).collect(), removed)
}

/// Two overlapping ranges of one file as one, if they agree where they overlap.
fn joined_lines(first: &Item, second: &Item) -> Option<Item> {
    let (a, b) = (first.span.as_ref()?, second.span.as_ref()?);
    let mut lines: BTreeMap<u32, &str> = (a.first_line..).zip(first.text.lines()).collect();
    let mut overlaps = false;
    for (number, line) in (b.first_line..).zip(second.text.lines()) {
        overlaps |= lines.contains_key(&number);
        let known = lines.entry(number).or_insert(line);
        // Some servers start a body at its first word, without the indentation.
        (known.trim() == line.trim()).then_some(())?;
        if line.len() > known.len() {
            *known = line;
        }
    }
    let span = Span { path: a.path.clone(), first_line: a.first_line.min(b.first_line) };
    (overlaps && a.path == b.path).then(|| Item {
        span: Some(span),
        text: lines.into_values().collect::<Vec<_>>().join("\n"),
        ..first.clone()
    })
}
