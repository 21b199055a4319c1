//! npm packages: `node_modules`, pnpm's store within it, and Yarn's zip files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Finder, Installed, Place, prefer_locked, read_text};
use crate::deps::{Dependency, Origin};

pub fn find(finder: &Finder, dependency: &Dependency) -> Option<Installed> {
    if let Origin::Path(folder) = &dependency.origin {
        return package_in(Path::new(folder), dependency);
    }
    let (name, projects) = (&dependency.name, finder.project_folders(dependency));
    let modules = || projects.iter().map(|folder| folder.join("node_modules"));
    let linked = modules().map(|modules| modules.join(dependency.alias.as_ref().unwrap_or(name)));
    let in_store = format!("{}@", name.replace('/', "+"));
    let stored =
        modules().flat_map(|modules| finder.entries(&modules.join(".pnpm"), |entry| entry.starts_with(&in_store)));
    // npm nests a second version under the package that needs it.
    let nested = modules().filter(|_| !dependency.is_direct).flat_map(|modules| finder.entries(&modules, |_| true));
    let folders = linked.chain(stored.chain(nested).map(|parent| parent.join("node_modules").join(name)));
    prefer_locked(dependency, folders.filter_map(|folder| package_in(&folder, dependency)))
        .or_else(|| zipped(finder, dependency, &projects))
}

fn package_in(folder: &Path, dependency: &Dependency) -> Option<Installed> {
    let manifest: Value = serde_json::from_str(&read_text(&folder.join("package.json"))?).ok()?;
    let is_it = manifest["name"] == dependency.name || dependency.origin != Origin::Registry;
    let url = manifest["documentation"].as_str().or(manifest["homepage"].as_str());
    is_it.then(|| {
        Some(Installed::at(Place::Folder(folder.canonicalize().ok()?), dependency, manifest["version"].as_str(), url))
    })?
}

fn zipped(finder: &Finder, dependency: &Dependency, projects: &[PathBuf]) -> Option<Installed> {
    let prefix = format!("{}-npm-{}-", dependency.name.replace('/', "-"), dependency.version.as_ref()?);
    let caches =
        projects.iter().map(|folder| folder.join(".yarn/cache")).chain([finder.home.user.join(".yarn/berry/cache")]);
    // What follows the version is a checksum, unless this is a prerelease of it.
    let is_it = |entry: &str| {
        entry
            .strip_prefix(&prefix)
            .is_some_and(|rest| rest.ends_with(".zip") && rest.bytes().take(10).all(|byte| byte.is_ascii_hexdigit()))
    };
    let archive = caches.flat_map(|cache| finder.entries(&cache, is_it)).next()?;
    Some(Installed::at(Place::Archive(archive, format!("node_modules/{}/", dependency.name)), dependency, None, None))
}
