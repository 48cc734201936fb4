//! How far a sink has got with each session: a small file beside the log. The witness's is in agent-pd's format.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::marks::{Mark, Marks};
use super::{Trouble, never_ended};
use crate::audit::{self, AuditDir};
use crate::config::{Config, Detail};
use crate::model::{SessionId, is_default};
use crate::query::item::Item;
use crate::replay::{Sources, is_long_idle};
use crate::sinks::{Sink, Subagent, identity};
use crate::sys::disk;

const SIZE_LIMIT: u64 = 64 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub forwarded_seq: u64,
    /// The [`identity`] of the place that was sent to. Older cursors have neither this nor `marks`.
    #[serde(skip_serializing_if = "Option::is_none")]
    destination: Option<String>,
    #[serde(skip_serializing_if = "Marks::is_empty")]
    pub(super) marks: Marks,
    /// How often the log was found to have other records in place of some that were sent.
    #[serde(skip_serializing_if = "is_default")]
    pub forks: u64,
    /// The seqs of entries that the store refused, and that can be sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub parked: BTreeSet<u64>,
    /// The latest [`crate::replay::Ledger::closed_seq`] that a push has read.
    #[serde(skip_serializing_if = "is_default")]
    pub closed_seq: u64,
    /// Every call that began at or before this seq and never ended has been sent or parked.
    #[serde(skip_serializing_if = "is_default")]
    pub never_ended_seq: u64,
    /// Which of the `parked` seqs belong to calls that never ended.
    #[serde(skip_serializing_if = "is_default")]
    pub parked_never_ended: BTreeSet<u64>,
    /// Entries that were refused for good.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    /// Entries that went with an identifier replaced.
    #[serde(skip_serializing_if = "is_default")]
    pub invalid_ids: u64,
    /// Whether the session's own part of the [`crate::sinks::Outline`] has been sent.
    #[serde(skip_serializing_if = "is_default")]
    pub outlined: bool,
    /// The subagents that have not yet been sent in an outline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subagents: Vec<Subagent>,
}

impl Cursor {
    /// Moves back to `seq`, after which the log is not the one that was sent.
    fn rewind(&mut self, seq: u64) {
        for position in [&mut self.forwarded_seq, &mut self.closed_seq, &mut self.never_ended_seq] {
            *position = seq.min(*position);
        }
        self.parked.retain(|parked| *parked <= seq);
        self.parked_never_ended.retain(|parked| *parked <= seq);
        self.marks.forget_after(seq);
        self.forks += 1;
    }

    /// Moves past an item that was sent or parked.
    pub(super) fn advance(&mut self, item: &Item) {
        let seq = if item.never_ended { &mut self.never_ended_seq } else { &mut self.forwarded_seq };
        *seq = item.seq().max(*seq);
    }

    pub(super) fn park(&mut self, item: &Item) {
        self.parked.insert(item.seq());
        self.parked_never_ended.extend(item.never_ended.then(|| item.seq()));
    }

    pub(super) fn unpark(&mut self, seq: u64) {
        self.parked.remove(&seq);
        self.parked_never_ended.remove(&seq);
    }
}

pub struct Progress {
    pub cursor: Cursor,
    /// The seq of the log's last record.
    pub last: u64,
    /// How many calls behind the cursor never ended, and are still to be sent.
    never_ended: u64,
}

impl Progress {
    pub fn pending(&self) -> u64 {
        self.last.saturating_sub(self.cursor.forwarded_seq) + self.never_ended
    }

    /// Records that were sent, and that the log no longer holds.
    pub fn missing(&self) -> u64 {
        self.cursor.forwarded_seq.saturating_sub(self.last)
    }
}

/// One sink's cursors.
pub struct Cursors<'a> {
    folder: &'a AuditDir,
    suffix: String,
    /// `None` if the settings do not say where the sink is. Its cursors are then taken as they are.
    pub(super) destination: Option<String>,
    /// False for the witness, which takes records, and for `detail: minimal`, which takes only calls that ran.
    takes_never_ended: bool,
}

/// The lock that a push holds while it sends a batch and moves a cursor.
pub struct CursorLock {
    _lock: File,
}

impl<'a> Cursors<'a> {
    pub fn new(folder: &'a AuditDir, sink: Sink) -> Self {
        let takes_never_ended = matches!(sink, Sink::Named(keys) if keys.detail != Detail::Minimal);
        Self { folder, suffix: sink.cursor_suffix(), destination: identity::of(sink), takes_never_ended }
    }

    /// The sessions that have a cursor, whether or not they still have a log.
    pub fn sessions(&self) -> Vec<SessionId> {
        let entries = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        let id = |name: &str| SessionId::from_file_stem(name.strip_suffix(&self.suffix)?);
        entries.filter_map(|entry| id(entry.file_name().to_str()?)).collect()
    }

    /// `None` if the cursor is missing, damaged or for another destination. The session is then sent from the start, so
    /// nothing is lost.
    pub fn read(&self, id: &SessionId) -> Option<Cursor> {
        read_json(&self.file(id)).filter(|cursor| !self.is_for_elsewhere(cursor))
    }

    pub(super) fn was_sent_elsewhere(&self, id: &SessionId) -> bool {
        read_json(&self.file(id)).is_some_and(|cursor| self.is_for_elsewhere(&cursor))
    }

