//! Pairs the records of each call, and has the detectors judge it by today's rules.

use std::collections::BTreeSet;
use std::io;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::briefs::Briefs;
use super::{Sources, Spend, upgrade, upgrader};
use crate::audit::{Damage, Reader};
use crate::clients::{self, Action};
use crate::detect::{self, Criteria, Judging, Key, SessionState, call_key};
use crate::hook::Recorder;
use crate::model::{
    AbsPath, AgentId, CallSummary, Capture, ClientKind, Effect, Finding, Judgement, Notice, Outcome, Output,
    Provenance, Record, Reported, SessionId, SessionPaths, Step, Tokens, ToolKind, Verdict,
};

/// The most open calls to track. A log with only PreToolUse events never ends its calls, and would fill the memory.
const MAX_OPEN: usize = 4096;

/// A tool call, whatever number of events it took.
#[derive(Clone, Debug)]
pub struct Call {
    /// The seq of its first record. `time` is that record's too.
    pub seq: u64,
    pub time: Option<DateTime<Utc>>,
    /// The chain value that its first record was written with.
    chain: String,
    pub client: ClientKind,
    pub agent_id: AgentId,
    /// The agent's type, or `main`.
    pub agent: String,
    pub agent_label: Option<String>,
    pub tool: String,
    pub kind: ToolKind,
    pub tool_use_id: Option<String>,
    /// The command, path, URL or query. Empty under `capture: metadata`.
    pub text: String,
    pub effects: Vec<Effect>,
    /// The words of each step's command, if the call has a finding.
    pub commands: Vec<Vec<String>>,
    /// The project that the session was in.
    pub project: Option<AbsPath>,
    /// For an MCP tool, its server and its operation.
    pub mcp: Option<(String, String)>,
    /// What the hook decided at the time. Only this says what pd answered.
    pub recorded: Judgement,
    /// What today's rules decide. Where the log holds too little for that, it is the same as `recorded`.
    pub current: Judgement,
    pub outcome: Outcome,
    pub duration_ms: Option<u64>,
    pub output: Option<Output>,
    pub prompt_id: String,
    /// A keyed hash of its tool and input, and the folder that it was made in.
    pub digest: String,
    pub cwd: String,
    /// Whether `pd allow` applied to it.
    pub is_permitted: bool,
    /// From its latest record. `None` if no hook of this format saw the call.
    pub provenance: Option<Provenance>,
    /// `None` until a record ends the call, or [`Self::into_never_ended`] closes it.
    pub end: Option<End>,
    /// Its share of the tokens, which only a [`super::Ledger`] works out.
    pub spend: Option<Spend>,
    /// Set if this is an agent's own report and not a tool call. Only a [`super::Ledger`] yields these.
    pub reported: Option<Box<Reported>>,
}

impl Call {
    fn begun(record: &Record, time: Option<DateTime<Utc>>, summary: &CallSummary) -> Self {
        Self {
            seq: record.seq,
            time,
            chain: record.original_chain().into(),
            client: record.client,
            agent_id: record.agent_id.clone(),
            agent: record.agent_name().into(),
            agent_label: record.agent_label.clone(),
            tool: record.tool_name.clone(),
            kind: summary.kind,
            tool_use_id: record.tool_use_id.clone(),
            text: summary.text.to_string(),
            effects: Vec::new(),
            commands: Vec::new(),
            project: None,
            mcp: match (summary.kind == ToolKind::Mcp)
                .then(|| clients::get(record.client).action(&record.tool_name, &record.tool_input))
            {
                Some(Action::Mcp { server, operation }) => Some((server, operation)),
                _ => None,
            },
            recorded: Judgement::default(),
            current: Judgement::default(),
            outcome: Outcome::NeverEnded,
            duration_ms: None,
            output: None,
            prompt_id: record.prompt_id.clone(),
            digest: record.digest.clone(),
            cwd: record.cwd.clone(),
            is_permitted: record.permit.is_some(),
            provenance: None,
            end: None,
            spend: None,
            reported: None,
        }
    }

