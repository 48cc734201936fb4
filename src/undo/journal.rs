//! One session's folder in the store: its journal of changes, and the snapshots of its open turn and open calls.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::eviction::age;
use super::listing::Root;
use super::sealed;
use super::snapshot::Snapshot;
use super::store::Store;
use super::version::{Change, RawPath};
use crate::model::{AbsPath, NotSaved, SessionId, SessionPaths};

const JOURNAL: &str = "journal";
const OPEN_TURN: &str = "turn";
const OPEN_CALL: &str = "call-";

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub time: DateTime<Utc>,
    /// How many prompts the user had given.
    pub turn: u64,
    pub entry: Entry,
}

impl Line {
    pub fn now(turn: u64, entry: Entry) -> Self {
        Self { time: Utc::now(), turn, entry }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// `not_saved` names some of the files and folders that the turn's snapshot lacks.
    TurnStart {
        project: AbsPath,
        not_saved: Vec<(RawPath, NotSaved)>,
    },
    /// A call may change files that its effects do not name.
    Unseen {
        call: String,
    },
    /// A call did not run after all.
    Refused {
        call: String,
    },
    /// A call was let through because these files, which exist nowhere else, were saved.
    OnlyCopies {
        call: String,
        first: AbsPath,
        count: usize,
    },
    Call {
        id: String,
        started: DateTime<Utc>,
        changes: Vec<Change>,
    },
    /// The project's files at the start and at the end of the turn, if they differ or a call changed them.
    TurnEnd {
        changes: Vec<Change>,
    },
    /// `pd undo` is about to make these changes.
    Undo {
        changes: Vec<Change>,
    },
    /// `pd undo --redo` is about to make these changes.
    Redo {
        changes: Vec<Change>,
    },
    /// The undo of this time has been taken back for these paths.
    Redone {
        undo: DateTime<Utc>,
        paths: Vec<RawPath>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct OpenTurn {
    pub number: u64,
    pub paths: SessionPaths,
    /// The turn begins here in the journal, or later.
    pub offset: u64,
    pub snapshot: Snapshot,
}

#[derive(Serialize, Deserialize)]
pub struct OpenCall {
    pub id: String,
    pub paths: SessionPaths,
    pub roots: Vec<Root>,
    pub snapshot: Snapshot,
}

pub struct Journal {
    pub session: SessionId,
    folder: PathBuf,
}

impl Journal {
    pub fn of(store: &Store<'_>, session: &SessionId) -> Self {
        Self { session: session.clone(), folder: store.root.join("sessions").join(session.as_str()) }
    }

    /// Every session's journal, the latest first.
    pub fn all(store: &Store<'_>) -> io::Result<Vec<Self>> {
        let names = names_in(store.root.join("sessions"))?;
        let mut all: Vec<_> = names.iter().map(|name| Self::of(store, &SessionId::new(name))).collect();
        all.sort_by_cached_key(Self::idle_for);
        Ok(all)
    }

    /// The time since the session last wrote anything.
    pub(super) fn idle_for(&self) -> Duration {
        let ages = [self.folder.clone(), self.folder.join(JOURNAL)]
            .map(|path| path.metadata().map(|file| age(&file)));
        ages.into_iter().flatten().min().unwrap_or(Duration::MAX)
    }

    pub(super) fn append(&self, line: &Line) -> io::Result<()> {
        sealed::append(&self.folder.join(JOURNAL), line)
    }

    pub fn length(&self) -> u64 {
        self.folder.join(JOURNAL).metadata().map_or(0, |file| file.len())
    }

    /// The lines from `offset` on, with `None` for each damaged one.
    pub(super) fn lines(&self, offset: u64) -> io::Result<Vec<Option<Line>>> {
        sealed::read_lines(&self.folder.join(JOURNAL), offset)
    }

    pub(super) fn has_open_turn(&self) -> bool {
        self.folder.join(OPEN_TURN).exists()
    }

    pub(super) fn open_turn(&self) -> io::Result<Option<OpenTurn>> {
        sealed::read(&self.folder.join(OPEN_TURN))
    }

    pub(super) fn set_open_turn(&self, turn: Option<&OpenTurn>) -> io::Result<()> {
        let path = self.folder.join(OPEN_TURN);
        turn.map_or_else(|| remove(path.clone()), |turn| sealed::replace(&path, turn))
    }

    fn call_file(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{OPEN_CALL}{}", sealed::checksum(id.as_bytes())))
    }

    pub(super) fn open_call(&self, id: &str) -> io::Result<Option<OpenCall>> {
        sealed::read(&self.call_file(id))
    }

    /// The calls that have not ended, the earliest first. One whose note is damaged is left to the turn's snapshot.
    pub(super) fn open_calls(&self) -> io::Result<Vec<OpenCall>> {
        let names = names_in(self.folder.clone())?.into_iter().filter(|name| name.starts_with(OPEN_CALL));
        let mut calls: Vec<OpenCall> =
            names.filter_map(|name| sealed::read(&self.folder.join(name)).ok()?).collect();
        calls.sort_by_key(|call| call.snapshot.time);
        Ok(calls)
    }

    /// The last line of the file counts, so a call that is announced twice needs no atomic write.
    pub(super) fn start_call(&self, call: &OpenCall) -> io::Result<()> {
        sealed::append(&self.call_file(&call.id), call)
    }

    pub(super) fn end_call(&self, id: &str) -> io::Result<()> {
        remove(self.call_file(id))
    }

    pub(super) fn remove_if_empty(&self) {
        // This fails for a folder that holds anything.
        let _ = fs::remove_dir(&self.folder);
    }
}

fn names_in(folder: PathBuf) -> io::Result<Vec<String>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect(),
    }
}

fn remove(path: PathBuf) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Entry {
    /// The changes that a call or an undo is known to have made.
    pub fn changes(&self) -> &[Change] {
        match self {
            Self::Call { changes, .. } | Self::Undo { changes } | Self::Redo { changes } => changes,
            _ => &[],
        }
    }
}
