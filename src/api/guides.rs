//! Guides: `write_guide`, their routes, and whether what they cite still holds.

use std::fmt;
use std::num::NonZeroU32;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::excerpts::{excerpt, interleave};
use super::page::{self, List};
use super::repos::{READING_PATIENCE, Repo};
use super::{Api, Effect, Operation};
use crate::actors::synthesizer::{self, Writing, store_guide};
use crate::error::{Error, Result};
use crate::names::{self, Intent, Named};
use crate::plans::guide::{Excerpt, Guide, GuideKind, SourceKind};
use crate::plans::label;
use crate::search::query::check_size;
use crate::store::{self, contents, guides};
use crate::text::{self, one_line};

const MAX_CITATIONS: usize = 100;
/// In a tool's reply; the routes give all of it.
const MAX_CONTENT_BYTES: usize = 4_800;

#[derive(Serialize, JsonSchema)]
pub struct GuideRecord {
    id: Uuid,
    task_id: Option<Uuid>,
    title: String,
    kind: GuideKind,
    content: String,
    /// `wellread guide --show ID` gives the rest
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    content_is_cut: bool,
    /// Something that it cites has changed
    stale: bool,
    citations: Vec<Citation>,
    source_chunk_ids: Vec<Uuid>,
    created_at: String,
}

#[derive(Serialize, JsonSchema)]
struct Citation {
    chunk_id: Uuid,
    source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    stale: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl GuideRecord {
    pub(super) fn cut_to(mut self, max_bytes: usize) -> Self {
        self.content_is_cut = self.content.len() > max_bytes;
        self.content.truncate(self.content.floor_char_boundary(max_bytes));
        self
    }
}

impl Api {
    /// Call after catching up with its repository.
    pub(super) fn guide_record(&self, guide: Guide) -> Result<GuideRecord> {
        let repo = self.repo_by_id(guide.repository_id)?;
        let citations = guide
            .citations
            .into_iter()
            .map(|cited| self.check_citation(repo.as_ref(), cited))
            .collect::<Result<Vec<_>>>()?;
        Ok(GuideRecord {
            id: guide.id,
            task_id: guide.task_id,
            title: guide.title,
            kind: guide.kind,
            content: guide.content,
            content_is_cut: false,
            stale: citations.iter().any(|citation| citation.stale),
            source_chunk_ids: citations.iter().map(|citation| citation.chunk_id).collect(),
            citations,
            created_at: store::rfc3339(guide.created_at),
        })
    }

    /// Lines that have only moved are still good, and are given where they are now.
    fn check_citation(&self, repo: Option<&Repo>, mut cited: Excerpt) -> Result<Citation> {
        let (library, mut reason) = (self.library(), None);
        match (repo, cited.kind, &cited.package) {
            (Some(repo), SourceKind::File | SourceKind::Summary, _) => match repo
                .collection
                .reading(&library.store)?
                .files
                .get(&cited.path)
                .and_then(|file| file.content.clone().ok())
            {
                None => reason = Some("the file is gone".to_owned()),
                Some(content) if cited.kind == SourceKind::Summary || hex::encode(content.hash) == cited.hash => {}
                Some(content) => {
                    let text = library.store.cache.read(|tx| contents::body(tx, content.id))?.unwrap_or_default().text;
                    let ends_its_line = |start: &usize| {
                        text[start + cited.text.len()..].lines().next().is_none_or(|rest| rest.trim().is_empty())
                    };
                    match text
                        .match_indices(&cited.text)
                        .map(|(start, _)| start)
                        .find(ends_its_line)
                        .map(|start| text[..start].matches('\n').count() as u32 + 1)
                    {
                        Some(line) => {
                            (cited.start_line, cited.end_line) = (line, line + cited.end_line - cited.start_line)
                        }
                        None => reason = Some("these lines have changed".to_owned()),
                    }
                }
            },
            (Some(repo), _, Some((name, version))) => {
                let catalogue = self.core.catalogues.current(library, &repo.version, &repo.collection)?;
                let locked: Vec<&str> = catalogue
                    .distinct()
                    .filter(|dependency| dependency.name == *name)
                    .filter_map(|dependency| dependency.version.as_deref())
                    .collect();
                // The cited version may be followed by a note that names the one locked at the time.
                let named = || version.split([' ', '(', ')', ',', ';']).map(|word| word.trim_end_matches('.'));
                reason = locked
                    .first()
                    .filter(|_| !named().any(|named| locked.contains(&named)))
                    .map(|locked| format!("{locked} is locked now"));
            }
            (None, SourceKind::File, _) => {
                reason = Some("the repository is not indexed, so this cannot be checked".to_owned())
            }
            _ => {}
        }
        Ok(Citation {
            chunk_id: cited.id,
            source: cited.source(),
            path: (cited.kind == SourceKind::File).then_some(cited.path),
            stale: reason.is_some(),
            reason,
        })
    }