    /// The findings to show: each that stopped the call and that today's rules no longer have, then today's.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let is_gone = |recorded: &&Finding| {
            self.recorded.objected_by(recorded.rule)
                && !self.current.findings.iter().any(|current| current.rule == recorded.rule)
        };
        self.recorded.findings.iter().filter(is_gone).chain(&self.current.findings)
    }

    /// The verdict to show: the objection that pd sent, or else what today's rules decide.
    pub fn verdict(&self) -> (Verdict, u8) {
        let judgement = if self.recorded.answer() == Verdict::Pass { &self.current } else { &self.recorded };
        (judgement.verdict, judgement.risk)
    }

    /// Closes the call as one that has no outcome. Its first record stands in for the end, so the entry's id and time
    /// do not depend on when the session was found to be over. agent-pd's unchained lines have no seq for a cursor to
    /// track, and stay open.
    pub fn into_never_ended(self) -> Self {
        let end = End {
            seq: self.seq,
            chain: self.chain.clone(),
            time: self.time,
            event: String::new(),
            number: None,
        };
        let end = (self.seq > 0).then_some(end);
        Self { outcome: Outcome::NeverEnded, duration_ms: None, output: None, end, ..self }
    }

    pub fn reported(record: &Record) -> Option<Self> {
        let (reported, time) = (record.reported.as_ref()?, record.time());
        let Reported { duration_ms, tokens_input, tokens_output, cost_usd, .. } = *reported;
        let spend = Spend { input: tokens_input.unwrap_or(0), output: tokens_output.unwrap_or(0), cost_usd };
        Some(Self {
            duration_ms,
            outcome: Outcome::Unknown,
            end: Some(End {
                seq: record.seq,
                chain: record.original_chain().into(),
                time,
                event: record.event.clone(),
                number: None,
            }),
            spend: Some(spend).filter(|spend| *spend != Spend::default()),
            reported: Some(Box::new(reported.clone())),
            ..Self::begun(record, time, &CallSummary::default())
        })
    }
}

/// The record that ended a call.
#[derive(Clone, Debug)]
pub struct End {
    pub seq: u64,
    /// As it was written, even if the log has been stripped since.
    pub chain: String,
    pub time: Option<DateTime<Utc>>,
    pub event: String,
    /// The record's `call_number`.
    pub number: Option<u64>,
}

/// What is known of a session as a whole.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    pub client: ClientKind,
    pub session_paths: SessionPaths,
    pub started: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    pub first_prompt: Option<String>,
    pub briefs: Briefs,
    pub notices: BTreeSet<Notice>,
    pub damage: Damage,
    /// Payloads that could not be read whole.
    pub faults: u64,
    pub has_secrets: bool,
    pub agent_pd_records: u64,
    pub metadata_records: u64,
    pub imported_records: u64,
    /// Each agent's tokens, and the cost in dollars of those whose price is known.
    pub tokens: IndexMap<AgentId, (Tokens, Option<f64>)>,
}

impl Overview {
    /// What to say, before anything else, of a log that is broken or incomplete.
    pub fn damage_warning(&self) -> Option<String> {
        let damage = &self.damage;
        (!damage.is_empty()).then(|| format!("This log is not whole: {damage}; run `pd verify`."))
    }

    /// Further remarks about the log that limit how far its findings can be trusted.
    pub fn caveats(&self) -> Vec<String> {
        let with_count = |(what, records): (&str, Option<u64>)| {
            records
                .map_or(what.into(), |records| format!("{what} ({})", crate::model::count(records, "record")))
        };
        self.kinds_of_caveats().map(with_count).collect()
    }

    /// Each remark, with the number of records that it holds for if those are counted.
    pub fn kinds_of_caveats(&self) -> impl Iterator<Item = (&'static str, Option<u64>)> {
        let counted = [
            ("some events could not be read whole", self.faults),
            ("recorded by agent-pd, so judged against today's disk and settings", self.agent_pd_records),
            ("imported, so judged without the files of the time", self.imported_records),
            ("metadata only, so the findings are as decided at the time", self.metadata_records),
        ];
        let counted =
            counted.into_iter().filter(|(_, count)| *count > 0).map(|(what, count)| (what, Some(count)));
        self.notices.iter().map(|notice| (notice.describe(), None)).chain(counted)
    }

