//! What belongs to a project, read from git's own files, which is far quicker than asking git.

use std::fs;
use std::path::Path;

use crate::model::{AbsPath, path};
use crate::sys::disk;

const MAX_WORKTREES: usize = 200;
const MAX_FILE: u64 = 256 << 10;

/// `folder` widened to its git root. A repository at or above the home, such as one of dotfiles, does not count.
pub fn root(folder: &str, home: &str) -> AbsPath {
    disk::git_root(folder).filter(|root| !path::within(root, home)).unwrap_or(folder).into()
}

/// The checkouts of the repository at `root`: the main one and each worktree.
pub fn worktrees(root: &str) -> Vec<AbsPath> {
    let git = disk::git_folder(root);
    let Ok(entries) = fs::read_dir(path::resolve(&git, "worktrees")) else { return Vec::new() };
    let linked = entries.flatten().take(MAX_WORKTREES).filter_map(|entry| {
        let folder = entry.path().to_string_lossy().into_owned();
        Some(path::resolve(&folder, read(&path::resolve(&folder, "gitdir"))?.trim()))
    });
    let mut checkouts: Vec<_> =
        linked.chain([git.clone()]).filter_map(|git| git.strip_suffix("/.git").map(AbsPath::new)).collect();
    checkouts.sort_unstable();
    checkouts
}

/// The user's own e-mail addresses, as git knows them.
pub fn own_emails(root: &str, home: &str) -> Vec<String> {
    let files = [
        path::resolve(home, ".gitconfig"),
        path::resolve(home, ".config/git/config"),
        path::resolve(&disk::git_folder(root), "config"),
    ];
    let email = |line: &str| {
        let (name, value) = line.split_once('=')?;
        name.trim().eq_ignore_ascii_case("email").then(|| value.trim().trim_matches('"').to_owned())
    };
    files
        .iter()
        .filter_map(|file| read(file))
        .flat_map(|text| text.lines().filter_map(email).collect::<Vec<_>>())
        .collect()
}

/// If a file cannot be read, a worktree counts as outside the project or an address is masked. Both are the careful answer.
fn read(file: &str) -> Option<String> {
    disk::read_text(Path::new(file), MAX_FILE).unwrap_or_else(|error| {
        log::debug!("one of git's own files could not be read: {}", error.kind());
        None
    })
}
