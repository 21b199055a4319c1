//! Ranking for documentation. One README answers many questions, so passages compete, not files.

use std::sync::Arc;

use super::matching::Matches;
use super::query::Query;
use super::rank::{Ranked, Ranking, Signals};
use super::vectors::Similarities;
use crate::code::file::File;
use crate::code::language::file_name;

const MIN_SIMILARITY_ALONE: f32 = 0.45;
const HISTORY_TERMS: [&str; 9] =
    ["changelog", "chang", "releas", "deprec", "remov", "upgrad", "migrat", "version", "sinc"];

fn score(signals: &Signals) -> f32 {
    3.0 * signals.chunk
        + 2.0 * signals.coverage
        + 1.2 * signals.chunk_names
        + 0.6 * signals.file
        + 0.5 * signals.path
        + 1.0 * signals.defines
        + 3.0 * signals.similarity
        + 2.0 * (1.0 - signals.lowered)
}

pub fn rank(files: &[Arc<File>], matches: &Matches, similar: &Similarities, query: &Query, count: usize) -> Ranking {
    let best_of = |values: &mut dyn Iterator<Item = f32>| values.fold(f32::EPSILON, f32::max);
    let best_text = best_of(&mut matches.chunks.iter().map(|chunk| chunk.text));
    let best_file = best_of(&mut matches.files.iter().map(|file| file.text));
    let best_path = best_of(&mut matches.files.iter().map(|file| file.path));
    let best_similarity = best_of(&mut (0..files.len()).map(|file| similar.best(file)));
    let whole_query = matches.term_weights.iter().sum::<f32>().max(f32::EPSILON);
    let asks_for_history = query.terms.iter().any(|term| HISTORY_TERMS.contains(&term.text.as_str()));

    let mut best = Vec::new();
    for (file, found) in matches.files.iter().enumerate() {
        let lowered = lowering(&files[file].path, asks_for_history);
        for (chunk, measures) in matches.chunks[found.chunks.clone()].iter().enumerate() {
            let similarity = similar.of_chunks(file).get(chunk).copied();
            if measures.text == 0.0
                && (query.is_name || similarity.is_none_or(|similarity| similarity < MIN_SIMILARITY_ALONE))
            {
                continue;
            }
            let text = measures.text / best_text;
            let signals = Signals {
                chunk: text,
                coverage: measures.held / whole_query,
                chunk_names: (measures.names / whole_query).min(1.0),
                file: found.text / best_file,
                path: found.path / best_path,
                defines: measures.defines,
                lowered,
                similarity: match similarity {
                    Some(similarity) => (1.0 - (best_similarity - similarity) / 0.5).max(0.0),
                    None if similar.is_empty() => 0.0,
                    None => 0.2 + 0.6 * text,
                },
                ..Signals::default()
            };
            best.push(Ranked { file, chunk, score: score(&signals), signals });
        }
    }
    Ranking::of(best, count)
}

fn lowering(path: &str, asks_for_history: bool) -> f32 {
    let name = file_name(path).to_lowercase();
    if ["changelog", "changes", "history", "news", "releases"].iter().any(|start| name.starts_with(start)) {
        f32::from(!asks_for_history)
    } else if path
        .split('/')
        .any(|part| matches!(part, "internal" | "_internal" | "private" | "deprecated" | "locales"))
    {
        0.5
    } else if path.starts_with("http") {
        // A site may describe another version than the files that are installed.
        0.15
    } else {
        0.0
    }
}
