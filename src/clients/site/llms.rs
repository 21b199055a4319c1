//! `llms.txt`: a site's own list of the pages that a model should read.

use reqwest::Url;

use super::scope;

pub const FILE: &str = "llms.txt";

/// The links of its lists, without those of the `Optional` section.
pub fn links(text: &str, base: &Url) -> Vec<Url> {
    let mut links = Vec::new();
    let mut is_optional = false;
    for line in text.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix("## ") {
            is_optional = section.trim().eq_ignore_ascii_case("optional");
        } else if !is_optional && line.starts_with(|c: char| "-*+[".contains(c) || c.is_ascii_digit()) {
            let target = line.split_once("](").and_then(|(_, rest)| rest.split([')', ' ', '#']).next());
            links.extend(target.and_then(|target| base.join(target.trim_matches(['<', '>'])).ok()));
        }
    }
    links
}

/// Where a page's Markdown twin would be, unless it is text already.
pub fn twin(page: &Url) -> Option<Url> {
    if matches!(scope::ending(page).as_str(), "md" | "mdx" | "txt") {
        return None;
    }
    let name = if page.path().ends_with('/') { "index.html" } else { "" };
    let mut twin = page.clone();
    twin.set_path(&format!("{}{name}.md", page.path()));
    Some(twin)
}
