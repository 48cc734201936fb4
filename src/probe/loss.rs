//! Asks git what a delete or a discard would lose.

use std::path::Path;

use super::git::Change;
use super::glob::Coverage;
use super::{Found, Moment, Probe, Report, glob, links};
use crate::model::{
    AbsPath, Check, Discarding, Effect, FileKind, Gap, Loss, Source, Step, Target, Writing, path,
};
use crate::sys::disk;
use crate::zones::{Access, Zone, special};

/// How many protected files one git command is reported for.
const MAX_PROTECTED: usize = 32;

/// What git could not bring back, before the files that the session made are taken out.
#[derive(Default)]
pub struct Unsaved {
    /// Each path, with whether the file is new. Only a new file can be the session's own.
    pub files: Vec<(AbsPath, bool)>,
    /// A stash from before the call is lost.
    pub has_stash: bool,
    /// Changes when any of it changes.
    pub digest: String,
}

/// What the call's earlier steps will have done by the time that a step runs.
#[derive(Default)]
pub(super) struct EarlierSteps {
    /// Each new path, with what was moved there.
    moves: Vec<(AbsPath, Target)>,
    /// The stashes that the call makes, the latest last.
    stashes: Vec<NewStash>,
    /// The repositories in which a stash from before the call was popped, so that it is only in the working tree.
    popped: Vec<String>,
}

struct NewStash {
    root: String,
    changes: Vec<Change>,
    /// The changes are in the working tree again, and still in the stash.
    is_applied: bool,
}

impl EarlierSteps {
    pub fn note_moves(&mut self, step: &Step) {
        for effect in &step.effects {
            if let Effect::Write { file, from, .. } = effect
                && let [Source::File(from)] = from.as_slice()
                && step.moves(&from.path)
            {
                self.moves.push((file.path.clone(), Target { recursive: true, ..from.clone() }));
            }
        }
    }

    fn take_latest_stash(&mut self, root: &str) -> Option<NewStash> {
        self.stashes.iter().rposition(|stash| stash.root == root).map(|index| self.stashes.remove(index))
    }

    fn is_stashed(&self, change: &Change) -> bool {
        self.stashes
            .iter()
            .any(|stash| stash.changes.binary_search_by(|other| other.path.cmp(&change.path)).is_ok())
    }
}

