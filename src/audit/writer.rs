//! Appending records under the session's lock, whatever state the last writer left the log in.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};

use super::chain::{ChainKey, Link};
use super::dir::{AuditDir, COMPACTED, HEAD, PLAIN, if_found, open_with, remove, with_path};
use super::entry::LEGACY_KEY;
use super::head::HeadFile;
use super::lines::Lines;
use super::prune::{self, Names};
use super::reader::Reader;
use super::tail::Tail;
use super::{canonical, chained, ending, layout, lock, lost};
use crate::model::{FORMAT_VERSION, Record, Repair, SessionId};
use crate::sys::{panics, random};

pub struct Writer {
    folder: AuditDir,
    id: SessionId,
    key: ChainKey,
    end: End,
    /// After a write that failed, `end` has to be found again.
    torn: bool,
    /// The lost events that the next record will mention.
    lost: u64,
    lock: File,
}

/// The end of a log: where the next record goes, and the damage that this record must repair or report.
struct End {
    /// `None` until there is a plain part, so that a writer that appends nothing leaves no empty session.
    log: Option<File>,
    head: HeadFile,
    last: Link,
    /// Whether pd wrote the last record, so that `verify` expects a head file.
    head_is_expected: bool,
    lacks_newline: bool,
    repairs: Vec<Repair>,
    legacy_sha256: Option<String>,
}

impl Writer {
    /// Takes the session's lock, and holds it until the writer is dropped.
    pub fn open(folder: &AuditDir, id: &SessionId, key: ChainKey) -> io::Result<Self> {
        panics::inject("open");
        let lock = lock::session(folder, id)?;
        let mut end = End::find(folder, id)?;
        if end.log.is_none() && end.head.exists() && prune::is_unfinished(folder, id, &key, &end.last) {
            Names::list(folder)?.remove_leftovers(folder, id)?;
            end = End::find(folder, id)?;
        }
        let lost = lock.metadata()?.len();
        Ok(Self { end, folder: folder.clone(), id: id.clone(), key, torn: false, lost, lock })
    }

    /// Counts events that are not in the log. The next record that any writer appends mentions them.
    pub fn count_lost(&mut self, events: u64) {
        if events > 0 {
            self.lost = self.lost.saturating_add(events);
            let _ = lost::change(&self.lock, |count| count.saturating_add(events));
        }
    }

    /// How many lost events the log's records mention. This reads the whole log.
    pub fn lost_in_records(&self) -> u64 {
        let records = Reader::open(&self.folder, &self.id).into_iter().flatten();
        records.map(|record| record.lost_before()).fold(0, u64::saturating_add)
    }

    /// The last record's seq, or 0.
    pub fn seq(&self) -> u64 {
        self.end.last.seq
    }

    /// The last record's chain hash, or an empty string.
    pub fn chain(&self) -> &str {
        &self.end.last.chain
    }

    /// Sets the record's `v`, `seq`, `nonce`, `repairs` and `chain`, and adds it to the log in one write.
    pub fn append(&mut self, record: &mut Record) -> io::Result<()> {
        panics::inject("append");
        if self.torn {
            self.end = End::find(&self.folder, &self.id)?;
        }
        let (end, path) = (&mut self.end, self.folder.file(&self.id, PLAIN));
        record.repairs.clone_from(&end.repairs);
        record.repairs.extend((self.lost > 0).then_some(Repair::Lost { events: self.lost }));
        let mut line = seal(record, &end.last, end.legacy_sha256.as_deref(), &self.key)?;
        if end.lacks_newline {
            line.insert(0, b'\n');
        }
        // Only the log's own write can fail an append. A head that cannot be written is for `verify` to find.
        if !end.head.exists() && !end.head_is_expected {
            // Writing the head first keeps a kill just after the first record from looking like a deleted head.
            let _ = end.head.write(&end.last);
        }
        let log = match &mut end.log {
            Some(log) => log,
            none => none.insert(open_with(OpenOptions::new().append(true).create(true), &path)?.0),
        };
        self.torn = true;
        log.write_all(&line).map_err(with_path(&path))?;
        self.torn = false;
        end.last = Link { seq: record.seq, chain: record.chain.clone() };
        (end.lacks_newline, end.repairs, end.legacy_sha256) = (false, Vec::new(), None);
        let _ = end.head.write(&end.last);
        if record.needs_attention() {
            // If this fails, the line is out of date for a few seconds.
            let _ = std::fs::remove_dir_all(self.folder.line_cache());
        }
        if let mentioned @ 1.. = std::mem::take(&mut self.lost) {
            let _ = lost::change(&self.lock, |count| count.saturating_sub(mentioned));
        }
        Ok(())
    }
}

