//! How far a sink has got with each session: a small file beside the log, in agent-pd's format.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::log::{self, Folder};
use crate::model::SessionId;

#[derive(Serialize, Deserialize)]
struct Cursor {
    forwarded_seq: u64,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub forwarded: u64,
    /// The seq of the log's last record.
    pub last: u64,
}

impl Progress {
    pub fn pending(self) -> u64 {
        self.last.saturating_sub(self.forwarded)
    }

    /// Records that were sent, and that the log no longer holds.
    pub fn missing(self) -> u64 {
        self.forwarded.saturating_sub(self.last)
    }
}

/// One sink's cursors.
pub struct Cursors<'a> {
    folder: &'a Folder,
    suffix: String,
}

/// The right to send a batch and to move a cursor.
pub struct Turn {
    _lock: File,
}

impl<'a> Cursors<'a> {
    pub fn new(folder: &'a Folder, suffix: &str) -> Self {
        Self { folder, suffix: suffix.to_owned() }
    }

    /// The sessions that have a cursor, whether or not they still have a log.
    pub fn sessions(&self) -> Vec<SessionId> {
        let entries = fs::read_dir(self.folder.path()).into_iter().flatten().flatten();
        let id = |name: &str| SessionId::from_file_stem(name.strip_suffix(&self.suffix)?);
        entries.filter_map(|entry| id(entry.file_name().to_str()?)).collect()
    }

    /// 0 if the cursor is missing or damaged: better to send twice than never.
    pub fn read(&self, id: &SessionId) -> u64 {
        let text = disk::read_text(&self.file(id), 4096).ok().flatten().unwrap_or_default();
        serde_json::from_str(&text).map_or(0, |Cursor { forwarded_seq }| forwarded_seq)
    }

    pub fn progress(&self, id: &SessionId) -> io::Result<Progress> {
        // In this order, a push beside us cannot make the sink seem to be ahead.
        let forwarded = self.read(id);
        Ok(Progress { forwarded, last: log::last_seq(self.folder, id)? })
    }

    /// Whether a compacted log was all sent, and has not changed since. This saves unpacking it.
    pub fn is_settled(&self, id: &SessionId) -> bool {
        log::at_rest(self.folder, id).is_some_and(|(seq, changed)| {
            let written = fs::metadata(self.file(id)).and_then(|file| file.modified());
            written.is_ok_and(|written| written > changed) && self.read(id) == seq
        })
    }

    /// Waits for any other push to this sink to finish its batch.
    pub fn take_turn(&self) -> io::Result<Turn> {
        let lock = log::open_private(&self.shared_file("lock"))?;
        lock.lock()?;
        Ok(Turn { _lock: lock })
    }

    /// It is not synced: a cursor that a power cut sets back only causes repeats.
    pub fn write(&self, _: &Turn, id: &SessionId, forwarded_seq: u64) -> io::Result<()> {
        let (draft, path) = (self.shared_file("tmp"), self.file(id));
        let write = || {
            let mut file = log::open_private(&draft)?;
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec(&Cursor { forwarded_seq })?)?;
            fs::rename(&draft, &path)
        };
        write().map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
    }

    fn file(&self, id: &SessionId) -> PathBuf {
        self.folder.file(id, &self.suffix)
    }

    fn shared_file(&self, extension: &str) -> PathBuf {
        self.folder.path().join(format!("{}.{extension}", self.suffix))
    }
}
