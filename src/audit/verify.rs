//! Checking a log against its chain and its head, in one pass and constant memory.

use super::canonical::{self, ParseError};
use super::chain::{ChainKey, Link};
use super::dir::{AuditDir, HEAD, LOCK};
use super::entry::{Chained, Entry, Fragments, Legacy};
use super::head::Head;
use super::layout::{self, FastVerifier};
use super::lines::{Line, Lines, Position};
use super::verification::{Issue, Verification};
use super::{lock, lost, prune};
use crate::model::{FORMAT_VERSION, Repair, SessionId, Stripped};
use crate::sys::disk;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// For a log that was copied without its head.
    pub allow_missing_head: bool,
}

/// Verifies a session's log. A log that cannot be read is reported as a problem, since it may not be intact.
pub fn verify(folder: &AuditDir, id: &SessionId, key: &ChainKey, options: Options) -> Verification {
    // The lock is held only to open the files. If it cannot be had, reading the head first still ensures
    // that the head is not ahead of the log.
    let lock = disk::open(&folder.file(id, LOCK)).and_then(lock::shared);
    let (head, lines) = (Head::read(&folder.file(id, HEAD)), Lines::open(folder, id));
    // A head left by a killed prune is ignored.
    let head = head.filter(|head| !prune::is_unfinished(folder, id, key, &head.link));
    let pending = lost::pending(folder, id);
    drop(lock);

    let mut walk = Walk::new(id, key, head);
    match lines {
        Ok(mut lines) => {
            while let Some(line) = lines.next_line() {
                walk.line(line);
            }
            walk.finish(&lines, options);
        }
        Err(error) => walk.result.add(Issue::Unreadable(error.to_string()), None, None),
    }
    if pending > 0 {
        walk.result.add(Issue::Lost(pending), None, Some(walk.last.seq.saturating_add(1)));
    }
    walk.result
}

/// Verifies a log for a command that reads it. A key that cannot be read counts as no key.
pub fn verify_for_reader(folder: &AuditDir, id: &SessionId) -> Verification {
    verify(folder, id, &ChainKey::from_env().unwrap_or_default(), Options::default())
}

/// The state of one verification. After a problem it continues from the record's own seq and hash, so that later
/// problems are found too.
struct Walk<'a> {
    key: &'a ChainKey,
    head: Option<Head>,
    fast_verifier: FastVerifier,
    last: Link,
    /// Where the first chained record is.
    start: Option<Position>,
    /// Where the first of the legacy lines is.
    legacy_start: Option<Position>,
    legacy: Legacy,
    fragments: Fragments,
    has_pd_record: bool,
    /// Records whose hash is wrong both with and without the key.
    mismatches: u64,
    in_unkeyed_run: bool,
    result: Verification,
}

impl<'a> Walk<'a> {
    fn new(id: &SessionId, key: &'a ChainKey, head: Option<Head>) -> Self {
        Self {
            key,
            head,
            fast_verifier: FastVerifier::new(),
            last: Link::default(),
            start: None,
            legacy_start: None,
            legacy: Legacy::default(),
            fragments: Fragments::default(),
            has_pd_record: false,
            mismatches: 0,
            in_unkeyed_run: false,
            result: Verification {
                session: id.clone(),
                verified: 0,
                legacy: 0,
                lost: 0,
                keyed: key.is_set(),
                stripped: None,
                problems: Vec::new(),
                warnings: Vec::new(),
            },
        }
    }

    fn note(&mut self, issue: Issue, position: Position) {
        self.result.add(issue, Some(position), Some(self.last.seq.saturating_add(1)));
    }

    fn line(&mut self, line: &Line) {
        let position = line.position;
        if self.has_pd_record
            && self.fragments.is_empty()
            && let Some(chain) = self.fast_verifier.follows(&line.bytes, &self.last, self.key)
        {
            self.count_verified();
            return self.advance(self.last.seq + 1, chain, position);
        }
        match Entry::parse(&line.bytes) {
            Entry::Chained(record) => self.record(&record, line),
            Entry::Legacy(canonical) if self.start.is_none() => {
                self.legacy_start.get_or_insert(position);
                self.legacy.push(&canonical);
            }
            Entry::Legacy(_) | Entry::Unchained => self.note(Issue::Unchained, position),
            Entry::Damaged(ParseError::DuplicateKey) => self.note(Issue::DuplicateKey, position),
            Entry::Damaged(ParseError::NotJson) => {
                if !self.fragments.push(line) {
                    self.note(Issue::Garbage, position);
                }
            }
        }
    }