    fn is_for_elsewhere(&self, cursor: &Cursor) -> bool {
        cursor.destination.as_ref().zip(self.destination.as_ref()).is_some_and(|(then, now)| then != now)
    }

    /// Fits the stored cursor to the log, and returns the seq that it went back to, if it did. An older cursor is tied
    /// to today's chain and destination.
    pub(super) fn reconcile(&self, id: &SessionId) -> io::Result<Option<u64>> {
        let Some(cursor) = self.read(id) else { return Ok(None) };
        let is_older = |cursor: &Cursor| cursor.marks.is_empty() && cursor.forwarded_seq > 0;
        if !is_older(&cursor) && cursor.marks.fork(self.folder, id)?.is_none() {
            return Ok(None);
        }
        // Look again under the lock, as another push may have done this meanwhile.
        let guard = self.lock()?;
        let Some(mut cursor) = self.read(id) else { return Ok(None) };
        let fork = cursor.marks.fork(self.folder, id)?;
        if let Some(seq) = fork {
            cursor.rewind(seq);
        } else if is_older(&cursor) {
            let mark = Mark::read(self.folder, id, cursor.forwarded_seq)?;
            let Some(mark) = mark.filter(|mark| mark.0 == cursor.forwarded_seq) else { return Ok(None) };
            cursor.marks.add(mark);
        }
        self.write(&guard, id, &cursor).map(|()| fork)
    }

    pub fn progress(&self, id: &SessionId) -> io::Result<Progress> {
        let mut progress = self.record_progress(id)?;
        if let Some(seq) = progress.cursor.marks.fork(self.folder, id)? {
            progress.cursor.rewind(seq);
        }
        if let Some(seqs) = self.never_ended_due(id, &progress.cursor) {
            // The rules have no say in which calls ended.
            let rules = Config::default();
            let sources = Sources::new(self.folder, &rules);
            never_ended::each(sources, id, |call| {
                progress.never_ended += u64::from(seqs.contains(&call.seq))
            })?;
        }
        Ok(progress)
    }

    /// The seqs behind the cursor that are yet to be searched for calls that never ended. It does not read the log.
    pub(super) fn never_ended_due(&self, id: &SessionId, cursor: &Cursor) -> Option<RangeInclusive<u64>> {
        let closed_seq = if is_long_idle(self.folder, id) { u64::MAX } else { cursor.closed_seq };
        let through = closed_seq.min(cursor.forwarded_seq);
        (self.takes_never_ended && through > cursor.never_ended_seq)
            .then(|| cursor.never_ended_seq + 1..=through)
    }

    /// As [`Self::progress`], for a reconciled cursor, and without the search for calls that never ended.
    pub(super) fn record_progress(&self, id: &SessionId) -> io::Result<Progress> {
        // Read the cursor before the log, so that a concurrent push cannot make the sink seem ahead.
        let cursor = self.read(id).unwrap_or_default();
        Ok(Progress { cursor, last: audit::last_seq(self.folder, id)?, never_ended: 0 })
    }

    /// Whether a compacted log was all sent, and has not changed since. This saves unpacking it.
    pub fn is_compacted_and_sent(&self, id: &SessionId) -> bool {
        audit::compacted_state(self.folder, id).is_some_and(|(seq, changed)| {
            let written = fs::metadata(self.file(id)).and_then(|file| file.modified());
            written.is_ok_and(|written| written > changed)
                && self
                    .read(id)
                    .is_some_and(|cursor| cursor.forwarded_seq == seq && cursor.destination.is_some())
        })
    }

    /// Waits for any other push to this sink to finish its batch.
    pub fn lock(&self) -> io::Result<CursorLock> {
        let lock = audit::open_private(&self.shared_file("lock"))?;
        lock.lock()?;
        Ok(CursorLock { _lock: lock })
    }

    pub fn write(&self, guard: &CursorLock, id: &SessionId, cursor: &Cursor) -> io::Result<()> {
        self.replace(
            guard,
            &self.file(id),
            &Cursor { destination: self.destination.clone(), ..cursor.clone() },
        )
    }

    pub fn trouble(&self) -> Trouble {
        read_json(&self.shared_file("trouble")).unwrap_or_default()
    }

    /// Takes the lock only if `change` changes something.
    pub(super) fn update_trouble(&self, change: impl Fn(&mut Trouble)) -> io::Result<()> {
        let changed = || {
            let old = self.trouble();
            let mut new = old.clone();
            change(&mut new);
            (new != old).then_some(new)
        };
        if changed().is_none() {
            return Ok(());
        }
        let guard = self.lock()?;
        changed().map_or(Ok(()), |new| self.replace(&guard, &self.shared_file("trouble"), &new))
    }

    /// Replaces the file without syncing it. If a power cut sets a cursor back, entries are only sent again.
    fn replace(&self, _: &CursorLock, path: &Path, content: &impl Serialize) -> io::Result<()> {
        let draft = self.shared_file("tmp");
        let write = || {
            let mut file = audit::open_private(&draft)?;
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec(content)?)?;
            fs::rename(&draft, path)
        };
        write().map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
    }

    fn file(&self, id: &SessionId) -> PathBuf {
        self.folder.file(id, &self.suffix)
    }

    pub(super) fn shared_file(&self, extension: &str) -> PathBuf {
        self.folder.path().join(format!("{}.{extension}", self.suffix))
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_str(&disk::read_text(path, SIZE_LIMIT).ok()??).ok()
}
