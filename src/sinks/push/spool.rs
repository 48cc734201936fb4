//! Reads a log from a given seq, and yields its entries in chunks.

use std::collections::VecDeque;
use std::io;
use std::path::Path;

use chrono::{TimeDelta, Utc};

use super::marks::Mark;
use crate::audit::Reader;
use crate::config::Detail;
use crate::model::{EventKind, Record, SessionId};
use crate::query::Exporter;
use crate::query::identifier::Id;
use crate::query::item::Item;
use crate::replay::{Call, Ledger, Sources};
use crate::sinks::Subagent;

/// How long a call may wait for the end of its turn, which brings its tokens.
const MAX_TOKEN_WAIT: TimeDelta = TimeDelta::minutes(10);

pub struct Spool<'a> {
    reader: Reader,
    /// `None` once the log has been read to its end.
    ledger: Option<Ledger<'a>>,
    queue: ItemQueue<'a>,
    /// Whether the calls of a turn that is not over are left for later.
    waits_for_tokens: bool,
    expects_tokens: bool,
    subagent_events: VecDeque<SubagentEvent>,
    /// Of the records that have been read, and that no chunk covers yet.
    marks: VecDeque<Mark>,
    /// How far the cursor may go once all that is ready has been sent.
    limit: u64,
    /// The ledger's [`Ledger::closed_seq`].
    pub closed_seq: u64,
}

struct ItemQueue<'a> {
    session: &'a SessionId,
    exporter: &'a Exporter,
    detail: Detail,
    ready: VecDeque<Item>,
}

/// A record made by a subagent, or a SessionEnd, which ends every subagent.
pub struct SubagentEvent {
    pub seq: u64,
    subagent: Option<Subagent>,
}

pub struct Chunk {
    pub items: Vec<Item>,
    pub subagent_events: Vec<SubagentEvent>,
    /// Of the records that this chunk covers.
    pub marks: Vec<Mark>,
    /// This chunk and the earlier ones cover every record up to this seq.
    pub through: u64,
    pub is_last: bool,
}

impl<'a> Spool<'a> {
    pub fn open(
        sources: Sources<'a>,
        session: &'a SessionId,
        after: u64,
        exporter: &'a Exporter,
        detail: Detail,
        waits_for_tokens: bool,
    ) -> io::Result<Self> {
        Ok(Self {
            // The record at `after` is read too, so that the ledger sees a long silence that follows it.
            reader: Reader::near(sources.folder, session, after.saturating_sub(1))?,
            ledger: Some(Ledger::new(sources)),
            queue: ItemQueue { session, exporter, detail, ready: VecDeque::new() },
            waits_for_tokens,
            expects_tokens: false,
            subagent_events: VecDeque::new(),
            marks: VecDeque::new(),
            limit: after,
            closed_seq: 0,
        })
    }

    pub fn next(&mut self, size: usize) -> io::Result<Chunk> {
        // One more than is needed tells whether this chunk is the last.
        while self.queue.ready.len() <= size && self.ledger.is_some() {
            self.read()?;
        }
        let ready = &mut self.queue.ready;
        let items: Vec<_> = ready.drain(..size.min(ready.len())).collect();
        let through = ready.front().map_or(self.limit, |next| next.seq().saturating_sub(1));
        let seen = self.subagent_events.iter().take_while(|event| event.seq <= through).count();
        let covered = self.marks.iter().take_while(|mark| mark.0 <= through).count();
        Ok(Chunk {
            marks: self.marks.drain(..covered).collect(),
            items,
            subagent_events: self.subagent_events.drain(..seen).collect(),
            through,
            is_last: ready.is_empty(),
        })
    }

    /// An error if a part of the log could not be read to its end.
    pub fn finish(self) -> io::Result<()> {
        self.reader.damage().unreadable.map_or(Ok(()), |cause| Err(io::Error::other(cause)))
    }

    fn read(&mut self) -> io::Result<()> {
        let record = self.reader.next();
        if self.reader.saw_newer_format() {
            return Err(io::Error::other("the log has records of a newer format: upgrade pd"));
        }
        match (record, &mut self.ledger) {
            (Some(record), Some(ledger)) => {
                self.limit = self.limit.max(record.seq);
                self.marks.push_back(Mark::of_record(&record));
                self.subagent_events.extend(SubagentEvent::of(&record));
                if self.waits_for_tokens {
                    let transcript = &record.transcript_path;
                    self.expects_tokens = !record.prompt_id.is_empty()
                        && (transcript.is_empty() || Path::new(transcript).exists());
                }
                ledger.take(&record, &mut |call| self.queue.take(&call));
                self.closed_seq = ledger.closed_seq();
            }
            _ => self.close(),
        }
        Ok(())
    }

    fn close(&mut self) {
        let settled = self.queue.ready.len();
        if let Some(ledger) = self.ledger.take() {
            ledger.finish(&mut |call| self.queue.take(&call));
        }
        if self.expects_tokens {
            let ready = &mut self.queue.ready;
            let is_urgent =
                |item: &Item| item.is_notable() || item.entry.timestamp < Utc::now() - MAX_TOKEN_WAIT;
            let due = ready.iter().rposition(is_urgent).map_or(0, |last| last + 1).max(settled);
            self.limit = ready.split_off(due).front().map_or(self.limit, |held| held.seq().saturating_sub(1));
        }
    }
}

impl ItemQueue<'_> {
    fn take(&mut self, call: &Call) {
        self.ready.extend(Item::with_detail(self.session, call, self.exporter, self.detail));
    }
}

impl SubagentEvent {
    pub fn of(record: &Record) -> Option<Self> {
        let subagent = if record.agent_id.is_main() {
            record.kind().filter(|kind| *kind == EventKind::SessionEnd).map(|_| None)?
        } else {
            let time = record.time()?;
            let (id, name) = (Id::new(record.agent_id.stored()), Id::of_agent(record.agent_name()));
            Some(Subagent {
                id,
                name,
                start: time,
                end: time,
                has_ended: record.kind() == Some(EventKind::SubagentStop),
            })
        };
        Some(Self { seq: record.seq, subagent })
    }

    pub fn is_end(&self) -> bool {
        self.subagent.as_ref().is_none_or(|subagent| subagent.has_ended)
    }

    pub fn running(self) -> Option<Subagent> {
        self.subagent.filter(|subagent| !subagent.has_ended)
    }

    pub fn apply(self, known: &mut Vec<Subagent>) {
        let Some(seen) = self.subagent else {
            return known.iter_mut().for_each(|subagent| subagent.has_ended = true);
        };
        match known.iter_mut().find(|subagent| subagent.id == seen.id) {
            Some(subagent) => (subagent.end, subagent.has_ended) = (seen.end, seen.has_ended),
            // The client's internal subagents record a stop without a start or a call, and are ignored.
            None if seen.has_ended => {}
            None => known.push(seen),
        }
    }
}