impl Probe<'_> {
    pub(super) fn find_loss(&self, effect: &mut Effect, earlier: &mut EarlierSteps, report: &mut Report) {
        if self.moment != Moment::Before {
            return self.mark_too_late(effect);
        }
        match effect {
            Effect::Delete { file, moved: false } if file.recursive => self.of_delete(file, earlier, report),
            Effect::Discard { repo, what, files } => self.of_discard(repo, *what, files, earlier, report),
            Effect::Stash { repo, files, untracked } => {
                self.note_stash(repo, files, *untracked, earlier, report)
            }
            Effect::Unstash { repo, drops } => {
                let Some(root) = disk::git_root(repo) else { return };
                match earlier.take_latest_stash(root) {
                    Some(stash) => {
                        earlier.stashes.extend((!*drops).then_some(NewStash { is_applied: true, ..stash }))
                    }
                    None => earlier.popped.extend(drops.then(|| root.into())),
                }
            }
            _ => {}
        }
    }

    /// Once a call has run, git can no longer say what it destroyed.
    fn mark_too_late(&self, effect: &mut Effect) {
        let file = match effect {
            Effect::Delete { file, moved: false } if file.recursive && self.moment == Moment::After => {
                Some(file).filter(|file| self.is_project_work(file))
            }
            Effect::Discard { repo, files, what }
                if *what != Discarding::Ignored && !self.is_scratch(repo) =>
            {
                // In an old session, a name after `git checkout` may have been a branch.
                files
                    .iter_mut()
                    .find(|file| may_exist(file))
                    .filter(|file| self.moment == Moment::After || file.path == *repo)
            }
            _ => None,
        };
        file.into_iter().for_each(|file| file.loss = Some(Loss::TooLate));
    }

    fn of_delete(&self, file: &Target, earlier: &EarlierSteps, report: &mut Report) {
        let moved = earlier
            .moves
            .iter()
            .filter(|(to, _)| path::within(&file.path, to) || path::within(to, &file.path));
        let mut lost = Vec::new();
        for deleted in std::iter::once(file).chain(moved.map(|(_, from)| from)) {
            if !(may_exist(deleted) && self.is_project_work(deleted)) {
                continue;
            }
            if path::name(&deleted.path) == ".git" {
                let files = vec![(deleted.path.clone(), true)];
                return report.found.push(Found::Unsaved(Unsaved {
                    files,
                    has_stash: false,
                    digest: deleted.path.to_string(),
                }));
            }
            let changes = self.changes_in_tree(&links::without_links(self.zones.session_paths, deleted));
            lost.extend(report.take(changes.into(), Check::Delete, &deleted.path).into_iter().flatten());
        }
        lost.retain(|change| self.has_value(change) && !earlier.is_stashed(change));
        self.report_unsaved(&lost, None, report);
    }

    /// The changes at or below a path, with those in the submodules there.
    fn changes_in_tree(&self, tree: &Target) -> Result<Vec<Change>, Gap> {
        let (start, coverage) = (glob::fixed_part(tree), Coverage::of(std::slice::from_ref(tree)));
        let is_folder = tree.glob || tree.kind == Some(FileKind::Folder);
        let root =
            if is_folder { disk::git_root(start) } else { path::parent(start).and_then(disk::git_root) };
        let (mut roots, mut changes): (Vec<AbsPath>, _) =
            (root.map(AbsPath::new).into_iter().collect(), Vec::new());
        while let Some(root) = roots.pop() {
            changes.extend(
                narrowed(&self.git.status(&root)?, std::slice::from_ref(tree))
                    .filter(|change| coverage.covers(&change.path)),
            );
            if is_folder {
                let is_checked_out =
                    |submodule: &AbsPath| *submodule != root && disk::git_root(submodule) == Some(submodule);
                roots.extend(
                    self.git
                        .submodules(&root, start)?
                        .into_iter()
                        .filter(|each| coverage.covers(each) && is_checked_out(each)),
                );
            }
        }
        Ok(changes)
    }

    fn of_discard(
        &self,
        repo: &AbsPath,
        what: Discarding,
        files: &[Target],
        earlier: &mut EarlierSteps,
        report: &mut Report,
    ) {
        // The name after `git checkout` is a branch if no file has it.
        let Some(root) =
            disk::git_root(repo).filter(|_| files.iter().any(may_exist) && !self.is_scratch(repo))
        else {
            return;
        };
        let latest_stash = |report: &mut Report| {
            report.take(self.git.latest_stash(root).into(), Check::Discard, repo).flatten()
        };
        if what == Discarding::Stash {
            // `git stash` makes no stash of a clean tree, so then the drop takes an older one.
            return match earlier.take_latest_stash(root).filter(|stash| !stash.changes.is_empty()) {
                Some(stash) if stash.is_applied => {}
                Some(stash) => self.report_unsaved(&stash.changes, None, report),
                None => self.report_unsaved(&[], latest_stash(report), report),
            };
        }
        let Some(status) = report.take(self.git.status(root).into(), Check::Discard, repo) else { return };
        // A hard reset reaches the whole repository, wherever it is run.
        let is_whole = what == Discarding::Changes && files.iter().any(|file| file.path == *repo);
        let files: Vec<Target> =
            files.iter().map(|file| links::without_links(self.zones.session_paths, file)).collect();
        let coverage = Coverage::of(&files);
        let is_discarded = |change: &Change| {
            let is_of_kind = match what {
                Discarding::Untracked => change.is_untracked(),
                Discarding::Ignored => change.is_ignored(),
                Discarding::Unstaged => change.is_unstaged(),
                Discarding::Changes | Discarding::Stash => change.is_modified(),
            };
            is_of_kind && (is_whole || coverage.covers(&change.path)) && !earlier.is_stashed(change)
        };
        let mut lost: Vec<Change> = narrowed(&status, &files).filter(is_discarded).collect();
        self.report_protected(&lost, report);
        lost.retain(|change| self.has_value(change));
        let loses_popped = matches!(what, Discarding::Changes | Discarding::Unstaged)
            && earlier.popped.iter().any(|popped| popped == root);
        self.report_unsaved(&lost, if loses_popped { latest_stash(report) } else { None }, report);
    }

    fn note_stash(
        &self,
        repo: &AbsPath,
        files: &[Target],
        untracked: bool,
        earlier: &mut EarlierSteps,
        report: &mut Report,
    ) {
        let Some(root) = disk::git_root(repo).filter(|_| !self.is_scratch(repo)) else { return };
        // If git fails here, the stash counts as having saved nothing.
        let Some(status) = report.take(self.git.status(root).into(), Check::Other, repo) else { return };
        let coverage = Coverage::of(files);
        let is_stashed = |change: &&Change| {
            (change.is_modified() || (untracked && change.is_untracked()))
                && (files.is_empty() || coverage.covers(&change.path))
        };
        let mut changes: Vec<Change> = status.iter().filter(is_stashed).cloned().collect();
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        self.report_protected(&changes, report);
        earlier.stashes.push(NewStash { root: root.into(), changes, is_applied: false });
    }

    /// Adds an effect for each protected file among those that git would revert or remove.
    fn report_protected(&self, changes: &[Change], report: &mut Report) {
        let session_paths = self.zones.session_paths;
        let is_protected = |change: &&Change| {
            self.zones.config.protect.iter().any(|protect| {
                protect.paths.matches(session_paths, &change.path)
                    || (change.is_folder && protect.paths.has_pattern_under(session_paths, &change.path))
            })
        };
        report.included.extend(changes.iter().filter(is_protected).take(MAX_PROTECTED).map(|change| {
            match as_target(change) {
                file if change.is_new() => Effect::Delete { file, moved: false },
                file => Effect::Write { file, how: Writing::Amend, from: Vec::new() },
            }
        }));
    }

    fn report_unsaved(&self, changes: &[Change], stash: Option<String>, report: &mut Report) {
        log::debug!("git could not bring back {} files and {} stashes", changes.len(), stash.iter().count());
        if changes.is_empty() && stash.is_none() {
            return;
        }
        let version = |change: &Change| match Path::new(&change.path).symlink_metadata() {
            Ok(file) => format!("{}\0{}\0{:?}\0", change.path, file.len(), file.modified()),
            Err(error) => format!("{}\0{}\0", change.path, error.kind()),
        };
        let versions: String = changes.iter().map(version).chain(stash.clone()).collect();
        report.found.push(Found::Unsaved(Unsaved {
            files: changes.iter().map(|change| (change.path.clone(), change.is_new())).collect(),
            has_stash: stash.is_some(),
            digest: format!("{:016x}", self.fingerprinter.digest(versions.as_bytes())),
        }));
    }

    /// Whether losing this change matters. Of ignored files, only credentials and an agent's settings do.
    fn has_value(&self, change: &Change) -> bool {
        if change.is_new() && self.is_cache(&change.path) {
            return false;
        }
        if change.is_ignored() {
            let file = as_target(change);
            return self.zones.of(&file, Access::Change) == Zone::Sensitive
                || special::is_control_file(self.zones, &file);
        }
        change.is_untracked() || change.is_modified()
    }

    fn is_project_work(&self, file: &Target) -> bool {
        self.zones.of(file, Access::Change) == Zone::Project && !self.is_cache(&file.path)
    }

    pub(super) fn is_scratch(&self, folder: &AbsPath) -> bool {
        self.zones.strictest(&Target::new(folder.clone()), Access::Change) == Zone::Quiet
    }

    fn is_cache(&self, file: &str) -> bool {
        path::is_cache(path::below(&self.zones.session_paths.project, file).unwrap_or(path::name(file)))
    }
}

/// Git lists an ignored folder as one entry even if only some paths in it were named. This adds those paths.
fn narrowed<'a>(changes: &'a [Change], named: &'a [Target]) -> impl Iterator<Item = Change> + 'a {
    changes.iter().flat_map(move |change| {
        let is_inside = |file: &&Target| {
            change.is_folder
                && may_exist(file)
                && file.path != change.path
                && path::within(&change.path, &file.path)
        };
        named.iter().filter(is_inside).map(|file| change.of_part(file)).chain([change.clone()])
    })
}

fn as_target(change: &Change) -> Target {
    let kind = if change.is_folder { FileKind::Folder } else { FileKind::File };
    Target { kind: Some(kind), recursive: change.is_folder, ..Target::new(change.path.clone()) }
}

fn may_exist(file: &Target) -> bool {
    file.glob || file.kind != Some(FileKind::Missing)
}