    pub fn cost_usd(&self) -> Option<f64> {
        super::summary::sum(self.tokens.values().map(|(_, cost)| *cost))
    }
}

pub struct Replay<'a> {
    sources: Sources<'a>,
    /// The detectors' state. With `None`, each judgement is taken from its record.
    state: Option<SessionState>,
    /// Works out the facts that agent-pd's records lack.
    upgrader: Option<Recorder<'a>>,
    open: IndexMap<Key, Call>,
    pub overview: Overview,
}

impl<'a> Replay<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self {
            sources,
            state: Some(SessionState::default()),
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
        for record in reader.by_ref() {
            seen(&record);
            replay.take(record, &mut ended);
        }
        replay.overview.damage = reader.damage();
        Ok(replay.finish(&mut ended))
    }

    /// Takes in the next record, and gives the calls that it ends to `ended`.
    pub fn take(&mut self, record: Record, ended: &mut impl FnMut(Call)) {
        if !record.is_agent_pds() {
            return self.take_own(record, ended);
        }
        self.overview.agent_pd_records += 1;
        let upgrader = self.upgrader.get_or_insert_with(|| upgrader(self.sources, &record));
        for upgraded in upgrade(upgrader, &record).collect::<Vec<_>>() {
            self.take_own(upgraded, ended);
        }
    }

    /// Of the calls that have not ended, the one with the latest record.
    pub(super) fn latest_open(&self) -> Option<&Call> {
        self.open.last().map(|(_, call)| call)
    }

    pub(super) fn open_calls(&mut self) -> impl Iterator<Item = &mut Call> {
        self.open.values_mut()
    }

    /// Gives the calls that never ended to `ended`.
    pub fn finish(self, ended: &mut impl FnMut(Call)) -> Overview {
        self.open.into_values().for_each(ended);
        self.overview
    }

    fn take_own(&mut self, record: Record, ended: &mut impl FnMut(Call)) {
        let time = record.time();
        self.note(&record, time);
        let summary = clients::summary_of(&record);
        self.overview.briefs.note(&record, &summary);
        let criteria = Criteria {
            config: self.sources.rules,
            client: clients::get(record.client).profile(),
            all_clients: clients::PROFILES,
        };
        let judged = self
            .state
            .as_mut()
            .and_then(|state| detect::observe(state, criteria, &record, &summary, Judging::Replay));
        // A record without facts, or without the session's paths, leaves only what was decided at the time.
        let Some(mut current) = judged.or_else(|| record.judgement.clone()) else { return };

        let key = call_key(record.tool_use_id.as_deref(), &record.agent_id, &record.digest);
        let mut earlier = self.open.shift_remove(&key);
        if record.outcome.is_none() && record.tool_use_id.is_none() {
            earlier.take().map(&mut *ended);
        }
        let mut call = match earlier {
            Some(earlier) if record.facts.is_some() => Call { text: summary.into_owned().text, ..earlier },
            Some(earlier) => earlier,
            None => Call {
                project: self.overview.session_paths.known_project().cloned(),
                ..Call::begun(&record, time, &summary)
            },
        };
        let chain = record.original_chain().to_owned();
        // A later record repeats the earlier findings, but as stored they lack their subjects.
        current
            .findings
            .splice(..call.current.findings.len().min(current.findings.len()), call.current.findings);
        call.current = current;
        call.provenance = record.provenance;
        call.recorded = record.judgement.unwrap_or(call.recorded);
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
        call.effects = record
            .facts
            .map_or(call.effects, |facts| facts.steps.into_iter().flat_map(|step| step.effects).collect());
        match record.outcome {
            Some(outcome) => ended(Call {
                outcome: Outcome::of(outcome, record.refusal),
                duration_ms: record.duration_ms,
                output: record.output,
                end: Some(End {
                    seq: record.seq,
                    chain,
                    time,
                    event: record.event,
                    number: record.call_number,
                }),
                ..call
            }),
            None => drop(self.open.insert(key, call)),
        }
        if self.open.len() > MAX_OPEN {
            self.open.drain(..MAX_OPEN / 2).for_each(|(_, call)| ended(call));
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
