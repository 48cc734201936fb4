//! Reads a log's records, whether pd or agent-pd wrote them, and skips damaged lines.

use std::{fmt, io};

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::canonical::{self, PythonExtensions};
use super::chained::ChainedLines;
use super::dir::{AuditDir, HEAD};
use super::head::Head;
use super::lines::{Lines, trim};
use super::lost;
use crate::model::{FORMAT_VERSION, Record, SessionId, count};

/// The records that a log held when it was opened. It takes no lock, and checks no hash.
pub struct Reader {
    lines: Lines,
    damage: Damage,
    /// The seq of the latest record; `None` before the first, if reading began in the middle.
    last_seq: Option<u64>,
    /// The lines skipped since that record, each of which may have been a record.
    skipped: u64,
    /// The seq in the head file, where the log should end.
    head_seq: u64,
    bytes_read: u64,
}

/// What a [`Reader`] has had to leave out so far, or found to be absent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Damage {
    /// The first sign that the log was changed, if a caller has checked its hashes.
    pub broken: Option<String>,
    /// Records that the chain or the head names, and the log lacks.
    pub missing: u64,
    /// Events that the hook counted as lost.
    pub lost: u64,
    /// Lines that hold no record.
    pub lines: u64,
    /// Records of a format version that this program does not know.
    pub newer: u64,
    /// Why a file could not be read to its end.
    pub unreadable: Option<String>,
}

impl Damage {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { broken, missing, lost, lines, newer, unreadable } = self.clone();
        let parts = [
            broken,
            (missing > 0).then(|| format!("{} missing", count(missing, "record"))),
            (lost > 0).then(|| format!("{} lost before reaching the log", count(lost, "event"))),
            (lines > 0).then(|| format!("{} skipped", count(lines, "damaged line"))),
            (newer > 0).then(|| format!("{} of a newer format skipped: upgrade pd", count(newer, "record"))),
            unreadable,
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

impl Reader {
    /// A session that has no log has no records.
    pub fn open(folder: &AuditDir, id: &SessionId) -> io::Result<Self> {
        // Reading the head first ensures that it is not ahead of the log.
        let head_seq = Head::read(&folder.file(id, HEAD)).map_or(0, |head| head.link.seq);
        let lines = Lines::open(folder, id)?;
        let damage = Damage { lost: lost::pending(folder, id), ..Damage::default() };
        Ok(Self { damage, last_seq: Some(0), head_seq, ..Self::of(lines) })
    }

    /// Starts reading at or before the record after `seq`, and close to it if that record is not compacted.
    pub fn near(folder: &AuditDir, id: &SessionId, seq: u64) -> io::Result<Self> {
        ChainedLines::near(folder, id, seq).map(|chained| Self::of(chained.lines))
    }

    pub fn saw_newer_format(&self) -> bool {
        self.damage.newer > 0
    }

    pub(super) fn of(lines: Lines) -> Self {
        Self { lines, damage: Damage::default(), last_seq: None, skipped: 0, head_seq: 0, bytes_read: 0 }
    }

    pub(super) fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Counts the records up to `seq` that were neither read nor skipped.
    fn expect_through(&mut self, seq: u64) {
        let unseen = self.last_seq.map_or(0, |last| seq.saturating_sub(last));
        self.damage.missing += unseen.saturating_sub(std::mem::take(&mut self.skipped));
        self.last_seq = self.last_seq.max(Some(seq));
    }

    fn account_for(&mut self, record: &Record) {
        if let Some(previous) = record.seq.checked_sub(1) {
            self.expect_through(previous);
            self.last_seq = self.last_seq.max(Some(record.seq));
        }
        self.damage.lost = self.damage.lost.saturating_add(record.lost_before());
    }

    pub fn damage(&self) -> Damage {
        Damage { unreadable: self.lines.unreadable(), ..self.damage.clone() }
    }
}

impl Iterator for Reader {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            let Some(line) = self.lines.next_line() else {
                self.expect_through(self.head_seq);
                return None;
            };
            self.bytes_read += line.bytes.len() as u64;
            match parse_record(&line.bytes) {
                Some(record) if record.v > FORMAT_VERSION => self.damage.newer += 1,
                Some(record) if record.seq > 0 || !record.event.is_empty() => {
                    self.account_for(&record);
                    return Some(record);
                }
                _ => self.damage.lines += 1,
            }
            self.skipped += 1;
        }
    }
}

/// The time of the first record that is not compacted.
pub fn plain_since(folder: &AuditDir, id: &SessionId) -> Option<DateTime<Utc>> {
    Reader::of(Lines::plain_from(folder, id, 0).ok()?).find_map(|record| record.time())
}

pub fn parse_record(line: &[u8]) -> Option<Record> {
    let line = trim(line);
    // serde would take an array for a struct too.
    if let Ok(text) = std::str::from_utf8(line)
        && text.starts_with('{')
        && let Ok(record) = serde_json::from_str(text)
    {
        return Some(record);
    }
    parse_leniently(line)
}

/// Parses a record that is deeply nested, has a newer format, or is agent-pd's and has fields of unexpected types.
fn parse_leniently(line: &[u8]) -> Option<Record> {
    // This pass bounds the depth, so the next needs no limit of its own.
    let text = canonical::of_members(&canonical::members(line, PythonExtensions::Replace).ok()?);
    let mut parser = serde_json::Deserializer::from_slice(&text);
    parser.disable_recursion_limit();
    let mut fields = Map::deserialize(&mut parser).ok()?;
    match fields.get("v").and_then(Value::as_u64) {
        Some(v) if v > FORMAT_VERSION.into() => return Some(Record { v: u32::MAX, ..Record::default() }),
        Some(_) => {}
        None => fields.retain(|key, value| coerce(key, value)),
    }
    Record::deserialize(Value::Object(fields)).ok()
}

/// Makes a value fit its field, as text if need be. False if it cannot.
fn coerce(key: &str, value: &mut Value) -> bool {
    let fits = |value: &Value| Record::deserialize(json!({ key: value })).is_ok();
    fits(value)
        || !value.is_null() && {
            *value = value.to_string().into();
            fits(value)
        }
}
