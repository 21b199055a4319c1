//! The part of a site that belongs to one package's documentation.

use reqwest::Url;

const PAGE_ENDINGS: [&str; 8] = ["html", "htm", "xhtml", "md", "mdx", "txt", "rst", "php"];
const ASSET_ENDINGS: &str = "css js mjs map json xml rss atom png jpg jpeg gif svg webp ico pdf epub zip gz tgz bz2 xz \
    whl exe dmg woff woff2 ttf mp3 mp4 webm wasm inv";
/// What generators add beside the pages: copies of the source, and indexes.
const GENERATED: [&str; 7] =
    ["_sources", "_static", "_modules", "genindex", "genindex.html", "py-modindex.html", "search.html"];

/// A folder of one origin.
#[derive(Clone)]
pub struct Scope(Url);

impl Scope {
    /// `/guide/intro.html`, `/guide/` and `/guide` all give `/guide/`.
    pub fn around(url: &Url) -> Self {
        if url.path().ends_with('/') || PAGE_ENDINGS.contains(&ending(url).as_str()) {
            Self::parent_of(url)
        } else {
            Self::at(url, &format!("{}/", url.path()))
        }
    }

    /// The scope of a crawl from `page`. `/guide/intro` is a page of `/guide/` if it links to nothing beneath itself.
    pub fn of_start(page: &Url, links: &[Url]) -> Self {
        let (own, parent) = (Self::around(page), Self::parent_of(page));
        let has_children = links.iter().any(|link| link.path() != page.path() && own.contains(link));
        // On a host shared by many packages, the neighbours of `/name` or `/owner/name@1.0` are other packages.
        if has_children || parent.0.path() == "/" || page.path().contains('@') { own } else { parent }
    }

    /// The deepest folder that holds `first` and all of `others` on its origin.
    pub fn common(first: &Url, others: &[Url]) -> Self {
        let mut scope = Self::parent_of(first);
        for url in others.iter().filter(|url| url.origin() == first.origin()) {
            while !scope.contains(url)
                && let Some(up) = scope.0.join("..").ok().filter(|up| *up != scope.0)
            {
                scope = Self(up);
            }
        }
        scope
    }

    pub fn site(url: &Url) -> Self {
        Self::at(url, "/")
    }

    fn parent_of(url: &Url) -> Self {
        Self::at(url, url.path().trim_end_matches(|c| c != '/'))
    }

    fn at(url: &Url, folder: &str) -> Self {
        let mut url = url.clone();
        url.set_path(folder);
        url.set_query(None);
        Self(url)
    }

    pub fn contains(&self, url: &Url) -> bool {
        url.origin() == self.0.origin() && format!("{}/", url.path()).starts_with(self.0.path())
    }

    pub fn file(&self, name: &str) -> Url {
        Self::at(&self.0, &format!("{}{name}", self.0.path())).0
    }
}

/// Links with a query are searches, sort orders and calendars far more often than pages.
pub fn is_worth_following(url: &Url) -> bool {
    let ending = ending(url);
    url.query().is_none()
        && !ASSET_ENDINGS.split_whitespace().any(|asset| asset == ending)
        && !url.path().split('/').any(|part| GENERATED.contains(&part))
}

/// The same for every spelling of a folder's front page.
pub fn identity(url: &Url) -> String {
    url.as_str().trim_end_matches("/index.html").trim_end_matches('/').to_owned()
}

/// The file name's extension in lower case, or nothing.
pub fn ending(url: &Url) -> String {
    let name = url.path().rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).unwrap_or_default()
}
