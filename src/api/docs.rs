//! `search_docs`: the documentation of a project's dependencies, at the versions that it locks.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::page::{self, List};
use super::repos::{READING_PATIENCE, Repo};
use super::retrieval::{Corpus, Passage, Retrieved};
use super::shelves::{Asked, Shelf, Shelves};
use super::{Api, Effect, Operation};
use crate::deps::{reference, sites};
use crate::error::Result;
use crate::names::Intent;
use crate::search::passages;
use crate::search::query::{Query, check_size};
use crate::text::{self, one_line};

const DEFAULT_LIMIT: usize = 5;
const MAX_LIMIT: usize = 100;
const TEXT_BYTES: usize = 1_000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Args)]
#[serde(deny_unknown_fields)]
pub struct SearchDocs {
    #[arg(help = "A question or an API name")]
    pub query: String,
    /// Only this package; name@version picks one
    #[arg(long)]
    pub package: Option<String>,
    #[arg(long, help = "Identifier or path (default: this project)")]
    pub repo: Option<String>,
    #[arg(long, short = 'n', help = "Default 5")]
    pub limit: Option<NonZeroU32>,
    #[arg(long, help = "Continue an earlier search")]
    pub cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DocResults {
    results: Vec<DocHit>,
    /// False while some documentation is still being read
    complete: bool,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct DocHit {
    pub package: String,
    pub version: String,
    /// Given when `version` is not the locked one
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locked_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// A path within the package with its line, or an address
    pub source: String,
    pub title: String,
    pub text: String,
    pub score: f64,
}

/// Ranked passages of documentation, and where each is from.
pub(super) struct Found {
    pub shelves: Shelves,
    pub retrieved: Retrieved,
}

impl Api {
    pub(super) async fn find_docs(
        &self,
        repo: Option<Repo>,
        asked: Asked,
        count: usize,
        patience: Duration,
    ) -> Result<Found> {
        check_size("query", &asked.query)?;
        let shelves = self.shelves(repo, asked, patience).await?;
        let query = Arc::new(Query::parse(&shelves.query)?);
        let (shelves, corpus) = self
            .blocking(move |api| {
                let mut corpus = Corpus::default();
                for (origin, shelf) in shelves.list.iter().enumerate() {
                    corpus.add(origin, &*api.library().coverage(&shelf.collection)?, |file| shelf.holds(file));
                }
                Ok((shelves, corpus))
            })
            .await?;
        Ok(Found { retrieved: self.retrieve(corpus, query, count, passages::rank).await?, shelves })
    }
}

impl Found {
    pub fn hits(&self, api: &Api, text_bytes: usize) -> impl Iterator<Item = Result<(Passage, DocHit)>> {
        self.retrieved.best.iter().filter_map(move |ranked| {
            let passage = self.retrieved.passage(api.library(), ranked).transpose()?;
            Some(passage.map(|passage| {
                let hit = self.hit(&self.shelves.list[passage.origin], &passage, text_bytes, ranked.score);
                (passage, hit)
            }))
        })
    }

    fn hit(&self, shelf: &Shelf, passage: &Passage, text_bytes: usize, score: f32) -> DocHit {
        let (path, whole) = (passage.file.path.as_str(), passage.chunk.text(&passage.body.text).trim());
        let snippet = (whole.len() > text_bytes).then(|| self.retrieved.snippet(passage, text_bytes));
        let line = snippet.as_ref().map_or(passage.chunk.first_line, |snippet| snippet.first_line);
        let outline = &passage.body.analysis.outline;
        let heading = outline
            .innermost_at(line)
            .or_else(|| outline.named_in(passage.chunk.lines()).next())
            .map_or("", |heading| heading.name.as_str());
        let entry = heading.strip_suffix(')').and_then(|heading| heading.rsplit_once(" (line "));
        let (source, title) = match (
            sites::page_url(path),
            entry,
            path.strip_suffix(reference::API_SUFFIX).filter(|source| source.contains('.') && shelf.is_installed()),
        ) {
            (Some(url), ..) => (url.to_owned(), heading),
            (_, Some((name, line)), Some(source)) => (format!("{source}:{line}"), name),
            (_, None, Some(source)) => (source.to_owned(), heading),
            _ => (format!("{path}:{line}"), heading),
        };
        let text = snippet.map_or_else(
            || whole.to_owned(),
            |snippet| balance_fences(&passage.body.text, snippet.first_line, snippet.text),
        );
        // The title says what an entry's heading does.
        let text = text
            .split_once('\n')
            .filter(|(first, _)| entry.is_some() && first.ends_with(heading))
            .map_or(text.as_str(), |(_, rest)| rest.trim_start())
            .to_owned();
        let (version, locked_version, note) = shelf.versions(&source);
        let title = if title.is_empty() { crate::code::language::file_name(path) } else { title }.to_owned();
        DocHit {
            package: shelf.package.clone(),
            version,
            locked_version,
            note,
            title,
            source,
            text,
            score: text::rounded(score),
        }
    }
}

/// Opens and closes a code block that an excerpt starts or ends inside.
fn balance_fences(page: &str, first_line: u32, excerpt: String) -> String {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    let starts_inside = page.lines().take(first_line as usize - 1).filter(is_fence).count() % 2 == 1;
    let ends_inside = starts_inside != (excerpt.lines().filter(is_fence).count() % 2 == 1);
    format!("{}{excerpt}{}", if starts_inside { "```\n" } else { "" }, if ends_inside { "\n```" } else { "" })
}

impl SearchDocs {
    async fn search(self, api: &Api, repo: Option<Repo>) -> Result<DocResults> {
        let offset = page::offset(self.cursor.as_deref())?;
        let limit = self.limit.map_or(DEFAULT_LIMIT, |limit| limit.get() as usize).min(MAX_LIMIT);
        let found = api
            .find_docs(repo, Asked { query: self.query, package: self.package }, offset + limit, READING_PATIENCE)
            .await?;
        api.blocking(move |api| {
            let room = if self.limit.is_some() { usize::MAX } else { page::DEFAULT_LIST_BYTES };
            let results = page::fit(found.hits(api, TEXT_BYTES).skip(offset).map(|hit| Ok(hit?.1)), room)?;
            let Found { shelves, retrieved } = found;
            let nothing = (retrieved.total == 0)
                .then(|| if shelves.is_complete { "Nothing matches." } else { "Nothing matches so far." }.to_owned());
            let notes: Vec<String> = nothing.into_iter().chain(shelves.notes).chain(retrieved.vector_failure).collect();
            Ok(DocResults {
                next_cursor: page::next_cursor(offset + results.len(), retrieved.total),
                results,
                complete: shelves.is_complete,
                total: retrieved.total,
                resolved_from: shelves.resolved_from,
                note: (!notes.is_empty()).then(|| text::shorten(&notes.join(" "), 1_200).into_owned()),
            })
        })
        .await
    }
}

impl Operation for SearchDocs {
    const NAME: &'static str = "search_docs";
    const ABOUT: &'static str =
        "Search the docs and public API of the project's dependencies, at the locked versions, and its own docs.";
    const EFFECT: Effect = Effect::Reads;
    type Reply = DocResults;

    async fn run(self, api: Api) -> Result<DocResults> {
        let repo = api.repo(self.repo.clone(), Intent::Read).await?;
        self.search(&api, Some(repo)).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchDependencyDocs {
    q: String,
    package: Option<String>,
    /// Without it, the packages of every repository
    repo: Option<String>,
    limit: Option<NonZeroU32>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DocList {
    #[serde(flatten)]
    list: List<DocHit>,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Operation for SearchDependencyDocs {
    const NAME: &'static str = "search_dependency_docs";
    const ABOUT: &'static str = "Search documentation, as search_docs does.";
    const EFFECT: Effect = Effect::Reads;
    type Reply = DocList;

    async fn run(self, api: Api) -> Result<DocList> {
        let repo = api.optional_repo(self.repo).await?;
        let found =
            SearchDocs { query: self.q, package: self.package, repo: None, limit: self.limit, cursor: self.cursor }
                .search(&api, repo)
                .await?;
        let list = List { items: found.results, next_cursor: found.next_cursor, total: found.total };
        Ok(DocList { list, complete: found.complete, resolved_from: found.resolved_from, note: found.note })
    }
}

impl DocHit {
    pub fn heading(&self) -> String {
        let note = self.note.as_ref().map(|note| format!(" [{note}]")).unwrap_or_default();
        one_line(&format!("{} {}: {} ({}){note}", self.package, self.version, self.title, self.source))
    }
}

impl fmt::Display for DocResults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hits = self.results.iter().map(|hit| format!("{}\n{}\n", hit.heading(), hit.text));
        let renamed = self.resolved_from.iter().map(|asked| format!("Resolved from '{asked}'."));
        let more =
            self.next_cursor.iter().map(|cursor| format!("{} matches; cursor {cursor} gives the next.", self.total));
        f.write_str(hits.chain(renamed).chain(self.note.clone()).chain(more).collect::<Vec<_>>().join("\n").trim_end())
    }
}
