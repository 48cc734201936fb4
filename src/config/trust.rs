//! The project files that the user has trusted, each pinned by its path and the hash of its text.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::File;
use crate::model::path;
use crate::sys::{disk, file};

const PINS: &str = "trusted-rules.json";
const SIZE_LIMIT: u64 = 16 << 20;

/// Whether the user has trusted this file with its current text, here or in another worktree of its repository. False if the list of trusted files cannot be read.
pub(super) fn is_pinned(audit: &Path, file: &File) -> bool {
    let is_among = |pins: BTreeMap<String, String>| {
        let (own, hash) = (identity(file), file.hash());
        let is_same = |other: &str| {
            other == own || in_repository(other).is_some_and(|other| Some(other) == in_repository(&own))
        };
        pins.iter().any(|(other, pinned)| *pinned == hash && is_same(other))
    };
    pins(audit).is_ok_and(|pins| !pins.is_empty() && is_among(pins))
}

/// A file's repository, and its path in there.
fn in_repository(file: &str) -> Option<(PathBuf, &str)> {
    let root = disk::git_root(file)?;
    Some((Path::new(&disk::git_folder(root)).canonicalize().ok()?, path::below(root, file)?))
}

/// Trusts `file` as it was when it was read.
pub fn pin(audit: &Path, file: &File) -> anyhow::Result<()> {
    let path = audit.join(PINS);
    let mut pins =
        pins(audit).with_context(|| format!("cannot read {}; fix or delete it", path.display()))?;
    pins.insert(identity(file), file.hash());
    let text = serde_json::to_vec_pretty(&pins)?;
    file::create_private_folder(audit)
        .and_then(|()| disk::replace(&path, &text))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn pins(audit: &Path) -> io::Result<BTreeMap<String, String>> {
    let text = disk::read_text(&audit.join(PINS), SIZE_LIMIT)?;
    Ok(serde_json::from_str(text.as_deref().unwrap_or("{}"))?)
}

/// The path under which a file is pinned. Links are resolved in the folder but not in the file's name, so that a
/// project cannot become trusted by linking to another project's file.
fn identity(file: &File) -> String {
    let real = || Some(file.path.parent()?.canonicalize().ok()?.join(file.path.file_name()?));
    real().as_ref().unwrap_or(&file.path).to_string_lossy().into_owned()
}
