//! Which folder is a repository's root.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::home::Home;

/// A path that was given explicitly is the root itself.
pub fn explicit(path: &Path, home: &Home) -> Result<PathBuf> {
    let shown = crate::text::shorten(&path.to_string_lossy(), 300).into_owned();
    let root = path
        .canonicalize()
        .map_err(|error| Error::invalid(format!("Cannot open the folder {shown}: {error}. Check the path.")))?;
    if !root.is_dir() {
        return Err(Error::invalid(format!("{shown} is a file. Give the folder that holds the repository.")));
    }
    if root.to_str().is_none() {
        return Err(Error::invalid(format!("The path {shown} is not UTF-8. Rename the folder.")));
    }
    let holds_home = home.user.starts_with(&root) && !root.join(".git").exists();
    let is_ours = root == home.config || root.starts_with(&home.data) || root.starts_with(&home.cache);
    if root == home.user || root.parent().is_none() || holds_home || is_ours {
        return Err(Error::invalid(format!(
            "{shown} cannot be a repository: home, / and wellread's own folders are never indexed. \
             Start in a project's folder, or name one with `repo`."
        )));
    }
    Ok(root)
}

/// A client's own folder stands for the nearest checkout around it.
pub fn around(folder: &Path, home: &Home) -> Result<PathBuf> {
    let folder = crate::home::resolve(folder);
    let mut below_home =
        folder.ancestors().take_while(|ancestor| *ancestor != home.user && ancestor.parent().is_some());
    explicit(below_home.find(|ancestor| ancestor.join(".git").exists()).unwrap_or(&folder), home)
}

/// Git's folder for this checkout: `.git`, or where a `.git` file points.
pub fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if !dot_git.is_file() {
        return dot_git.is_dir().then_some(dot_git);
    }
    let pointer = std::fs::read_to_string(dot_git).ok()?;
    Some(checkout.join(pointer.strip_prefix("gitdir:")?.trim()))
}

/// The git folder that a checkout shares with its worktrees.
pub fn shared_git_folder(checkout: &Path) -> Option<PathBuf> {
    let own = git_folder(checkout)?;
    let shared = if is_worktree_folder(&own) { own.parent()?.parent()? } else { &own };
    shared.canonicalize().ok()
}

pub fn is_linked_worktree(checkout: &Path) -> bool {
    checkout.join(".git").is_file() && git_folder(checkout).is_some_and(|folder| is_worktree_folder(&folder))
}

fn is_worktree_folder(git_folder: &Path) -> bool {
    git_folder.parent().is_some_and(|parent| parent.ends_with("worktrees")) && !git_folder.ends_with(".git")
}
