//! A tool call as a replay gives it.

use chrono::{DateTime, Utc};

use super::Spend;
use crate::clients::{self, Action};
use crate::model::{
    AbsPath, AgentId, CallSummary, ClientKind, Effect, Finding, Judgement, Outcome, Output, Provenance,
    Record, Reported, ToolKind, Verdict,
};

/// A tool call, whatever number of events it took.
#[derive(Clone, Debug)]
pub struct Call {
    /// The seq of its first record. `time` is that record's too.
    pub seq: u64,
    pub time: Option<DateTime<Utc>>,
    /// The chain value that its first record was written with.
    pub(super) chain: String,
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
    pub is_imported: bool,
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
    pub(super) fn begun(record: &Record, time: Option<DateTime<Utc>>, summary: &CallSummary) -> Self {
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
            is_imported: record.imported,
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
        let Reported { duration_ms, tokens_input, tokens_output, cost_usd, .. } = **reported;
        let spend = Spend { input: tokens_input.unwrap_or(0), output: tokens_output.unwrap_or(0), cost_usd };
        Some(Self {
            duration_ms,
            outcome: Outcome::Unknown,
            end: Some(End::at(record, time)),
            spend: Some(spend).filter(|spend| *spend != Spend::default()),
            reported: Some(reported.clone()),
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

impl End {
    pub(super) fn at(record: &Record, time: Option<DateTime<Utc>>) -> Self {
        let (chain, event) = (record.original_chain().into(), record.event.clone());
        Self { seq: record.seq, chain, time, event, number: record.call_number }
    }
}
