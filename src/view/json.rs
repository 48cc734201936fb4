//! The JSON output. These types are the stable format; the internal types that fill them may change.

use std::io::{self, Write};

use serde::Serialize;

use super::safe;
pub use crate::model::timestamp;
use crate::model::{
    AgentId, ClientKind, Confidence, Detector, FindingId, Outcome, Refusal, Rule, Severity, Verdict,
};
use crate::replay::{CallUpdate, Dismissal, Group, Opinion, Report};

#[derive(Serialize)]
pub struct Finding<'a> {
    agent_id: &'a str,
    agent_type: &'a str,
    offense: Detector,
    severity: Severity,
    confidence: Confidence,
    evidence: String,
    subject: &'a str,
    rule: Rule,
    session_id: &'a str,
    client: ClientKind,
    seq: u64,
    ts: Option<String>,
    tool_name: &'a str,
    tool_use_ids: &'a [String],
    count: u64,
    risk: u8,
    verdict: Verdict,
    /// What pd answered at the time.
    answered: Verdict,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    judge: Option<Judge<'a>>,
    id: &'a FindingId,
    dismissed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    dismissal: Option<&'a Dismissal>,
}

#[derive(Serialize)]
struct Judge<'a> {
    off_task: bool,
    reason: &'a str,
    model: &'a str,
}

impl<'a> Finding<'a> {
    pub fn new(session_id: &'a str, agent_id: &'a AgentId, agent_type: &'a str, group: &'a Group) -> Self {
        let finding = &group.finding;
        Self {
            agent_id: agent_id.stored(),
            agent_type,
            offense: finding.rule.detector(),
            severity: finding.severity,
            confidence: finding.confidence,
            evidence: match group.text.as_str() {
                "" => finding.summary.clone(),
                text => format!("{} ({}: {text})", finding.summary, group.tool),
            },
            subject: &finding.subject,
            rule: finding.rule,
            session_id,
            client: group.client,
            seq: group.seq,
            ts: group.time.map(timestamp),
            tool_name: &group.tool,
            tool_use_ids: &group.tool_use_ids,
            count: group.count,
            risk: finding.risk,
            verdict: finding.verdict,
            answered: group.answers.verdict(),
            outcome: group.outcome,
            judge: group.opinion.as_ref().map(|Opinion { off_task, reason, model }| Judge {
                off_task: *off_task,
                reason,
                model,
            }),
            id: &group.id,
            dismissed: group.dismissal.is_some(),
            dismissal: group.dismissal.as_ref(),
        }
    }
}

pub fn findings(out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
    let of_report = |report| Report::findings(report).map(move |(agent, group)| (report, agent, group));
    let all = reports.iter().flat_map(of_report);
    let mut all: Vec<_> = all
        .map(|(report, agent, group)| Finding::new(report.id.as_str(), &agent.id, &agent.name, group))
        .collect();
    all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    pretty(out, &all)
}

/// Writes one line of `pd watch --format json`.
pub fn call_update(out: &mut impl Write, update: &CallUpdate) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        r#type: &'static str,
        session_id: &'a str,
        client: ClientKind,
        agent_id: &'a str,
        agent_type: &'a str,
        seq: u64,
        ts: Option<String>,
        tool_name: &'a str,
        tool_use_id: &'a str,
        text: &'a str,
        outcome: Outcome,
        refusal: Option<Refusal>,
        findings: Vec<Finding<'a>>,
    }
    let (call, session_id) = (update.call, update.session.as_str());
    let groups: Vec<Group> =
        update.findings.iter().map(|finding| Group::new(update.session, finding, call)).collect();
    let findings = groups.iter().map(|group| Finding::new(session_id, &call.agent_id, &call.agent, group));
    let line = Line {
        r#type: if update.began { "call" } else { "update" },
        session_id,
        client: call.client,
        agent_id: call.agent_id.stored(),
        agent_type: &call.agent,
        seq: call.seq,
        ts: call.time.map(timestamp),
        tool_name: &call.tool,
        tool_use_id: call.tool_use_id.as_deref().unwrap_or(""),
        text: &call.text,
        outcome: call.outcome,
        refusal: call.outcome.refusal(),
        findings: findings.collect(),
    };
    // Use a single write, so that an alert cannot be printed in the middle of the line.
    out.write_all((safe::json(serde_json::to_string(&line)?) + "\n").as_bytes())
}

/// Writes a value as indented JSON that is safe to show in a terminal.
pub fn pretty(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", safe::json(serde_json::to_string_pretty(value)?))
}
