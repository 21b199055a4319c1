//! Fetches documentation sites.

use crate::config;
use crate::error::{Error, Result};

pub struct Page {
    /// Without a fragment.
    pub url: String,
    pub markdown: String,
}

/// Where an earlier, partial crawl left off.
#[derive(Default)]
pub struct Resume {
    pub remaining: Vec<String>,
    /// Pages that need not be fetched again.
    pub done: Vec<String>,
}

pub struct Crawl {
    pub pages: Vec<Page>,
    /// Pages that failed or that a limit left out. Empty if the crawl is complete.
    pub remaining: Vec<String>,
    /// Why it is partial.
    pub problem: Option<String>,
}

/// Checks what can be known without the network: the form of the address, and literal private hosts.
pub fn check_address(_url: &str, _config: &config::Docs) -> Result<()> {
    Err(Error::internal("unwritten"))
}

/// With nothing `remaining` in `resume`, it starts afresh. An error means that no page was fetched.
pub async fn crawl(_start: &str, _resume: Resume, _config: &config::Docs) -> Result<Crawl> {
    Err(Error::internal("unwritten"))
}

pub async fn fetch_page(_url: &str, _config: &config::Docs) -> Result<Page> {
    Err(Error::internal("unwritten"))
}
