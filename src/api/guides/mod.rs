//! Guides: the tool that writes one, and the routes.

mod record;
mod routes;
mod search;
mod write;

pub use record::GuideRecord;
pub use routes::{GetGuide, ListGuides, PostGuide};
pub use search::SearchGuides;
pub use write::WriteGuide;