    pub(super) async fn current_guide(&self, id: Uuid) -> Result<GuideRecord> {
        let guide = self
            .core
            .read(move |tx| guides::get(tx, id))
            .await?
            .ok_or_else(|| Error::not_found("The guide has been deleted."))?;
        self.catch_up_with(guide.repository_id).await?;
        self.blocking(|api| api.guide_record(guide)).await
    }

    pub(super) async fn catch_up_with(&self, repository: Option<Uuid>) -> Result<Option<Repo>> {
        let repo = self.blocking(move |api| api.repo_by_id(repository)).await?;
        self.catch_up(repo.as_slice(), READING_PATIENCE).await;
        Ok(repo)
    }

    /// The chunks at each `path:line` that a caller's own guide names.
    fn named_in(&self, repo: &Repo, content: &str) -> Result<Vec<Excerpt>> {
        let (store, mut cited) = (&self.library().store, Vec::new());
        let files = repo.collection.reading(store)?.files;
        let places = content.split(|c: char| c.is_whitespace() || "`()[],;\"'".contains(c)).filter_map(|word| {
            let (path, lines) = word.split_once(':')?;
            Some((files.get(path)?, lines.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()?))
        });
        for (file, line) in places.take(MAX_CITATIONS) {
            let body = file
                .content
                .as_ref()
                .ok()
                .map(|content| store.cache.read(|tx| contents::body(tx, content.id)))
                .transpose()?
                .flatten()
                .unwrap_or_default();
            cited.extend(
                body.analysis
                    .chunks
                    .iter()
                    .find(|chunk| chunk.lines().contains(&line))
                    .map(|chunk| excerpt(SourceKind::File, file, &body, chunk)),
            );
        }
        Ok(cited)
    }

    async fn store_supplied(
        &self,
        repository: Option<Uuid>,
        task: Option<Uuid>,
        title: String,
        content: String,
        chunk_ids: Vec<Uuid>,
    ) -> Result<GuideRecord> {
        if content.trim().is_empty() || chunk_ids.len() > MAX_CITATIONS {
            return Err(Error::invalid(format!(
                "A guide needs some `content`, and may cite {MAX_CITATIONS} chunks at most."
            )));
        }
        let own = self.catch_up_with(repository).await?;
        let repos = self.repos_in(own.clone()).await?;
        self.blocking(move |api| {
            let (by_id, holder) =
                if chunk_ids.is_empty() { Default::default() } else { api.excerpts_by_id(&repos, &chunk_ids)? };
            let named = own.map(|repo| api.named_in(&repo, &content)).transpose()?.unwrap_or_default();
            let citations = interleave(vec![[by_id, named].concat()], MAX_CITATIONS);
            let guide = Guide {
                id: Uuid::new_v4(),
                repository_id: repository.or(holder),
                task_id: task,
                title,
                kind: GuideKind::Supplied,
                created_at: store::now(),
                content,
                citations,
            };
            store_guide(api.library(), &guide, |_| Ok(()))?;
            api.guide_record(guide)
        })
        .await
    }

