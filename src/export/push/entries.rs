//! Sending a session's entries to a store.

use std::collections::BTreeSet;
use std::io;

use chrono::{DateTime, Utc};

use super::courier::Courier;
use super::cursor::Cursor;
use super::spool::{Chunk, Spool};
use super::{Parked, Pass, Pushed};
use crate::export::identifier::Id;
use crate::export::item::{Item, Minimal};
use crate::export::sinks::{Batch, Failure, Outline};
use crate::log::{self, Folder, Reader};
use crate::model::SessionId;
use crate::rules::Detail;

impl Pass<'_> {
    pub(super) fn send_entries(
        &self,
        mut courier: Courier,
        detail: Detail,
        size: usize,
        id: &SessionId,
        pushed: &mut Pushed,
    ) -> Result<(), Failure> {
        let start = self.cursors.read(id).unwrap_or_default();
        let retried = if self.manner.parked == Parked::Retry { start.parked } else { BTreeSet::new() };
        let after = retried.first().map_or(start.forwarded_seq, |first| first.saturating_sub(1));
        let is_patient = self.manner.stop.is_some() && detail != Detail::Minimal;
        let mut spool = Spool::open(self.sources, id, after, detail, is_patient)?;
        let has_unchained_to_send = self.cursors.read(id).is_none() || retried.contains(&0);
        while self.goes_on() {
            let mut chunk = spool.next(size)?;
            let turn = self.cursors.take_turn()?;
            // Another push may have had a turn since our last.
            let mut cursor = self.cursors.read(id).unwrap_or_default();
            chunk.sightings.retain(|sighting| sighting.seq > cursor.forwarded_seq);
            chunk.items.retain(|item| match item.seq() {
                0 => has_unchained_to_send,
                seq => seq > cursor.forwarded_seq || retried.contains(&seq) && cursor.parked.contains(&seq),
            });
            let is_last = chunk.is_last;
            let result = self.send_chunk(&mut courier, chunk, detail, id, &mut cursor, pushed);
            // A cursor at 0 says that all the unchained lines have gone.
            if cursor.forwarded_seq > 0 || is_last && result.is_ok() {
                self.cursors.write(&turn, id, &cursor)?;
            }
            result?;
            if is_last {
                break;
            }
        }
        Ok(spool.finish()?)
    }

    fn send_chunk(
        &self,
        courier: &mut Courier,
        chunk: Chunk,
        detail: Detail,
        id: &SessionId,
        cursor: &mut Cursor,
        pushed: &mut Pushed,
    ) -> Result<(), Failure> {
        let Chunk { mut items, sightings, through, .. } = chunk;
        let mut unfit = 0;
        if detail == Detail::Minimal {
            unfit = items.iter().filter(|item| matches!(item.minimal(), Minimal::Refused)).count() as u64;
            items.retain(|item: &Item| matches!(item.minimal(), Minimal::Fields(_)));
        }
        let mut outline = None;
        if courier.store.wants_outline() {
            sightings.into_iter().for_each(|sighting| sighting.apply(&mut cursor.subagents));
            let subagents: Vec<_> =
                cursor.subagents.iter().filter(|subagent| subagent.has_ended).cloned().collect();
            if !items.is_empty() || !subagents.is_empty() {
                let session = (!cursor.outlined).then(|| extent(self.sources.folder, id)).transpose()?;
                outline = Some(Outline { session_id: Id::new(id.as_str()), session, subagents });
            }
        }
        if (!items.is_empty() || outline.is_some())
            && courier.deliver(Batch { items: &items, outline: outline.as_ref() }, cursor, pushed)?
            && outline.is_some()
        {
            cursor.outlined = true;
            cursor.subagents.retain(|subagent| !subagent.has_ended);
        }
        (cursor.dropped, pushed.dropped) = (cursor.dropped + unfit, pushed.dropped + unfit);
        cursor.forwarded_seq = cursor.forwarded_seq.max(through);
        Ok(())
    }
}

/// The times of a log's first and last records.
fn extent(folder: &Folder, id: &SessionId) -> io::Result<(DateTime<Utc>, DateTime<Utc>)> {
    let first = Reader::open(folder, id)?.find_map(|record| record.time()).unwrap_or_default();
    let tail = Reader::near(folder, id, log::last_seq(folder, id)?.saturating_sub(1))?;
    Ok((first, tail.filter_map(|record| record.time()).fold(first, DateTime::max)))
}
