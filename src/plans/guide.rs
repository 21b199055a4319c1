//! Guides, and the excerpts that they cite.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::code::Hash;
use crate::code::chunk::Chunk;
use crate::text::{self, fenced, one_line};

const MAX_QUOTED_BYTES: usize = 480;

#[derive(Debug, Clone)]
pub struct Guide {
    pub id: Uuid,
    pub repository_id: Option<Uuid>,
    pub task_id: Option<Uuid>,
    pub title: String,
    pub kind: GuideKind,
    pub created_at: i64,
    pub content: String,
    pub citations: Vec<Excerpt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GuideKind {
    /// Written by the LLM
    Synthesized,
    /// A reading list, made with no model
    Extractive,
    /// Written by the caller
    Supplied,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SourceKind {
    /// A file of the repository
    File,
    Summary,
    Package,
    Document,
    Guide,
}

/// A chunk, with all that is needed to cite it. Stored as JSON: fields may be added, never renamed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Excerpt {
    pub id: Uuid,
    pub kind: SourceKind,
    /// In the repository, or within the package.
    pub path: String,
    /// Name and version.
    pub package: Option<(String, String)>,
    pub start_line: u32,
    pub end_line: u32,
    pub title: Option<String>,
    /// SHA-256 of the file.
    pub hash: String,
    pub text: String,
    /// The lines of `text` that answer the query best, and the first one's number.
    #[serde(skip)]
    pub highlight: (String, u32),
}

/// Starts with the file's hash, so that the chunk can be found again from its id alone.
pub fn chunk_id(file: &Hash, chunk: &Chunk) -> Uuid {
    let mut bytes = *Uuid::new_v5(
        &Uuid::NAMESPACE_OID,
        &[&file[..], &chunk.start.to_le_bytes(), &chunk.end.to_le_bytes()].concat(),
    )
    .as_bytes();
    bytes[..6].copy_from_slice(&file[..6]);
    Uuid::from_bytes(bytes)
}

pub fn may_be_in(id: Uuid, file: &Hash) -> bool {
    id.as_bytes()[..6] == file[..6]
}

impl Excerpt {
    pub fn source(&self) -> String {
        match (&self.package, self.kind) {
            (Some((name, version)), _) => format!("{name} {version}: {}", self.path),
            (_, SourceKind::File) => format!("{}:{}-{}", self.path, self.start_line, self.end_line),
            (_, SourceKind::Summary) => format!("summary of {}", self.path),
            _ => self.path.clone(),
        }
    }
}

/// What to search for: the subject, and the leading sentences of what is said about it.
pub fn queries(subject: &str, detail: &str) -> Vec<String> {
    let sentences = detail
        .split('\n')
        .flat_map(|line| line.split(". "))
        .map(str::trim)
        .filter(|sentence| sentence.split_whitespace().count() >= 2);
    let mut queries: Vec<String> =
        [subject].into_iter().chain(sentences).take(4).map(|query| text::prefix(query, 400).to_owned()).collect();
    queries.dedup();
    queries
}

pub fn reading_list(title: &str, excerpts: &[Excerpt]) -> String {
    let mut content = format!(
        "# {}\n\nThis guide is extractive: the passages that match best, in that order, with no model's words.\n",
        one_line(title)
    );
    for (excerpt, number) in excerpts.iter().zip(1..) {
        let name = excerpt.title.as_ref().map(|title| format!(" ({})", one_line(title))).unwrap_or_default();
        content += &format!(
            "\n## [{number}] {}{name}\n\n{}\n",
            one_line(&excerpt.source()),
            fenced(&text::shorten(&excerpt.highlight.0, MAX_QUOTED_BYTES))
        );
    }
    content
}

#[derive(Deserialize)]
pub struct Step {
    #[serde(default)]
    pub title: String,
    pub text: String,
    /// Numbers of the excerpts that were supplied, from 1.
    #[serde(default)]
    pub citations: Vec<serde_json::Value>,
}

impl Step {
    /// Sources are checked and numbered afresh, so a mark that the model left in its prose would mislead.
    fn text_without_marks(&self) -> String {
        let unmarked = |prose: &str| {
            self.citations.iter().fold(prose.to_owned(), |prose, citation| prose.replace(&format!(" [{citation}]"), ""))
        };
        let parts = self.text.split('`').zip([false, true].into_iter().cycle());
        parts
            .map(|(part, is_code)| if is_code { part.to_owned() } else { unmarked(part) })
            .collect::<Vec<_>>()
            .join("`")
    }
}

/// The guide's Markdown, and the excerpts that it cites. A citation of anything else is dropped.
pub fn from_steps(title: &str, steps: &[Step], supplied: &[Excerpt]) -> (String, Vec<Excerpt>) {
    let (mut content, mut cited) = (format!("# {}\n", one_line(title)), Vec::<Excerpt>::new());
    for (step, number) in steps.iter().zip(1..) {
        let by_number = |citation: &serde_json::Value| {
            supplied.get(citation.to_string().trim_matches(['"', '[', ']']).parse::<usize>().ok()?.checked_sub(1)?)
        };
        let mut marks = Vec::new();
        for excerpt in step.citations.iter().filter_map(|citation| {
            by_number(citation).or_else(|| supplied.iter().find(|excerpt| *citation == excerpt.id.to_string()))
        }) {
            let position = cited.iter().position(|known| known.id == excerpt.id).unwrap_or_else(|| {
                cited.push(excerpt.clone());
                cited.len() - 1
            });
            marks.extend(
                Some(format!("[{}] {}", position + 1, one_line(&excerpt.source())))
                    .filter(|mark| !marks.contains(mark)),
            );
        }
        content += &format!("\n## {number}. {}\n\n{}\n", one_line(&step.title), step.text_without_marks().trim());
        content.extend((!marks.is_empty()).then(|| format!("\nSources: {}\n", marks.join("; "))));
    }
    (content, cited)
}