    fn record(&mut self, record: &Chained, line: &Line) {
        let (position, Link { seq, chain }) = (line.position, &record.link);
        if self.start.is_none() && record.version > 0 && record.legacy_sha256 != self.legacy.sha256() {
            match self.legacy_start.filter(|_| record.legacy_sha256.is_none()) {
                Some(first) => self.note(Issue::Unchained, first),
                None => self.note(Issue::LegacyChanged, position),
            }
        }
        self.start.get_or_insert(position);
        self.has_pd_record |= record.version > 0;
        if let Some(Stripped { ts, .. }) = &record.stripped {
            let stripping = self.result.stripped.get_or_insert_default();
            stripping.records += 1;
            stripping.ts = ts.max(&stripping.ts).clone();
        }
        self.check_repairs(record, line);
        match seq.checked_sub(self.last.seq) {
            Some(1) => self.check_hash(record, position),
            Some(0) | None => self.note(Issue::OutOfOrder(*seq), position),
            Some(step) => self.note(Issue::Gap(step - 1), position),
        }
        self.advance(*seq, chain, position);
    }

    /// Checks that the damaged lines before a record are exactly those listed in its `repairs`.
    fn check_repairs(&mut self, record: &Chained, line: &Line) {
        let mut listed =
            record.repairs.iter().filter(|repair| matches!(repair, Repair::Fragment { .. })).peekable();
        for (position, fragment) in self.fragments.take() {
            let is_listed = listed.next_if_eq(&&fragment).is_some();
            self.note(if is_listed { Issue::Fragment } else { Issue::Garbage }, position);
        }
        if listed.next().is_some() {
            // agent-pd's compaction leaves fragments out, and lays every record out in its own way. Stripping
            // leaves them out too.
            let untouched = layout::split(&line.bytes).is_some() && record.stripped.is_none();
            self.note(if untouched { Issue::FragmentRemoved } else { Issue::Fragment }, line.position);
        }
        for repair in &record.repairs {
            match *repair {
                Repair::HeadLost => self.note(Issue::HeadLost, line.position),
                Repair::Lost { events } => self.note(Issue::Lost(events), line.position),
                Repair::Fragment { .. } => {}
            }
        }
    }

    fn check_hash(&mut self, record: &Chained, position: Position) {
        let canonical = canonical::of_members(&record.members);
        let holds =
            |key: &ChainKey| key.link(&self.last.chain, &[&canonical]) == record.link.chain.as_bytes();
        if holds(self.key) {
            self.count_verified();
        } else if self.key.is_set() && holds(&ChainKey::default()) {
            if !std::mem::replace(&mut self.in_unkeyed_run, true) {
                self.note(Issue::WrittenWithoutKey, position);
            }
        } else if record.version > FORMAT_VERSION.into() {
            self.note(Issue::NewerFormat(record.version), position);
        } else {
            self.mismatches += 1;
            self.note(Issue::Altered, position);
        }
    }

    fn count_verified(&mut self) {
        self.result.verified += 1;
        self.in_unkeyed_run = false;
    }

    fn advance(&mut self, seq: u64, chain: &str, position: Position) {
        if self.head.as_ref().is_some_and(|head| head.link.seq == seq && head.link.chain != chain) {
            self.result.add(Issue::HeadMismatch, Some(position), Some(seq));
        }
        self.last.seq = seq;
        chain.clone_into(&mut self.last.chain);
    }

    fn finish(&mut self, lines: &Lines, options: Options) {
        self.result.legacy = self.legacy.lines;
        // An edit breaks one hash. If every hash is wrong, the likely cause is the key.
        if self.result.verified == 0 && self.mismatches > 0 && self.mismatches == self.last.seq {
            let others = std::mem::take(&mut self.result.problems);
            self.result.add(
                if self.key.is_set() { Issue::KeyWrong } else { Issue::KeyMissing },
                self.start,
                Some(1),
            );
            self.result.problems.extend(others.into_iter().filter(|note| note.kind != "altered"));
        }
        let torn = self.fragments.are_torn_writes();
        for (position, _) in self.fragments.take() {
            self.note(if torn { Issue::Fragment } else { Issue::Garbage }, position);
        }
        if let Some(cause) = lines.unreadable() {
            self.result.problems.truncate(Verification::MAX_NOTES - 1);
            self.result.add(Issue::Unreadable(cause), None, None);
        }
        if let Some(issue) = self.issue_at_end(lines.found, options) {
            let seq = matches!(issue, Issue::Truncated(_)).then(|| self.last.seq + 1);
            self.result.add(issue, None, seq);
        }
    }

    fn issue_at_end(&self, log_found: bool, options: Options) -> Option<Issue> {
        match &self.head {
            Some(head) if head.link.seq > self.last.seq => Some(match (log_found, head.written_by_pd) {
                (true, _) => Issue::Truncated(head.link.seq - self.last.seq),
                (false, true) => Issue::LogDeleted(head.link.seq),
                (false, false) => Issue::Pruned(head.link.seq),
            }),
            _ if self.start.is_none() => self.legacy_start.map(|_| Issue::NoChain),
            Some(_) => None,
            None if self.has_pd_record && !options.allow_missing_head => Some(Issue::HeadMissing),
            None => Some(Issue::NoHead),
        }
    }
}
