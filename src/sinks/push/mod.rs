//! The push loop: bounded batches, and a cursor that moves only once the sink has dealt with one.

mod cursor;
mod entries;
mod follow;
mod marks;
mod never_ended;
mod outline;
mod queue;
mod records;
mod sender;
mod spool;
mod trouble;

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use chrono::Utc;

use cursor::Cursor;
pub use cursor::{Cursors, Progress};
pub use follow::follow;
pub use queue::Turn;
use sender::BatchSender;
pub use trouble::{Trouble, report_failure};

use crate::audit;
use crate::model::{SessionId, timestamp};
use crate::query::Exporter;
use crate::replay::Sources;
use crate::sinks::{Destination, Failure, Remedy, Sink};

/// After so many sessions in a row have found the sink down or busy, the others are left for the next round.
const MAX_BUSY: u32 = 3;
const MAX_RETRY_AFTER: std::time::Duration = std::time::Duration::from_secs(3600);

/// What a push did for one session. It can have sent some batches and then failed.
#[derive(Default)]
pub struct Pushed {
    pub sent: u64,
    pub parked: u64,
    pub dropped: u64,
    /// The cursor.
    pub forwarded: u64,
    /// Records that the sink was sent earlier, and that the log no longer holds.
    pub missing: u64,
    /// Whether the log had other records in place of some that were sent earlier.
    pub has_forked: bool,
    pub warnings: BTreeSet<String>,
    pub failure: Option<Failure>,
}

impl Pushed {
    pub fn succeeded(&self) -> bool {
        self.failure.is_none() && !self.has_forked && self.missing + self.parked + self.dropped == 0
    }
}

/// What to do with the entries that a store refused earlier.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Parked {
    #[default]
    Keep,
    Retry,
    Forget,
}

#[derive(Clone, Copy, Default)]
pub struct PushOptions<'a> {
    pub parked: Parked,
    /// For a push that goes on following the logs. Once it is set, no further batch is begun.
    pub stop: Option<&'a AtomicBool>,
}

/// One sink's pass over some sessions.
pub struct Round<'a> {
    sink: Sink<'a>,
    destination: &'a mut Destination,
    pass: Pass<'a>,
    busy_in_a_row: u32,
}

struct Pass<'a> {
    sources: Sources<'a>,
    cursors: Cursors<'a>,
    options: PushOptions<'a>,
}

impl<'a> Round<'a> {
    pub fn new(
        sources: Sources<'a>,
        sink: Sink<'a>,
        destination: &'a mut Destination,
        options: PushOptions<'a>,
    ) -> Self {
        Self {
            sink,
            destination,
            pass: Pass { sources, cursors: Cursors::new(sources.folder, sink), options },
            busy_in_a_row: 0,
        }
    }

    pub fn push(&mut self, id: &SessionId) -> Pushed {
        let mut pushed = Pushed::default();
        pushed.failure = self.catch_up(id, &mut pushed).err();
        let cursors = &self.pass.cursors;
        let cursor = cursors.read(id).unwrap_or_default();
        pushed.forwarded = cursor.forwarded_seq;
        // An error in saving the result is ignored: if the folder is not writable, the push has already failed on its
        // cursor.
        let _ = cursors
            .update_trouble(|trouble| trouble.note(id, &pushed, !cursor.parked.is_empty(), Utc::now()));
        pushed
    }

    /// Sets or clears the sink's standing fault. An error is ignored, as in [`Self::push`].
    pub fn finish(self) {
        let _ = self.pass.cursors.trouble().report(self.pass.sources.folder, self.sink);
    }

    fn catch_up(&mut self, id: &SessionId, pushed: &mut Pushed) -> Result<(), Failure> {
        let Pass { sources, cursors, options } = &self.pass;
        let is_compacted_and_sent = cursors.is_compacted_and_sent(id);
        if cursors.was_sent_elsewhere(id) {
            pushed
                .warnings
                .insert("the sink's address has changed, so the session is sent from its start".into());
        } else if !is_compacted_and_sent && let Some(seq) = cursors.reconcile(id)? {
            pushed.has_forked = true;
            let next = seq + 1;
            pushed.warnings.insert(format!(
                "the log was restored or rewritten after it was sent, so it is sent again from seq {next}"
            ));
        }
        let cursor = cursors.read(id);
        let has_parked = cursor.as_ref().is_some_and(|cursor| !cursor.parked.is_empty());
        if has_parked && options.parked == Parked::Forget {
            self.pass.change(id, |cursor| {
                cursor.dropped += std::mem::take(&mut cursor.parked).len() as u64;
                cursor.parked_never_ended.clear();
            })?;
        }
        // agent-pd's unchained lines have no seq, so a store may lack them though nothing is pending.
        let is_new_to_a_store = cursor.is_none() && matches!(self.destination, Destination::Store { .. });
        let may_lack_more = is_new_to_a_store || has_parked && options.parked == Parked::Retry;
        if !may_lack_more {
            let needs_search = cursor.is_some_and(|cursor| cursors.never_ended_due(id, &cursor).is_some());
            if !needs_search && is_compacted_and_sent {
                return Ok(());
            }
            // If the log cannot be read to its end, fall through and send the readable part.
            if let Some(progress) =
                cursors.record_progress(id).ok().filter(|progress| progress.pending() == 0)
                && (!needs_search || progress.missing() > 0)
            {
                pushed.missing = progress.missing();
                // A cursor that is newer than the compacted log spares the next push from unpacking it.
                let is_at_rest = pushed.missing == 0 && audit::compacted_state(sources.folder, id).is_some();
                return if is_at_rest { Ok(self.pass.change(id, |_| {})?) } else { Ok(()) };
            }
        }
        self.send(id, pushed)
    }

    fn send(&mut self, id: &SessionId, pushed: &mut Pushed) -> Result<(), Failure> {
        let not_before = self.pass.cursors.trouble().not_before;
        if let Some(time) = not_before.filter(|time| *time > Utc::now()) {
            let message = format!("not tried, as the server asked to wait until {}", timestamp(time));
            return Err(Failure {
                retry_after: (time - Utc::now()).to_std().ok(),
                ..Failure::new(Remedy::Skipped, message)
            });
        }
        if self.busy_in_a_row >= MAX_BUSY {
            return Err(Failure::new(Remedy::Skipped, "not tried, as the sink is down, slow or busy"));
        }
        let result = match self.destination {
            Destination::Witness(witness) => self.pass.send_records(witness.as_mut(), id, pushed),
            Destination::Store { store, detail, identify, batch_size } => {
                let exporter = Exporter::new(self.pass.sources.folder, id, identify);
                let sender = BatchSender { store: store.as_mut(), refused_in_a_row: 0 };
                self.pass.send_entries(sender, &exporter, *detail, *batch_size, id, pushed)
            }
        };
        let is_busy = result.as_ref().is_err_and(|failure| failure.remedy == Remedy::Wait);
        self.busy_in_a_row = if is_busy { self.busy_in_a_row + 1 } else { 0 };
        result
    }
}

impl Pass<'_> {
    fn should_continue(&self) -> bool {
        !self.options.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    fn change(&self, id: &SessionId, change: impl FnOnce(&mut Cursor)) -> io::Result<()> {
        let guard = self.cursors.lock()?;
        let mut cursor = self.cursors.read(id).unwrap_or_default();
        change(&mut cursor);
        self.cursors.write(&guard, id, &cursor)
    }
}
