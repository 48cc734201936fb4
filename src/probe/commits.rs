//! Reads what a `git add` or `git commit` would give to git.

use std::path::Path;

use super::git::{Diff, FileDiff};
use super::glob::Coverage;
use super::{Found, Moment, Probe, Report, ScannedText, glob};
use crate::model::{AbsPath, Check, Effect, FileKind, Target};
use crate::sys::disk;
use crate::zones::{Access, Zone};

/// The lines that one file gains and loses.
pub struct FileChange {
    pub added: ScannedText,
    pub removed: Option<ScannedText>,
}

impl Probe<'_> {
    pub(super) fn read_changes(&self, effect: &Effect, report: &mut Report) {
        let Effect::Stage { repo, files, tracked_only } = effect else { return };
        if self.moment != Moment::Before
            || self.zones.strictest(&Target::new(repo.clone()), Access::Change) == Zone::Quiet
        {
            return;
        }
        let Some(root) = disk::git_root(repo).map(AbsPath::new) else { return };
        let whole = [Target::tree(root.clone())];
        // `git add -A` and `git commit -a` reach the whole repository from any folder.
        let named = if files.is_empty() || files.iter().any(|file| file.path == *repo && *tracked_only) {
            &whole[..]
        } else {
            files
        };
        let coverage = Coverage::of(named);
        let diffs: &[Diff] = match (files.is_empty(), tracked_only) {
            (true, _) => &[Diff::Staged],
            (false, true) => &[Diff::Unstaged, Diff::Staged],
            (false, false) => &[Diff::Unstaged],
        };
        let mut changes = Vec::new();
        for diff in diffs {
            let found = self.git.diff(&root, *diff, named.iter().map(glob::fixed_part));
            for FileDiff { path, added, removed } in
                report.take(found.into(), Check::Commit, &root).into_iter().flatten()
            {
                if coverage.covers(&path) && !added.contains('\0') {
                    let file = Target { kind: Some(FileKind::File), ..Target::new(path) };
                    changes.push(FileChange {
                        added: self.scan(&file, added),
                        removed: Some(self.scan(&file, removed)),
                    });
                }
            }
        }
        if !files.is_empty() && !tracked_only {
            self.read_new_files(&root, files, &coverage, &mut changes, report);
        }
        log::debug!("read the changes to {} files for git", changes.len());
        report.found.push(Found::Changes(changes));
    }

    fn read_new_files(
        &self,
        root: &AbsPath,
        named: &[Target],
        coverage: &Coverage,
        changes: &mut Vec<FileChange>,
        report: &mut Report,
    ) {
        let Some(status) = report.take(self.git.status(root).into(), Check::Commit, root) else { return };
        let untracked = status
            .iter()
            .filter(|change| change.is_untracked() && !change.is_folder && coverage.covers(&change.path));
        // Git stages an ignored file only if the command names it.
        let is_ignored = |file: &&Target| {
            file.kind == Some(FileKind::File)
                && status
                    .iter()
                    .any(|change| change.is_ignored() && crate::model::path::within(&change.path, &file.path))
        };
        let paths = untracked
            .map(|change| &change.path)
            .chain(named.iter().filter(is_ignored).map(|file| &file.path));
        // For a link, git stores only the name that it points to.
        for path in paths.filter(|path| !Path::new(path).is_symlink()) {
            let file = Target { kind: Some(FileKind::File), ..Target::new(path.clone()) };
            let Some(read) = report.take(self.read_file(&file, super::BYTE_LIMIT), Check::Commit, root)
            else {
                continue;
            };
            changes.push(FileChange { added: read, removed: None });
        }
    }
}
