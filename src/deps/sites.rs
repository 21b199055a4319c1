//! Stores what a crawl brought, as pages of a package's site.

use super::Dependency;
use crate::clients::site::Crawl;
use crate::error::Result;
use crate::index::{Library, Side};
use crate::store::packages;

/// The ending makes a page read as Markdown.
const PAGE_SUFFIX: &str = "#.md";

pub fn page_path(url: &str) -> String {
    format!("{url}{PAGE_SUFFIX}")
}

pub fn page_url(path: &str) -> Option<&str> {
    path.strip_suffix(PAGE_SUFFIX)
}

/// Pages from earlier crawls stay, whatever became of this one.
pub fn store(library: &Library, dependency: &Dependency, url: Option<String>, crawl: Result<Crawl>) -> Result<()> {
    let id = dependency.id();
    let pages = crawl.as_ref().map_or(&[][..], |crawl| &crawl.pages);
    library.store.durable.write(|tx| {
        pages.iter().try_for_each(|page| Side::Site.put(tx, id, &page_path(&page.url), &page.markdown))?;
        packages::update(tx, dependency, |package| {
            package.documentation_url = package.documentation_url.take().or(url);
            let site = package.site.get_or_insert_default();
            site.is_due = false;
            site.done.extend(pages.iter().map(|page| page.url.clone()));
            site.done.sort_unstable();
            site.done.dedup();
            match &crawl {
                Ok(crawl) => (site.remaining, site.problem) = (crawl.remaining.clone(), crawl.problem.clone()),
                Err(error) => site.problem = Some(error.message.clone()),
            }
        })
    })?;
    if !pages.is_empty() {
        library.side_changed(Side::Site, id);
    }
    Ok(())
}

/// The version that an address names, as in `/en/4.0/` or `/v2/`, unless it may be `locked`.
pub fn other_version<'a>(url: &'a str, locked: &str) -> Option<&'a str> {
    let is_version = |part: &&str| {
        (part.contains('.') || part.starts_with('v'))
            && part.trim_start_matches('v').split('.').all(|number| number == "x" || number.parse::<u32>().is_ok())
    };
    let named = url.split('/').skip(3).find(is_version)?.trim_start_matches('v');
    let agrees = named
        .split('.')
        .zip(locked.trim_start_matches('v').split('.'))
        .all(|(named, locked)| named == "x" || named == locked);
    (!agrees).then_some(named)
}
