//! The part of a session's outline that a store has not had yet.

use std::collections::HashMap;
use std::io;

use chrono::{DateTime, Utc};

use super::cursor::Cursor;
use super::spool::SubagentEvent;
use crate::audit::{self, AuditDir, Reader};
use crate::model::SessionId;
use crate::query::identifier::Id;
use crate::query::item::Item;
use crate::sinks::{Outline, Subagent};

pub struct Outliner<'a> {
    folder: &'a AuditDir,
    session: &'a SessionId,
    /// The log from its start, read only as far as was needed.
    reader: Option<Reader>,
    first_starts: HashMap<Id, DateTime<Utc>>,
}

impl<'a> Outliner<'a> {
    pub fn new(folder: &'a AuditDir, session: &'a SessionId) -> Self {
        Self { folder, session, reader: None, first_starts: HashMap::new() }
    }

    /// The unsent part of the outline, if any. Later runs of a resumed subagent are dropped from `cursor`.
    pub fn unsent(&mut self, cursor: &mut Cursor) -> io::Result<Option<Outline>> {
        let mut subagents = Vec::new();
        for subagent in cursor.subagents.clone().into_iter().filter(|subagent| subagent.has_ended) {
            if self.is_first_run(&subagent)? {
                subagents.push(subagent);
            } else {
                cursor.subagents.retain(|known| known.id != subagent.id);
            }
        }
        let session = (!cursor.outlined).then(|| self.extent()).transpose()?;
        Ok((session.is_some() || !subagents.is_empty()).then(|| self.outline(session, subagents)))
    }

    /// The outline for `detail: minimal`. It is built from the items alone, so it reveals nothing more than they do.
    pub fn unsent_for(&self, items: &[Item], cursor: &Cursor) -> Option<Outline> {
        let start = items.iter().map(|item| item.start).min()?;
        let end = items.iter().map(|item| item.entry.timestamp).max()?;
        (!cursor.outlined).then(|| self.outline(Some((start, end)), Vec::new()))
    }

    fn outline(&self, session: Option<(DateTime<Utc>, DateTime<Utc>)>, subagents: Vec<Subagent>) -> Outline {
        let first = Reader::open(self.folder, self.session).ok().and_then(|mut log| log.next());
        let client = first.map(|record| record.client).unwrap_or_default();
        Outline { session_id: Id::new(self.session.as_str()), client, session, subagents }
    }

    fn is_first_run(&mut self, subagent: &Subagent) -> io::Result<bool> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            unopened => unopened.insert(Reader::open(self.folder, self.session)?),
        };
        while !self.first_starts.contains_key(&subagent.id)
            && let Some(record) = reader.next()
        {
            if let Some(seen) = SubagentEvent::of(&record).and_then(SubagentEvent::running) {
                self.first_starts.entry(seen.id).or_insert(seen.start);
            }
        }
        Ok(self.first_starts.get(&subagent.id).is_none_or(|start| *start == subagent.start))
    }

    /// The times of the log's first and last records.
    fn extent(&self) -> io::Result<(DateTime<Utc>, DateTime<Utc>)> {
        let Self { folder, session, .. } = *self;
        let first = Reader::open(folder, session)?.find_map(|record| record.time()).unwrap_or_default();
        let tail = Reader::near(folder, session, audit::last_seq(folder, session)?.saturating_sub(1))?;
        Ok((first, tail.filter_map(|record| record.time()).fold(first, DateTime::max)))
    }
}
