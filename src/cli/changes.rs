//! What `pd diff` and `pd undo` have in common: choosing a session, and some of its changes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::{Global, warn};
use crate::config::Config;
use crate::model::{Capture, SessionPaths};
use crate::probe::{self, project};
use crate::replay::Turns;
use crate::sys::disk;
use crate::undo::{History, Journal, Selection, Store};
use crate::view::diff::file_name;

#[derive(clap::Args, Default)]
pub struct Scope {
    /// Only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A session's id, or the start of it [default: the latest in this project that changed a file]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this call: its id, or the start of it
    #[arg(long, value_name = "ID")]
    call: Option<String>,
    /// Only this turn; the first prompt starts turn 1
    #[arg(long, value_name = "N", conflicts_with = "call")]
    turn: Option<u64>,
}

impl Scope {
    pub fn selection(&self, default: Selection) -> Selection {
        self.call.clone().map(Selection::Call).or(self.turn.map(Selection::Turn)).unwrap_or(default)
    }

    /// The paths as the store names them: absolute, and in folders that are no links.
    pub fn paths(&self) -> Vec<PathBuf> {
        let real = |typed: &PathBuf| {
            let absolute = PathBuf::from(disk::absolute(typed));
            let folder = PathBuf::from(probe::real_path(&absolute.with_file_name("").to_string_lossy()));
            // The name is taken as it was typed, since it need not be UTF-8.
            [
                folder.join(typed.file_name().or(absolute.file_name()).unwrap_or_default()),
                probe::real_path(&absolute.to_string_lossy()).into(),
            ]
        };
        self.paths.iter().flat_map(real).collect()
    }

    pub fn open<'a>(
        &self,
        store: &'a Store<'a>,
        global: &Global,
        rules: &Config,
    ) -> anyhow::Result<(History<'a>, Turns)> {
        let journal = self.journal(store, rules)?;
        let mut turns = Turns::read(&global.folder(), &journal.session).unwrap_or_else(|error| {
            warn(&format!("cannot read the session's log, so its prompts are left out: {error}"));
            Turns {
                session_paths: SessionPaths { home: disk::home(), ..SessionPaths::default() },
                ..Turns::default()
            }
        });
        turns.session_paths.project = probe::real_path(&turns.session_paths.project);
        let history = History::read(store, journal).context("cannot read the undo store")?;
        if history.damaged_lines > 0 {
            warn("the session's journal in the undo store is damaged, so some changes are left out");
        }
        Ok((history, turns))
    }

    /// Of this project's sessions, the latest that changed one of the paths. `all` are the latest first.
    fn latest(&self, store: &Store<'_>, mut all: Vec<Journal>) -> anyhow::Result<Journal> {
        let here = probe::real_path(&project::root(&disk::absolute(Path::new(".")), &disk::home()));
        let is_here = |journal: &Journal| journal.is_about(Path::new(&here)).unwrap_or(false);
        let Some(latest_here) = all.iter().position(is_here) else {
            // Outside a repository, the current folder may be no project at all.
            let (is_project, latest) = (Path::new(&here).join(".git").exists(), all.swap_remove(0));
            ensure!(
                !is_project,
                "nothing has been saved in {here}; for the latest session elsewhere, add --session {}",
                latest.session
            );
            return Ok(latest);
        };
        // A journal that cannot be read is chosen, so that its error is shown.
        let has_changes = |journal: &Journal| {
            let history = History::read(store, Journal::of(store, &journal.session));
            history.map_or(true, |history| {
                history.damaged_lines > 0
                    || history
                        .select(&Selection::All, &self.paths())
                        .map_or(true, |changes| !changes.is_empty())
            })
        };
        let is_numbered = self.call.is_some() || self.turn.is_some();
        let chosen = all.iter().position(|journal| is_here(journal) && (is_numbered || has_changes(journal)));
        Ok(all.swap_remove(chosen.unwrap_or(latest_here)))
    }

    fn journal(&self, store: &Store<'_>, rules: &Config) -> anyhow::Result<Journal> {
        let mut all = Journal::all(store).context("cannot read the undo store")?;
        let hint = match rules.capture {
            Capture::Metadata => "`capture: metadata` turns undo off",
            _ => "files are saved once a session changes them with undo on, which `pd setup --undo` turns on",
        };
        let Some(wanted) = self.session.as_deref().filter(|wanted| !wanted.is_empty()) else {
            ensure!(!all.is_empty(), "nothing has been saved: {hint}");
            return self.latest(store, all);
        };
        let is_whole = all.iter().any(|journal| journal.session.as_str() == wanted);
        all.retain(|journal| {
            if is_whole {
                journal.session.as_str() == wanted
            } else {
                journal.session.as_str().starts_with(wanted)
            }
        });
        if all.len() > 1 {
            let ids: Vec<_> = all.iter().take(5).map(|journal| journal.session.as_str()).collect();
            bail!("{} sessions begin with {wanted:?}: {}", all.len(), ids.join(", "));
        }
        all.pop().with_context(|| {
            format!("nothing has been saved for a session that begins with {wanted:?}: {hint}")
        })
    }
}

/// Names what the snapshots of these turns lack, since a program may have changed it unseen.
pub fn warn_of_blind_spots(history: &History<'_>, turns: &BTreeSet<u64>, session_paths: &SessionPaths) {
    for (path, why) in history.blind_spots(turns) {
        warn(&format!(
            "{} was not saved at the start of the turn: {}",
            file_name(path, session_paths),
            why.describe()
        ));
    }
}
