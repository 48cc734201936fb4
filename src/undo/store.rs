//! The contents of files, each under its SHA-256.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ring::digest::{Context, SHA256};

use super::sealed;
use crate::config::{Undo, locations};
use crate::model::NotSaved;
use crate::sys::{disk, file};

pub struct Store<'a> {
    pub(super) root: PathBuf,
    pub(super) rules: &'a Undo,
    /// What has been saved or used since then belongs to the work in hand, and is not evicted for it.
    pub(super) opened: SystemTime,
}

impl<'a> Store<'a> {
    /// The store that belongs to an audit folder. Nothing is created until something is saved.
    pub fn beside(audit: &Path, rules: &'a Undo) -> Self {
        Self { root: locations::undo_dir(audit), rules, opened: SystemTime::now() }
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.root.join("objects")
    }

    pub(super) fn object(&self, hash: &str) -> PathBuf {
        self.objects().join(hash)
    }

    /// Saves a regular file of `size` bytes, and returns its hash.
    pub(super) fn save(&self, path: &Path, size: u64) -> Result<String, NotSaved> {
        let hash = disk::open(path).and_then(|file| hash_of(&file)).map_err(|_| NotSaved::Unreadable)?;
        if self.verify(&hash).is_ok() {
            return Ok(hash);
        }
        self.make_room(size)?;
        // `fs::copy` clones the file where the file system can.
        self.add(|draft| fs::copy(path, draft).map(drop))
    }

    /// Adds the file that `write` creates at the path that it is given. It is named by what was really written.
    pub(super) fn add(&self, write: impl Fn(&Path) -> io::Result<()>) -> Result<String, NotSaved> {
        let add = || -> io::Result<String> {
            // A write that fails halfway, as on a full disk, leaves nothing behind.
            let write = |draft: &Path| write(draft).inspect_err(|_| _ = fs::remove_file(draft));
            let create = || tempfile::Builder::new().make_in(self.objects(), write);
            let draft = sealed::in_folder(&self.object("draft"), create)?.into_temp_path();
            let (file, _) = file::open_private(File::options().read(true), &draft)?;
            let hash = hash_of(&file)?;
            file.set_modified(SystemTime::now())?;
            draft.persist(self.object(&hash))?;
            Ok(hash)
        };
        add().map_err(|error| why_not_written(&error))
    }

    /// Checks a content against its hash, and marks it as just used.
    pub(super) fn verify(&self, hash: &str) -> Result<(), NotSaved> {
        let file = disk::open(&self.object(hash)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => NotSaved::Evicted,
            _ => NotSaved::Damaged,
        })?;
        // If the time cannot be set, the content is only evicted sooner.
        let _ = file.set_modified(SystemTime::now());
        if hash_of(&file).is_ok_and(|actual| actual == hash) { Ok(()) } else { Err(NotSaved::Damaged) }
    }

    /// Marks a content as just used, without reading it.
    pub(super) fn touch(&self, hash: &str) {
        let _ = disk::open(&self.object(hash)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// A content that has been checked against its hash, or `None` if it is longer than `limit`.
    pub fn read(&self, hash: &str, limit: u64) -> Result<Option<Vec<u8>>, NotSaved> {
        self.verify(hash)?;
        let bytes = disk::read_start(&self.object(hash), limit + 1).map_err(|_| NotSaved::Damaged)?;
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= limit))
    }
}

pub(super) fn why_not_written(error: &io::Error) -> NotSaved {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => NotSaved::DiskFull,
        _ => NotSaved::StoreFailed,
    }
}

/// On a processor without SHA instructions, ring's SHA-256 is about twice as fast as the sha2 crate's.
pub(super) fn hash_of(file: &File) -> io::Result<String> {
    let (mut reader, mut hash) = (BufReader::with_capacity(64 << 10, file), Context::new(&SHA256));
    loop {
        let length = reader.fill_buf().inspect(|bytes| hash.update(bytes))?.len();
        if length == 0 {
            return Ok(hex::encode(hash.finish()));
        }
        reader.consume(length);
    }
}
