//! Ranks the passages of any set of files. Every kind of search goes through here.

use std::sync::Arc;
use std::time::Duration;

use super::Api;
use crate::actors::Child;
use crate::actors::indexer::{self, Indexer};
use crate::code::chunk::Chunk;
use crate::code::file::File;
use crate::error::Result;
use crate::index::{Coverage, Library};
use crate::search::matching;
use crate::search::query::Query;
use crate::search::rank::{Ranked, Ranker};
use crate::search::snippet::{self, Snippet};
use crate::search::vectors::{FileVectors, Similarities};
use crate::store::contents::{self, Body};

/// Enough to load the local model after a restart.
const QUERY_EMBEDDING_PATIENCE: Duration = Duration::from_secs(3);

/// The files to search, from one or more collections.
#[derive(Default)]
pub struct Corpus {
    files: Vec<Arc<File>>,
    vectors: Vec<Option<FileVectors>>,
    /// The caller's number for the collection that each file is from.
    origins: Vec<usize>,
}

impl Corpus {
    pub fn add(&mut self, origin: usize, coverage: &Coverage, is_wanted: impl Fn(&File) -> bool) {
        for (file, vectors) in coverage
            .files
            .all()
            .iter()
            .zip(&coverage.vectors)
            .filter(|(file, _)| file.content.is_ok() && is_wanted(file))
        {
            self.files.push(Arc::clone(file));
            self.vectors.push(vectors.clone());
            self.origins.push(origin);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    fn has_vectors(&self) -> bool {
        self.vectors.iter().flatten().any(|vectors| !vectors.is_empty())
    }
}

pub struct Retrieved {
    corpus: Corpus,
    query: Arc<Query>,
    term_weights: Vec<f32>,
    pub best: Vec<Ranked>,
    pub total: usize,
    /// Why the vectors that there are could not be used.
    pub vector_failure: Option<String>,
}

pub struct Passage {
    pub origin: usize,
    pub file: Arc<File>,
    pub body: Body,
    pub chunk: Chunk,
}

impl Api {
    /// Ranks the best `count` passages. The query is embedded while its words are matched.
    pub(super) async fn retrieve(
        &self,
        corpus: Corpus,
        query: Arc<Query>,
        count: usize,
        rank: Ranker,
    ) -> Result<Retrieved> {
        let embedding = corpus.has_vectors().then(|| {
            let (library, query) = (Arc::clone(&self.core.library), Arc::clone(&query));
            tokio::spawn(async move { Some(library.embedder.as_ref()?.embed_query(&query.text).await) })
        });
        let runtime = tokio::runtime::Handle::current();
        self.blocking(move |api| {
            let mut retrieved =
                Retrieved { corpus, query, term_weights: Vec::new(), best: Vec::new(), total: 0, vector_failure: None };
            let (corpus, query) = (&retrieved.corpus, &retrieved.query);
            let Some(keywords) = api.library().keywords() else { return Ok(retrieved) };
            let matches = matching::measure(&keywords, &corpus.files, query)?;
            let mut similar = Similarities::default();
            match embedding
                .map(|task| runtime.block_on(async { tokio::time::timeout(QUERY_EMBEDDING_PATIENCE, task).await }))
            {
                None => {}
                Some(Ok(Ok(Some(Ok(vector))))) => similar = Similarities::scan(&vector, &corpus.vectors),
                Some(Ok(Ok(Some(Err(failure))))) => retrieved.vector_failure = Some(failure.message),
                Some(_) => retrieved.vector_failure = Some("The embedding model did not answer in time.".to_owned()),
            }
            let ranking = rank(&corpus.files, &matches, &similar, query, count);
            Ok(Retrieved { term_weights: matches.term_weights, best: ranking.best, total: ranking.total, ..retrieved })
        })
        .await
    }
}

impl Retrieved {
    /// `None` if the content has been collected since the search began.
    pub fn passage(&self, library: &Library, ranked: &Ranked) -> Result<Option<Passage>> {
        let file = &self.corpus.files[ranked.file];
        let Ok(content) = &file.content else { return Ok(None) };
        // Looking is what makes the indexer notice a damaged cache.
        let body = library
            .store
            .cache
            .read(|tx| contents::body(tx, content.id))
            .inspect_err(|_| Indexer::tell(indexer::Message::Look))?;
        let chunk = body.as_ref().and_then(|body| body.analysis.chunks.get(ranked.chunk).copied());
        Ok(body.zip(chunk).map(|(body, chunk)| Passage {
            origin: self.corpus.origins[ranked.file],
            file: Arc::clone(file),
            body,
            chunk,
        }))
    }

    pub fn snippet(&self, passage: &Passage, max_bytes: usize) -> Snippet {
        snippet::choose(&passage.body, &passage.chunk, &self.query, &self.term_weights, max_bytes)
    }
}
