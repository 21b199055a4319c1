//! A project's dependencies: which they are, where they are installed, and their documentation.

pub mod manifests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Npm,
    Pypi,
    Cargo,
    Go,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Registry,
    /// The address without credentials, with `#` and the commit if it is locked.
    Git(String),
    /// A folder, relative to the repository's root. It may lead outside.
    Path(String),
    /// An archive at an address without credentials.
    Url(String),
}

/// Stored as JSON: fields may be added, never renamed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Dependency {
    pub manager: Manager,
    /// The real name; for PyPI, normalised.
    pub name: String,
    /// What the project calls it, if that differs.
    pub alias: Option<String>,
    /// Only ever an exact version, from a lockfile or a pin.
    pub version: Option<String>,
    /// What the manifest asks for.
    pub range: Option<String>,
    pub is_direct: bool,
    pub origin: Origin,
    /// The folder of the manifest that declares it, or else of the lockfile that lists it.
    pub member: String,
}