    fn visible_guides(&self, repository: Option<Uuid>) -> Result<Vec<Guide>> {
        self.library().store.durable.read(|tx| {
            Ok(guides::list(tx, repository)?
                .into_iter()
                .filter(|guide| self.may_see_repository(tx, guide.repository_id))
                .collect())
        })
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema, Args)]
#[serde(deny_unknown_fields)]
pub struct WriteGuide {
    #[arg(long, help = "A task's id, key or title")]
    pub task: Option<String>,
    /// Instead of a task
    #[arg(long)]
    pub topic: Option<String>,
    /// Your own Markdown; path:line in it becomes a citation
    #[arg(long, allow_hyphen_values = true)]
    pub content: Option<String>,
    #[arg(long, help = "Identifier or path (default: this project)")]
    pub repo: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Written {
    guide: GuideRecord,
}

impl Operation for WriteGuide {
    const NAME: &'static str = "write_guide";
    const ABOUT: &'static str =
        "Research a task or topic in the code and docs and store a cited guide, or store yours.";
    const EFFECT: Effect = Effect::Changes;
    const JOINS_AT_ONCE: bool = true;
    type Reply = Written;

    async fn run(self, api: Api) -> Result<Written> {
        let (repository, task, subject) = match (self.task, self.topic) {
            (Some(task), topic) => {
                let found = api.task_named(task, None, self.repo, Intent::Change).await?;
                (found.plan.repository_id, Some(found.task().id), topic.unwrap_or_else(|| found.task().title.clone()))
            }
            (None, Some(topic)) => {
                (Some(api.repo(self.repo, Intent::Change).await?.version.repository_id), None, topic)
            }
            (None, None) => return Err(Error::invalid("Give a `task` or a `topic`.")),
        };
        check_size("topic", &subject)?;
        let guide = match self.content {
            Some(content) => {
                api.store_supplied(repository, task, text::shorten(&subject, 200).into_owned(), content, Vec::new())
                    .await?
            }
            None => {
                api.current_guide(api.run_job::<Writing>(task, synthesizer::Input { repository, task, subject }).await?)
                    .await?
            }
        };
        Ok(Written { guide: guide.cut_to(MAX_CONTENT_BYTES) })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PostGuide {
    task_id: Option<String>,
    repo: Option<String>,
    title: Option<String>,
    /// Without it, the guide is written for you
    content: Option<String>,
    #[serde(default)]
    source_chunk_ids: Vec<Uuid>,
}

impl Operation for PostGuide {
    const NAME: &'static str = "post_guide";
    const ABOUT: &'static str = "Store a guide, linked to its task and its source chunks.";
    const EFFECT: Effect = Effect::Changes;
    const JOINS_AT_ONCE: bool = true;
    type Reply = GuideRecord;

    async fn run(self, api: Api) -> Result<GuideRecord> {
        let (repository, task, title) = match self.task_id {
            Some(task) => {
                let found = api.task_named(task, None, self.repo.or(Some("*".to_owned())), Intent::Change).await?;
                (
                    found.plan.repository_id,
                    Some(found.task().id),
                    self.title.unwrap_or_else(|| found.task().title.clone()),
                )
            }
            None => (
                api.optional_repo(self.repo).await?.map(|repo| repo.version.repository_id),
                None,
                self.title.unwrap_or_default(),
            ),
        };
        let title = label("title", &title)?;
        match self.content {
            Some(content) => api.store_supplied(repository, task, title, content, self.source_chunk_ids).await,
            None => {
                api.current_guide(
                    api.run_job::<Writing>(task, synthesizer::Input { repository, task, subject: title }).await?,
                )
                .await
            }
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListGuides {
    task_id: Option<String>,
    repo: Option<String>,
    limit: Option<NonZeroU32>,
    cursor: Option<String>,
}

impl Operation for ListGuides {
    const NAME: &'static str = "list_guides";
    const ABOUT: &'static str = "Guides, newest first.";
    const EFFECT: Effect = Effect::Reads;
    type Reply = List<GuideRecord>;

    async fn run(self, api: Api) -> Result<Self::Reply> {
        let task = match self.task_id {
            Some(task) => Some(
                api.task_named(task, None, self.repo.clone().or(Some("*".to_owned())), Intent::Read).await?.task().id,
            ),
            None => None,
        };
        let repo = api.optional_repo(self.repo).await?;
        api.settle(&api.repos_in(repo.clone()).await?).await;
        api.blocking(move |api| {
            let mut all = api.visible_guides(repo.map(|repo| repo.version.repository_id))?;
            all.retain(|guide| task.is_none() || guide.task_id == task);
            List::of(all, self.limit, self.cursor.as_deref(), |guide| api.guide_record(guide))
        })
        .await
    }
}

impl Named for Guide {
    fn name(&self) -> &str {
        &self.title
    }

    fn id(&self) -> serde_json::Value {
        self.id.to_string().into()
    }

    fn usage(&self) -> (i64, u64) {
        (self.created_at, 0)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetGuide {
    /// An id or a title
    pub id: String,
}

impl Operation for GetGuide {
    const NAME: &'static str = "get_guide";
    const ABOUT: &'static str = "One guide, whole.";
    const EFFECT: Effect = Effect::Reads;
    type Reply = GuideRecord;

    async fn run(self, api: Api) -> Result<GuideRecord> {
        let found = api
            .blocking(move |api| names::resolve("guide", &self.id, &api.visible_guides(None)?, Intent::Read))
            .await?;
        api.current_guide(found.item.id).await
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ItemType {
    Chunk,
    Guide,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchGuides {
    q: String,
    /// `chunk`: documents, code and summaries. Without it, both
    r#type: Option<ItemType>,
    repo: Option<String>,
    limit: Option<NonZeroU32>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Item {
    /// A chunk's, to cite; or the guide's
    id: Uuid,
    r#type: ItemType,
    text: String,
    source: String,
    score: f64,
}

impl Operation for SearchGuides {
    const NAME: &'static str = "search_guides";
    const ABOUT: &'static str = "Search for chunks to cite, or for stored guides.";
    const EFFECT: Effect = Effect::Reads;
    type Reply = List<Item>;

    async fn run(self, api: Api) -> Result<List<Item>> {
        let limit = self.limit.or(NonZeroU32::new(10));
        // One more than the page, to know whether there is another.
        let count = page::offset(self.cursor.as_deref())? + page::list_length(limit) + 1;
        let repo = api.optional_repo(self.repo).await?;
        let (repos, mut lists) = (api.repos_in(repo.clone()).await?, Vec::new());
        if self.r#type != Some(ItemType::Chunk) {
            let mut seen = std::collections::HashSet::new();
            lists.push(
                api.guide_excerpts(&repos, &self.q, 4 * count, READING_PATIENCE)
                    .await?
                    .into_iter()
                    .filter(|found| seen.insert(found.path.clone()))
                    .collect(),
            );
        }
        if self.r#type != Some(ItemType::Guide) {
            lists.push(api.code_excerpts(&repos, &self.q, count, READING_PATIENCE).await?);
            lists.push(api.doc_excerpts(repo, &self.q, count, READING_PATIENCE).await?);
        }
        // The lists have no common scale, so an item scores by its place.
        let ranked: Vec<(Excerpt, u32)> = interleave(lists, count).into_iter().zip(0..).collect();
        List::of(ranked, limit, self.cursor.as_deref(), |(found, place)| {
            let guide = Uuid::try_parse(&found.path).ok().filter(|_| found.kind == SourceKind::Guide);
            let (id, r#type) = guide.map_or((found.id, ItemType::Chunk), |guide| (guide, ItemType::Guide));
            let source = guide.map_or_else(|| found.source(), |guide| format!("guide {guide}"));
            Ok(Item { id, r#type, source, text: found.text, score: text::rounded(10.0 / (10 + place) as f32) })
        })
    }
}

impl fmt::Display for GuideRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Guide '{}' ({}, id {})",
            one_line(&self.title),
            format!("{:?}", self.kind).to_lowercase(),
            self.id
        )?;
        for (citation, number) in self.citations.iter().zip(1..) {
            match &citation.reason {
                Some(reason) => writeln!(f, "Stale: [{number}] {}: {reason}.", one_line(&citation.source))?,
                None if !self.content.contains(&citation.source) => {
                    writeln!(f, "Cites [{number}] {}", one_line(&citation.source))?
                }
                None => {}
            }
        }
        write!(f, "\n{}", self.content.trim_end())?;
        if self.content_is_cut {
            write!(f, "…\n`wellread guide --show {}` gives all of it.", self.id)
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.guide.fmt(f)
    }
}
