//! A session's files as one event uses them: it takes the lock, recalls what is known, and stores the result. A
//! failure of any of that, even a panic, is a value, so the event is still judged.

use std::io;

use super::Recorder;
use super::keys::{FingerprintKey, KeyOrigin};
use super::state::State;
use crate::audit::{self, AuditDir, ChainKey, Reader, Writer};
use crate::model::{Capture, Notice, Record, SessionId};
use crate::sys::panics;

pub struct SessionFiles<'a> {
    pub folder: AuditDir,
    pub id: &'a SessionId,
    pub chain_key: ChainKey,
    pub key: FingerprintKey,
}

/// The session's lock is held for as long as `log` is `Ok`.
pub struct Session<'a> {
    files: &'a SessionFiles<'a>,
    log: io::Result<Writer>,
    pub state: Option<State>,
}

impl SessionFiles<'_> {
    /// With an earlier `failure` the lock is not tried again, since each try may wait for seconds.
    pub fn open(&self, failure: Option<io::Error>) -> Session<'_> {
        let lock = || panics::catch(|| Writer::open(&self.folder, self.id, self.chain_key.clone()))?;
        let mut log = failure.map_or_else(lock, Err);
        // Under a temporary key the state would look damaged, and be overwritten.
        let mut state = (self.key.origin != KeyOrigin::Temporary)
            .then(|| panics::catch(|| State::open(&self.folder, self.id, &self.key.bytes)).ok()?.ok())
            .flatten();
        if let (Ok(log), Some(state)) = (&mut log, &mut state) {
            let _ = panics::catch(|| state.align_with(log));
        }
        Session { files: self, log, state }
    }
}

impl Session<'_> {
    /// The folder in which the session started, from its state or else from its first records.
    pub fn start(&self) -> Option<String> {
        self.state.as_ref().and_then(|state| state.summary.start.clone()).or_else(|| {
            self.log.as_ref().ok().filter(|log| log.seq() > 0)?;
            let records = || Reader::open(&self.files.folder, self.files.id).ok();
            panics::catch(|| records()?.take(16).map(|record| record.cwd).find(|cwd| !cwd.is_empty())).ok()?
        })
    }

    /// Whether the log has no record yet.
    pub fn is_new(&self) -> bool {
        self.log.as_ref().is_ok_and(|log| log.seq() == 0)
    }

    /// Gives the recorder what the session knows. Returns a notice if some of that is lost.
    pub fn resume(&mut self, recorder: &mut Recorder<'_>) -> Option<Notice> {
        let state = self.state.as_ref();
        (recorder.state, recorder.known, recorder.documents) =
            state.map(|state| (state.session_state(), state.known(), state.documents())).unwrap_or_default();
        let known_up_to = state.map_or(0, |state| state.summary.seq);
        if self.log.as_ref().is_ok_and(|log| known_up_to >= log.seq()) {
            return None;
        }
        panics::catch(|| self.catch_up(recorder, known_up_to)).unwrap_or(Some(Notice::StateLost))
    }

    /// Takes in the records after `seq`. Returns a notice if they do not give back all that was known.
    fn catch_up(&mut self, recorder: &mut Recorder<'_>, seq: u64) -> Option<Notice> {
        panics::inject("read");
        let SessionFiles { folder, id, key, .. } = self.files;
        let Ok(mut reader) = Reader::near(folder, id, seq) else { return Some(Notice::StateLost) };
        let (mut is_complete, mut key_id) = (true, None);
        for record in
            reader.by_ref().filter(|record| record.seq > seq && record.v > 0 && record.reported.is_none())
        {
            is_complete &= record.capture != Capture::Metadata;
            recorder.recall(&record);
            // A hook that was killed after its append has not added the losses that its record mentions.
            if let Some(state) = &mut self.state {
                state.summary.lost = state.summary.lost.saturating_add(record.lost_before());
            }
            key_id = record.key_id.or(key_id);
        }
        let key_changed = match key_id {
            Some(key_id) => key_id != key.id(),
            // Format 1 does not name its key.
            None => key.origin == KeyOrigin::Created && !recorder.known.unsaved().is_empty(),
        };
        if key_changed && key.origin != KeyOrigin::Temporary {
            return Some(Notice::FingerprintKeyChanged);
        }
        (!is_complete || reader.damage().unreadable.is_some()).then_some(Notice::StateLost)
    }

    /// If a lookup has found the state damaged, empties it so that it is rebuilt, and returns true.
    pub fn restart_if_damaged(&mut self) -> bool {
        self.state.as_mut().filter(|state| state.is_damaged()).map(State::restart).is_some()
    }

    /// Releases the lock, and returns the error if it could not be had. What `recorder` has caught up on is saved
    /// first, so that the log is not read twice.
    pub fn release(self, recorder: Option<&Recorder<'_>>) -> Option<io::Error> {
        if let (Ok(log), Some(state), Some(recorder)) = (&self.log, self.state, recorder)
            && state.summary.seq < log.seq()
        {
            let _ = panics::catch(|| state.save(recorder, log));
        }
        self.log.err()
    }

    /// Appends the records, or counts the event as lost, and releases the lock.
    pub fn store(self, records: &mut [Record], recorder: &Recorder<'_>) -> io::Result<()> {
        let mut log = self.log.inspect_err(|_| audit::count_lost(&self.files.folder, self.files.id))?;
        let appended = panics::catch(|| records.iter_mut().try_for_each(|record| log.append(record)));
        let appended = appended.and_then(|result| result).inspect_err(|_| log.count_lost(1));
        // The state is saved even if the log is not, so that a secret seen on a full disk is still followed. What cannot
        // be saved here, the next hook rebuilds from the log.
        if let Some(mut state) = self.state.filter(|_| !records.is_empty()) {
            if appended.is_ok() {
                state.summary.lost =
                    records.iter().map(Record::lost_before).fold(state.summary.lost, u64::saturating_add);
            }
            let _ = panics::catch(|| state.save(recorder, &log));
        }
        appended
    }
}
