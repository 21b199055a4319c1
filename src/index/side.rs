//! Texts that are searched like files but live only in the durable store.

use std::sync::Arc;

use uuid::Uuid;

use super::Library;
use super::collection::{Collection, Source};
use crate::error::Result;
use crate::store::supplied::Summary;
use crate::store::{self, Tx, stored, supplied};

#[derive(Debug, Clone, Copy)]
pub enum Side {
    /// Each under the path of the file that it is about.
    Summaries,
}

impl Side {
    /// The nil repository stands for what belongs to none.
    pub fn id(self, repository: Uuid) -> Uuid {
        let name = match self {
            Self::Summaries => "summaries",
        };
        // No path starts with a slash, so this is no file's id.
        Uuid::new_v5(&repository, format!("/{name}").as_bytes())
    }

    /// Stores a summary. Those of a file's latest summarised state are the ones that are searched.
    pub fn add_summary(tx: &Tx, repository: Uuid, path: &str, summary: &Summary) -> Result<()> {
        supplied::add_summary(tx, repository, path, summary)?;
        let current = supplied::summaries(tx, repository, path)?.into_iter().filter(|other| other.hash == summary.hash);
        Self::Summaries.put(
            tx,
            repository,
            path,
            &current.take(5).map(|summary| summary.text).collect::<Vec<_>>().join("\n\n"),
        )
    }

    /// Call [`Library::side_changed`] after the commit.
    pub fn put(self, tx: &Tx, repository: Uuid, path: &str, text: &str) -> Result<()> {
        supplied::add_side_collection(tx, self.id(repository), Some(repository).filter(|id| !id.is_nil()))?;
        stored::put(tx, self.id(repository), path, &crate::code::hash(text.as_bytes()), || Ok(store::compress(text)))
    }
}

impl Library {
    /// `None` while it holds nothing.
    pub fn side(&self, side: Side, repository: Uuid) -> Option<Arc<Collection>> {
        self.get(side.id(repository))
    }

    /// The next search reads it again.
    pub fn side_changed(&self, side: Side, repository: Uuid) {
        self.side(side, repository).unwrap_or_else(|| self.open_stored(side.id(repository))).mark_everything();
    }

    pub fn open_sides(&self) -> Result<()> {
        self.store.durable.read(supplied::side_collections)?.into_iter().for_each(|id| drop(self.open_stored(id)));
        Ok(())
    }

    fn open_stored(&self, id: Uuid) -> Arc<Collection> {
        self.open(Source {
            id,
            folder: None,
            stored_under: id,
            exclude: Vec::new(),
            encoding: None,
            chunk_size: 1000,
            batch_size: 50,
            auto_process: false,
        })
    }
}
