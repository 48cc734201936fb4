//! The audit folder: where it is, which sessions it holds, and how its files are opened.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::bail;

use super::time_limit::TimeLimit;
use crate::model::{SessionId, short_id};
use crate::sys::{disk, file, random};

pub(super) const PLAIN: &str = ".jsonl";
pub(super) const COMPACTED: &str = ".jsonl.gz";
pub(super) const HEAD: &str = ".head.json";
/// An archived session's daily totals. A session counts as archived when this file is up to date.
pub const TOTALS: &str = ".totals";
pub(super) const LOCK: &str = ".lock";
const MACHINE_ID: &str = "machine.id";

const LOGS: &[&str] = &[PLAIN, COMPACTED];
pub(super) const LOGS_AND_HEADS: &[&str] = &[PLAIN, COMPACTED, HEAD];

#[derive(Clone, Debug)]
pub struct AuditDir {
    path: PathBuf,
    pub(super) reading_limit: Option<TimeLimit>,
}

#[derive(Clone, Debug)]
pub struct Session {
    pub id: SessionId,
    pub modified: SystemTime,
    /// The size on disk of both parts of the log.
    pub bytes: u64,
    /// Whether some of the log is not compacted.
    pub has_plain: bool,
    pub archived: bool,
}

impl AuditDir {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), reading_limit: None }
    }

    /// The same folder, whose logs become unreadable once `limit` has passed since one was first read.
    pub fn with_reading_limit(&self, limit: Duration) -> Self {
        Self { path: self.path.clone(), reading_limit: Some(TimeLimit::new(limit)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn create(&self) -> io::Result<()> {
        file::create_private_folder(&self.path).map_err(with_path(&self.path))
    }

    /// The session's file whose name ends in `suffix`, such as `.state`.
    pub fn file(&self, id: &SessionId, suffix: &str) -> PathBuf {
        self.path.join([id.as_str(), suffix].concat())
    }

    pub(super) fn subfolder(&self, name: &str) -> Self {
        Self::new(self.path.join(name))
    }

    /// The file in which `pd list` caches a summary of every session, including its first prompt.
    pub fn list_cache(&self) -> PathBuf {
        self.path.join("list.cache")
    }

    /// The folder in which `pd status --line` caches its line, a file for each folder that it is run in.
    pub fn line_cache(&self) -> PathBuf {
        self.path.join("line.cache")
    }

    /// A random id for the machine, which is made when it is first asked for.
    pub fn machine_id(&self) -> io::Result<String> {
        let path = self.path.join(MACHINE_ID);
        let read = || -> io::Result<_> {
            let text = disk::read_text(&path, 1024)?.map(|text| text.trim().to_ascii_lowercase());
            Ok(text.filter(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())))
        };
        if let Some(id) = read()? {
            return Ok(id);
        }
        self.write_random::<16>(&path, path.exists())?;
        read()?.ok_or_else(|| io::Error::other(format!("cannot write {}", path.display())))
    }

    /// Writes so many random bytes to a file in this folder, in hexadecimal. If several processes create the file at
    /// once, only one's bytes are kept, so the caller has to read the file to learn its content.
    pub fn write_random<const BYTES: usize>(&self, path: &Path, replaces: bool) -> io::Result<()> {
        let (bytes, mut draft) = (random::bytes::<BYTES>()?, tempfile::NamedTempFile::new_in(&self.path)?);
        io::Write::write_all(&mut draft, hex::encode(bytes).as_bytes())?;
        draft.as_file().sync_data()?;
        let _ = if replaces { draft.persist(path) } else { draft.persist_noclobber(path) };
        Ok(())
    }

    /// When the machine's id was made; `None` if it has none yet.
    pub fn machine_id_made(&self) -> Option<SystemTime> {
        self.path.join(MACHINE_ID).metadata().and_then(|file| file.modified()).ok()
    }

    /// The chained log of what the user has dismissed and allowed. It is no session, so it has a folder of its own.
    pub fn decisions(&self) -> (Self, SessionId) {
        (self.subfolder("decisions"), SessionId::new("decisions"))
    }

    /// Makes the folder's renames and new files durable.
    pub(super) fn sync(&self) -> io::Result<()> {
        File::open(&self.path).and_then(|folder| folder.sync_all()).map_err(with_path(&self.path))
    }

    /// When the session's log was last appended to.
    pub fn modified(&self, id: &SessionId) -> Option<SystemTime> {
        LOGS.iter().filter_map(|suffix| self.file(id, suffix).metadata().ok()?.modified().ok()).max()
    }

    /// Whether the session's totals are up to date. Appending to the log makes them stale, and the session unarchived.
    pub fn is_archived(&self, id: &SessionId) -> bool {
        let made = self.file(id, TOTALS).metadata().and_then(|totals| totals.modified());
        made.is_ok_and(|made| Some(made) >= self.modified(id)) && !self.file(id, PLAIN).exists()
    }

    /// The sessions that have a log, newest first.
    pub fn sessions(&self) -> io::Result<Vec<Session>> {
        let mut sessions = BTreeMap::new();
        for (id, entry) in self.entries(LOGS)? {
            // Compaction may have removed the file since it was listed.
            let Ok(metadata) = fs::metadata(entry.path()) else { continue };
            let modified = metadata.modified()?;
            let is_plain = entry.file_name().to_string_lossy().ends_with(PLAIN);
            let session = sessions.entry(id.clone()).or_insert(Session {
                id,
                modified,
                bytes: 0,
                has_plain: false,
                archived: false,
            });
            session.has_plain |= is_plain;
            session.modified = session.modified.max(modified);
            session.bytes += metadata.len();
        }
        let mut sessions: Vec<Session> = sessions.into_values().collect();
        for session in sessions.iter_mut().filter(|session| !session.has_plain) {
            session.archived = self.is_archived(&session.id);
        }
        sessions.sort_by_key(|session| std::cmp::Reverse(session.modified));
        Ok(sessions)
    }

    /// The session with this id or unique prefix, or else the latest.
    pub fn find(&self, wanted: Option<&str>) -> anyhow::Result<SessionId> {
        self.find_among(wanted, LOGS)
    }

    /// Like [`Self::find`], but also finds a session of which only the head file is left.
    pub fn find_verifiable(&self, wanted: Option<&str>) -> anyhow::Result<SessionId> {
        self.find_among(wanted, LOGS_AND_HEADS)
    }

    /// Every session that has a log or a head, by id.
    pub fn verifiable(&self) -> io::Result<Vec<SessionId>> {
        let ids: BTreeSet<SessionId> = self.entries(LOGS_AND_HEADS)?.into_iter().map(|(id, _)| id).collect();
        Ok(ids.into_iter().collect())
    }

    fn find_among(&self, wanted: Option<&str>, suffixes: &[&str]) -> anyhow::Result<SessionId> {
        let Some(wanted) = wanted.filter(|wanted| !wanted.is_empty()) else {
            return Ok(match self.sessions()?.into_iter().next() {
                Some(latest) => latest.id,
                None => self.ids(suffixes, "")?.remove(0),
            });
        };
        let mut spellings = SessionId::from_file_stem(wanted).into_iter().chain([SessionId::new(wanted)]);
        if let Some(id) = spellings.find(|id| suffixes.iter().any(|suffix| self.file(id, suffix).exists())) {
            return Ok(id);
        }
        let mut ids = self.ids(suffixes, wanted)?;
        if ids.len() > 1 {
            let shown: Vec<&str> = ids.iter().take(8).map(SessionId::as_str).collect();
            let more = if ids.len() > shown.len() { ", …" } else { "" };
            bail!("{} sessions begin with {wanted:?}: {}{more}", ids.len(), shown.join(", "));
        }
        Ok(ids.remove(0))
    }

    /// The ids that begin with `prefix`, sorted: at least one.
    fn ids(&self, suffixes: &[&str], prefix: &str) -> anyhow::Result<Vec<SessionId>> {
        let ids = self.entries(suffixes)?.into_iter().map(|(id, _)| id);
        let ids: BTreeSet<SessionId> = ids.filter(|id| id.as_str().starts_with(prefix)).collect();
        match (ids.is_empty(), prefix) {
            (true, "") => bail!("no sessions in {}; `pd import` brings in past ones", self.path.display()),
            (true, _) => {
                let latest: Vec<_> = self
                    .sessions()?
                    .iter()
                    .take(5)
                    .map(|session| short_id(session.id.as_str()).to_owned())
                    .collect();
                let latest = if latest.is_empty() {
                    String::new()
                } else {
                    format!("; the latest are {}", latest.join(", "))
                };
                bail!("no session {prefix:?} in {}{latest}", self.path.display())
            }
            (false, _) => Ok(ids.into_iter().collect()),
        }
    }

    fn entries(&self, suffixes: &[&str]) -> io::Result<Vec<(SessionId, DirEntry)>> {
        let listing = if_found(fs::read_dir(&self.path)).map_err(with_path(&self.path))?;
        let mut entries = Vec::new();
        for entry in listing.into_iter().flatten() {
            let entry = entry.map_err(with_path(&self.path))?;
            let name = entry.file_name();
            let stem = suffixes.iter().find_map(|suffix| name.to_str()?.strip_suffix(suffix));
            entries.extend(stem.and_then(SessionId::from_file_stem).map(|id| (id, entry)));
        }
        Ok(entries)
    }
}

/// Opens or creates a regular file, for reading and writing, that only its owner can read.
pub fn open_private(path: &Path) -> io::Result<File> {
    open_with(OpenOptions::new().write(true).create(true), path).map(|(file, _)| file)
}

/// Opens one of pd's private files and returns its length. A FIFO or a symbolic link is an error.
pub(super) fn open_with(options: &mut OpenOptions, path: &Path) -> io::Result<(File, u64)> {
    file::open_private(options.read(true), path).map_err(with_path(path))
}

/// Removes a file, if it is there.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    if_found(fs::remove_file(path)).map(drop).map_err(with_path(path))
}

/// Puts the path into an error's message.
pub(super) fn with_path(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub(super) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
