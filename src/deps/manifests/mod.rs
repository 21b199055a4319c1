//! Reads manifests and lockfiles.

use std::path::Path;

use super::{Dependency, Manager};

/// Manifests that are resolved together, such as a workspace and its lockfile.
pub struct Project {
    pub manager: Manager,
    /// Relative to the root. With `manager`, it identifies the project from one reading to the next.
    pub folder: String,
    /// Or what is wrong, with the file and line.
    pub dependencies: Result<Vec<Dependency>, String>,
}

pub struct Reading {
    pub projects: Vec<Project>,
    /// Every file that was read or looked for, relative to the root. While none of them changes,
    /// neither does the result.
    pub consulted: Vec<String>,
}

/// Whether a path is a manifest or a lockfile.
pub fn is_manifest(_path: &str) -> bool {
    false
}

/// `manifests` are relative to `root`. Lockfiles are read from disk even if they are not listed,
/// since they are often ignored or over the index's size limit.
pub fn read_all(_root: &Path, _manifests: &[&str]) -> Reading {
    Reading { projects: Vec::new(), consulted: Vec::new() }
}
