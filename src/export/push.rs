//! The push loop: bounded batches, and a cursor that moves only once the sink has accepted one.

use std::sync::atomic::{AtomicBool, Ordering};

use super::cursor::{Cursors, Progress};
use super::sink::{Failure, Sink};
use crate::log::{self, ChainedLines, Folder};
use crate::model::SessionId;

/// A batch ends with the record that takes it past this. Many servers refuse a body over 1 MB.
const BATCH_BYTES: usize = 512 * 1024;
/// After so many sessions in a row have found the sink busy, the others are left for the next round.
const MAX_BUSY: u32 = 3;

/// What a push did for one session. It can have sent some batches and then failed.
#[derive(Default)]
pub struct Pushed {
    pub sent: u64,
    /// The cursor.
    pub forwarded: u64,
    /// Records that the sink was sent earlier, and that the log no longer holds.
    pub missing: u64,
    pub failure: Option<Failure>,
}

impl Pushed {
    pub fn is_well(&self) -> bool {
        self.failure.is_none() && self.missing == 0
    }
}

/// One pass over some sessions.
pub struct Round<'a> {
    folder: &'a Folder,
    sink: &'a mut dyn Sink,
    cursors: Cursors<'a>,
    stop: Option<&'a AtomicBool>,
    busy_in_a_row: u32,
}

impl<'a> Round<'a> {
    pub fn new(folder: &'a Folder, sink: &'a mut dyn Sink) -> Self {
        let cursors = Cursors::new(folder, sink.cursor_suffix());
        Self { folder, sink, cursors, stop: None, busy_in_a_row: 0 }
    }

    /// Once `stop` is set, no further batch is begun.
    pub fn until(self, stop: &'a AtomicBool) -> Self {
        Self { stop: Some(stop), ..self }
    }

    pub fn push(&mut self, id: &SessionId) -> Pushed {
        let mut pushed = Pushed { forwarded: self.cursors.read(id), ..Pushed::default() };
        if !self.cursors.is_settled(id) {
            pushed.failure = self.catch_up(id, &mut pushed).err();
        }
        pushed
    }

    fn catch_up(&mut self, id: &SessionId, pushed: &mut Pushed) -> Result<(), Failure> {
        // Of a log that cannot be read to its end, what can be read is still sent.
        match self.cursors.progress(id) {
            Ok(progress) if progress.pending() == 0 => self.settle(id, progress, pushed),
            _ => self.send_all(id, pushed),
        }
    }

    fn settle(&self, id: &SessionId, progress: Progress, pushed: &mut Pushed) -> Result<(), Failure> {
        (pushed.forwarded, pushed.missing) = (progress.forwarded, progress.missing());
        if pushed.missing == 0 && log::at_rest(self.folder, id).is_some() {
            // A cursor that is newer than the compacted log spares the next push from unpacking it.
            let turn = self.cursors.take_turn()?;
            self.cursors.write(&turn, id, self.cursors.read(id))?;
        }
        Ok(())
    }

    fn send_all(&mut self, id: &SessionId, pushed: &mut Pushed) -> Result<(), Failure> {
        if self.busy_in_a_row >= MAX_BUSY {
            return Err(Failure::new("not tried, as the sink is slow or busy"));
        }
        let mut lines = ChainedLines::near(self.folder, id, pushed.forwarded)?;
        let mut batch = Vec::new();
        while !self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            let turn = self.cursors.take_turn()?;
            // Another push may have had a turn since our last.
            pushed.forwarded = pushed.forwarded.max(self.cursors.read(id));
            let (mut records, mut through) = (0, pushed.forwarded);
            batch.clear();
            while batch.len() < BATCH_BYTES
                && let Some((stamp, line)) = lines.next_after(pushed.forwarded)
            {
                batch.extend(line);
                batch.push(b'\n');
                (records, through) = (records + 1, through.max(stamp.seq));
            }
            if records == 0 {
                break;
            }
            let result = self.sink.send(id, &batch);
            let is_busy = result.as_ref().is_err_and(|failure| failure.is_busy);
            self.busy_in_a_row = if is_busy { self.busy_in_a_row + 1 } else { 0 };
            result?;
            self.cursors.write(&turn, id, through)?;
            (pushed.sent, pushed.forwarded) = (pushed.sent + records, through);
        }
        Ok(lines.finish()?)
    }
}
