//! Pairs the records of each call, and has the detectors judge it by today's rules.

use std::io;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::call::End;
use super::{Call, Overview, Sources, upgrade, upgrader};
use crate::audit::Reader;
use crate::clients;
use crate::detect::{self, Criteria, Judging, Key, SessionState, call_key};
use crate::hook::Recorder;
use crate::model::{Capture, Outcome, Record, SessionId, Step};

/// The most open calls to track. A log with only PreToolUse events never ends its calls, and would fill the memory.
const MAX_OPEN: usize = 4096;

pub struct Replay<'a> {
    sources: Sources<'a>,
    /// The detectors' state. With `None`, each judgement is taken from its record.
    state: Option<SessionState>,
    /// Works out the facts that agent-pd's records lack.
    upgrader: Option<Recorder<'a>>,
    open: IndexMap<Key, Box<Call>>,
    pub overview: Overview,
}

impl<'a> Replay<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self {
            sources,
            state: Some(SessionState::for_replay()),
            upgrader: None,
            open: IndexMap::new(),
            overview: Overview::default(),
        }
    }

    pub(super) fn as_recorded(sources: Sources<'a>) -> Self {
        Self { state: None, ..Self::new(sources) }
    }

    /// Replays a whole session. It shows each record to `seen`, and gives each call that passes the filter to `ended`.
    pub fn session(
        sources: Sources<'a>,
        id: &SessionId,
        mut seen: impl FnMut(&Record),
        mut ended: impl FnMut(Call),
    ) -> io::Result<Overview> {
        let mut reader = Reader::open(sources.folder, id)?;
        let mut replay = Self::new(sources);
        let mut ended = |call: Call| {
            if sources.filter.takes_call(&call) {
                ended(call);
            }
        };
        reader.show_each(&mut |record| {
            seen(record);
            replay.take(record, &mut ended);
        });
        replay.overview.damage = reader.damage();
        Ok(replay.finish(&mut ended))
    }

    /// Takes in the next record, and gives the calls that it ends to `ended`.
    pub fn take(&mut self, record: &Record, ended: &mut dyn FnMut(Call)) {
        if !record.is_agent_pds() {
            return self.take_own(record, ended);
        }
        self.overview.agent_pd_records += 1;
        let upgrader = self.upgrader.get_or_insert_with(|| upgrader(self.sources, record));
        for upgraded in upgrade(upgrader, record).collect::<Vec<_>>() {
            self.take_own(&upgraded, ended);
        }
    }

    /// Of the calls that have not ended, the one with the latest record.
    pub(super) fn latest_open(&self) -> Option<&Call> {
        self.open.last().map(|(_, call)| &**call)
    }

    pub(super) fn open_calls(&mut self) -> impl Iterator<Item = &mut Call> {
        self.open.values_mut().map(|call| &mut **call)
    }

    /// Gives the calls that never ended to `ended`.
    pub fn finish(self, ended: &mut dyn FnMut(Call)) -> Overview {
        self.open.into_values().for_each(|call| ended(*call));
        self.overview
    }

    fn take_own(&mut self, record: &Record, ended: &mut dyn FnMut(Call)) {
        let time = record.time();
        self.note(record, time);
        let summary = clients::summary_of(record);
        self.overview.briefs.note(record, &summary);
        let criteria = Criteria {
            config: self.sources.rules,
            client: clients::get(record.client).profile(),
            all_clients: clients::PROFILES,
        };
        let judged = self
            .state
            .as_mut()
            .and_then(|state| detect::observe(state, criteria, record, &summary, Judging::Replay));
        // A record without facts, or without the session's paths, leaves only what was decided at the time.
        let Some(mut current) = judged.or_else(|| record.judgement.clone()) else { return };

        let key = call_key(record.tool_use_id.as_deref(), &record.agent_id, &record.digest);
        let mut earlier = self.open.shift_remove(&key);
        if record.outcome.is_none() && record.tool_use_id.is_none() {
            earlier.take().into_iter().for_each(|call| ended(*call));
        }
        let mut call = earlier.unwrap_or_else(|| {
            let project = self.overview.session_paths.known_project().cloned();
            Box::new(Call { project, ..Call::begun(record, time, &summary) })
        });
        // A later record repeats the earlier findings, but as stored they lack their subjects.
        let earlier_findings = std::mem::take(&mut call.current.findings);
        current.findings.splice(..earlier_findings.len().min(current.findings.len()), earlier_findings);
        call.current = current;
        call.provenance.clone_from(&record.provenance);
        if let Some(recorded) = &record.judgement {
            call.recorded.clone_from(recorded);
        }
        if let Some(facts) = record.facts.as_ref().filter(|_| call.findings().next().is_some()) {
            // A step without words, such as a redirection, belongs to its parent's command.
            let words = |step: &Step| {
                step.parent
                    .filter(|_| step.argv.is_empty())
                    .and_then(|at| facts.steps.get(at))
                    .unwrap_or(step)
                    .argv
                    .clone()
            };
            call.commands = facts.steps.iter().map(words).collect();
        }
        if let Some(facts) = &record.facts {
            call.text.clone_from(&summary.text);
            call.effects = facts.effects().cloned().collect();
        }
        match record.outcome {
            Some(outcome) => {
                call.outcome = Outcome::of(outcome, record.refusal);
                (call.duration_ms, call.output) = (record.duration_ms, record.output.clone());
                call.end = Some(End::at(record, time));
                ended(*call)
            }
            None => drop(self.open.insert(key, call)),
        }
        if self.open.len() > MAX_OPEN {
            self.open.drain(..MAX_OPEN / 2).for_each(|(_, call)| ended(*call));
        }
    }

    fn note(&mut self, record: &Record, time: Option<DateTime<Utc>>) {
        let overview = &mut self.overview;
        // A record that no hook made, such as that of an undo, names no client.
        overview.client = overview.client.max(record.client);
        // A later import can add a subagent's earlier records.
        overview.started = overview.started.into_iter().chain(time).min();
        overview.ended = overview.ended.max(time);
        if let Some(session_paths) = &record.session_paths {
            overview.session_paths.clone_from(session_paths);
        }
        if overview.first_prompt.is_none() {
            overview.first_prompt.clone_from(&record.prompt);
        }
        for spending in record.spending.iter().filter(|_| self.sources.filter.window.contains(time)) {
            for request in &spending.requests {
                let (tokens, cost) = overview.tokens.entry(spending.agent_id.clone()).or_default();
                *tokens += request.tokens;
                *cost = super::summary::sum([*cost, self.sources.rules.prices.cost(request)]);
            }
        }
        overview.has_secrets |= !record.secrets.is_empty()
            || record.output.as_ref().is_some_and(|output| !output.prints.is_empty());
        overview.notices.extend(&record.notices);
        overview.imported_records += u64::from(record.imported);
        overview.faults += u64::from(record.fault.is_some());
        overview.metadata_records += u64::from(record.capture == Capture::Metadata);
    }
}
