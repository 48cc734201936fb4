//! Replays logs as they grow, and reports each change to a call.

use std::collections::HashMap;
use std::io;

use indexmap::IndexMap;

use super::{Call, Overview, Replay, Sources};
use crate::audit::{Bookmark, Follower};
use crate::model::{AgentId, EventKind, Finding, Record, SessionId};

/// The most sessions to keep in memory, as a killed one records no SessionEnd. Past this, the longest idle is evicted.
const MAX_ACTIVE: usize = 32;

/// A change to a call: it began, got another finding, or ended.
pub struct CallUpdate<'a> {
    pub session: &'a SessionId,
    pub overview: &'a Overview,
    pub agent: &'a LiveAgent,
    pub call: &'a Call,
    pub began: bool,
    /// True at most once for a call, which is then complete.
    pub ended: bool,
    /// The findings that no earlier update of the call included.
    pub findings: &'a [Finding],
}

/// An agent of a session.
pub struct LiveAgent {
    /// From 1, among the session's agents of its type.
    pub number: usize,
    pub brief: Option<String>,
    name: String,
}

pub struct Live<'a> {
    sources: Sources<'a>,
    /// The one longest idle first.
    active: IndexMap<SessionId, Session<'a>>,
    /// For each session that is not in memory, the position up to which its records were reported.
    evicted: HashMap<SessionId, Bookmark>,
}

struct Session<'a> {
    follower: Follower,
    /// Records up to here were already reported, and are replayed only to rebuild the detectors' state.
    reported: Bookmark,
    calls: Calls<'a>,
}

struct Calls<'a> {
    replay: Replay<'a>,
    agents: HashMap<AgentId, LiveAgent>,
    /// How many findings each open call had when last seen, by its `seq`.
    open: HashMap<u64, usize>,
}

impl<'a> Live<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self { sources, active: IndexMap::new(), evicted: HashMap::new() }
    }

    /// Marks the log's current records as reported, without replaying them.
    pub fn skip_past(&mut self, id: &SessionId) -> io::Result<()> {
        self.evicted.insert(id.clone(), Bookmark::end_of(self.sources.folder, id)?);
        Ok(())
    }

    /// Reads the log's new records, and passes each change to `on_update`.
    pub fn catch_up(
        &mut self,
        id: &SessionId,
        on_update: &mut impl FnMut(&CallUpdate) -> io::Result<()>,
    ) -> io::Result<()> {
        let folder = self.sources.folder;
        let mut session = match (self.active.shift_remove(id), self.evicted.get(id)) {
            (Some(session), _) => session,
            (None, Some(reported)) if reported.ends_compacted(folder, id) => return Ok(()),
            (None, _) => Session::new(self.sources, self.evicted.remove(id).unwrap_or_default()),
        };
        let mut over = false;
        let read = session.follower.read(folder, id, |record, at| {
            over = record.kind() == Some(EventKind::SessionEnd);
            let is_new = at > session.reported;
            session.calls.take(id, &record, &mut |update| if is_new { on_update(update) } else { Ok(()) })
        });
        let log_start = Bookmark::default();
        match read {
            // The log was pruned or cut, so the file of this name is a new log and is read afresh.
            Ok(false) if session.follower.reached > log_start => return self.catch_up(id, on_update),
            Ok(false) => {}
            Ok(true) if !over => drop(self.active.insert(id.clone(), session)),
            _ => self.evict(id.clone(), &session),
        }
        if self.active.len() > MAX_ACTIVE
            && let Some((id, session)) = self.active.shift_remove_index(0)
        {
            self.evict(id, &session);
        }
        read.map(drop)
    }

    fn evict(&mut self, id: SessionId, session: &Session) {
        self.evicted.insert(id, session.reported.max(session.follower.reached));
    }
}

impl<'a> Session<'a> {
    fn new(sources: Sources<'a>, reported: Bookmark) -> Self {
        let calls = Calls { replay: Replay::new(sources), agents: HashMap::new(), open: HashMap::new() };
        Self { follower: Follower::default(), reported, calls }
    }
}

impl Calls<'_> {
    fn take(
        &mut self,
        session: &SessionId,
        record: &Record,
        on_update: &mut impl FnMut(&CallUpdate) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut brief = record.subagent.as_ref().and_then(|subagent| subagent.brief.clone());
        let mut ended = Vec::new();
        self.replay.take(record, &mut |call| ended.push(call));
        let open = self.replay.latest_open().map(|call| (call, false));
        for (call, ended) in ended.iter().map(|call| (call, true)).chain(open) {
            let all: Vec<_> = call.findings().cloned().collect();
            let before =
                if ended { self.open.remove(&call.seq) } else { self.open.insert(call.seq, all.len()) };
            let findings = all.get(before.unwrap_or(0)..).unwrap_or_default();
            if before.is_some() && !ended && findings.is_empty() {
                continue;
            }
            if !self.agents.contains_key(&call.agent_id) {
                let number = 1 + self.agents.values().filter(|agent| agent.name == call.agent).count();
                let member = LiveAgent { number, brief: brief.take(), name: call.agent.clone() };
                self.agents.insert(call.agent_id.clone(), member);
            }
            let (overview, agent) = (&self.replay.overview, &self.agents[&call.agent_id]);
            on_update(&CallUpdate {
                session,
                overview,
                agent,
                call,
                began: before.is_none(),
                ended,
                findings,
            })?;
        }
        Ok(())
    }
}