/// Chains `record` after `last`, and returns its line.
pub(super) fn seal(
    record: &mut Record,
    last: &Link,
    legacy_sha256: Option<&str>,
    key: &ChainKey,
) -> io::Result<Vec<u8>> {
    let nonce = random::bytes::<16>()?;
    // A record that is stripped and chained anew keeps its version, so that it still matches the witness's copy.
    if record.v == 0 {
        record.v = FORMAT_VERSION;
    }
    record.seq = last.seq.saturating_add(1);
    record.nonce = hex::encode(nonce);

    let mut value = serde_json::to_value(&*record)?;
    if let Some(sha256) = legacy_sha256 {
        value[LEGACY_KEY] = sha256.into();
    }
    let canonical = canonical::of_value(&value)?;
    let chain = key.link(&last.chain, &[&canonical]);
    record.chain = String::from_utf8_lossy(&chain).into_owned();

    let mut line = Vec::with_capacity(canonical.len() + layout::ENDING_LEN + 1);
    layout::write(&mut line, &canonical, &chain);
    Ok(line)
}

/// Removes a plain part whose every line is in the compacted part, as a restored backup or a killed compaction leaves
/// it. The compacted part may go on beyond it, so a record appended to it could fork the chain.
fn remove_plain_if_compacted(folder: &AuditDir, id: &SessionId) -> io::Result<()> {
    let len = chained::plain_len(folder, id);
    let boundary = || Lines::open(folder, id).ok()?.boundary().ok();
    if len > 0 && boundary().is_some_and(|boundary| boundary.offset == len) {
        remove(&folder.file(id, PLAIN))?;
    }
    Ok(())
}

impl End {
    fn find(folder: &AuditDir, id: &SessionId) -> io::Result<Self> {
        let (mut head_file, head) = HeadFile::open(folder.file(id, HEAD));
        head_file.compacted_bytes = folder.file(id, COMPACTED).metadata().map_or(0, |file| file.len());
        let known_bytes = head.as_ref().map_or(0, |head| head.compacted_bytes);
        if head_file.compacted_bytes > 0 && head_file.compacted_bytes != known_bytes {
            remove_plain_if_compacted(folder, id)?;
        }
        let (log, len) =
            if_found(open_with(OpenOptions::new().append(true), &folder.file(id, PLAIN)))?.unzip();
        let len = len.unwrap_or(0);
        let ending = log.as_ref().map(|log| ending::of_plain(log, len)).transpose()?.unwrap_or_default();

        let head = head.map(|head| head.link);
        let ends_at_head = head.as_ref().is_some_and(|head| match len {
            0 => ending::compacted_ends_at(folder, id, head),
            _ => ending.chain() == Some(head.chain.as_bytes()),
        });
        let mut tail = if ends_at_head { Tail::default() } else { Tail::find(folder, id, len)? };

        let mut repairs = Vec::new();
        if tail.fragments.are_torn_writes() {
            repairs.extend(tail.fragments.take().into_iter().map(|(_, fragment)| fragment));
        }
        if head.is_none() && tail.last.is_some() {
            repairs.push(Repair::HeadLost);
        }
        let last = Link::last_of(head, tail.last);
        Ok(Self {
            log,
            head: head_file,
            head_is_expected: tail.written_by_pd,
            lacks_newline: ending.lacks_newline(),
            repairs,
            legacy_sha256: tail.legacy.sha256().filter(|_| last.seq == 0),
            last,
        })
    }
}
