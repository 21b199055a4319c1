//! From a query and a set of files to ranked passages.

pub mod card;
pub mod keyword_index;
pub mod keywords;
pub mod matching;
pub mod nearness;
pub mod neighbours;
pub mod passages;
pub mod query;
pub mod rank;
pub mod reused;
pub mod selection;
pub mod snippet;
pub mod terms;
pub mod vectors;
