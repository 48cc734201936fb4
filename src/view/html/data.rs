//! What the page is given. `page/types.d.ts` describes the same shapes to the script.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::marks;
use crate::audit::Verification;
use crate::clients::{self, setup::for_shell};
use crate::config::catalog;
use crate::model::{
    AgentId, Effect, FindingId, Outcome, SessionPaths, ToolKind, Verdict, is_default, printable,
};
use crate::replay::{Call, Group, Report, Secret, Turn};
use crate::undo::{FileDiff, FileStatus};
use crate::view::{effect, secrets, style};

/// A call that does more than this is described by its first effects, and searched by them.
const MAX_EFFECTS: usize = 500;

/// What the page shows of a session beyond its report.
pub struct Extras<'a> {
    pub verification: &'a Verification,
    pub secrets: Vec<Secret>,
    /// From the undo store, each of one turn. `None` if the session's files were not saved.
    pub changes: Option<Vec<FileDiff>>,
    pub with_diffs: bool,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'a> {
    is_many: bool,
    why_none: &'a str,
    sessions: Vec<Session<'a>>,
}

impl<'a> Page<'a> {
    pub fn new(sessions: &'a [(&Report, Extras)], is_many: bool, why_none: &'a str) -> Self {
        Self {
            is_many,
            why_none,
            sessions: sessions.iter().map(|(report, extras)| Session::new(report, extras)).collect(),
        }
    }
}

#[derive(Serialize)]
struct Session<'a> {
    #[serde(flatten)]
    facts: Value,
    calls: Vec<CallData<'a>>,
}

/// There may be 50,000 of these, so a field with its usual value is left out.
#[derive(Serialize)]
struct CallData<'a> {
    seq: u64,
    time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    took: Option<u64>,
    /// An index into the session's agents.
    #[serde(skip_serializing_if = "is_default")]
    agent: usize,
    tool: String,
    text: String,
    /// Absent for a call that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    effects: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Value>,
}

/// Recorded text with its lines kept, and every other character that could hide or reorder text spelt out.
fn visible(text: &str) -> String {
    text.replace("\r\n", "\n").split('\n').map(printable::line).collect::<Vec<_>>().join("\n")
}

impl<'a> Session<'a> {
    fn new(report: &'a Report, extras: &Extras) -> Self {
        let (overview, turns) = (&report.overview, report.turns());
        let paths = &overview.session_paths;
        let calls = || turns.iter().flat_map(|turn| &turn.calls).copied();
        let mut agents: IndexMap<&AgentId, &str> = IndexMap::from([(&AgentId::Main, "main")]);
        calls().for_each(|call| _ = agents.entry(&call.agent_id).or_insert(&call.agent));
        overview.tokens.keys().for_each(|id| _ = agents.entry(id).or_insert("subagent"));
        let findings: HashMap<_, _> =
            report.findings().enumerate().map(|(index, (_, group))| (&group.id, index)).collect();
        let notes = overview.caveats().into_iter().chain(extras.notes.iter().cloned());
        let facts = json!({
            "id": visible(report.id.as_str()),
            "short": visible(style::short_id(report.id.as_str())),
            "project": paths.known_project().map(|project| visible(&paths.short(project))),
            "root": paths.known_project().map(|project| visible(project)),
            "home": paths.known_project().map(|_| visible(&paths.home)),
            "client": clients::get(overview.client).profile().title,
            "started": overview.started.map(|time| time.timestamp_millis()),
            "ended": overview.ended.map(|time| time.timestamp_millis()),
            "cost": overview.cost_usd(),
            "log": integrity(report, extras.verification),
            "notes": Value::from_iter(notes.map(|note| visible(&style::sentence(&note)))),
            "agents": Value::from_iter(agents.iter().map(|(id, name)| agent(report, id, name))),
            "findings": Value::from_iter(report.findings().map(|(agent, group)| finding(group, agents.get_index_of(&agent.id)))),
            "secrets": Value::from_iter(extras.secrets.iter().map(|each| secret(each, paths))),
            "turns": Value::from_iter(turns.iter().map(|each| turn(report, each, extras))),
            "restores": Value::from_iter(report.dropped_commits.iter().map(style::way_back).map(|(what, command)| json!({"label": visible(&what), "line": visible(&command)}))),
            "wasSaved": extras.changes.is_some(),
        });
        let call = |call: &'a Call| {
            CallData::new(report, call, agents.get_index_of(&call.agent_id).unwrap_or(0), &findings)
        };
        Self { facts, calls: calls().map(call).collect() }
    }
}

impl<'a> CallData<'a> {
    fn new(report: &Report, call: &'a Call, agent: usize, indexes: &HashMap<&FindingId, usize>) -> Self {
        let text = visible(&call.text);
        let earned = call.findings().filter_map(|finding| {
            let index = indexes.get(&FindingId::new(report.id.as_str(), &call.agent_id, finding))?;
            let words = finding.step.and_then(|step| call.commands.get(step)).map_or(&[][..], Vec::as_slice);
            let part = (call.kind == ToolKind::Shell).then(|| marks::part(&text, finding, words)).flatten();
            // JavaScript counts in UTF-16.
            let mark = part.map(|part| [part.start, part.end].map(|at| text[..at].encode_utf16().count()));
            Some(json!({"index": index, "mark": mark, "from": finding.origin.as_ref().map(|origin| origin.seq)}))
        });
        // The page shortens paths itself, so that a search finds the absolute ones too.
        let effects = call
            .effects
            .iter()
            .take(MAX_EFFECTS)
            .map(|each| visible(&effect::describe(each, &SessionPaths::default())));
        let is_denied = call.outcome == Outcome::NeverEnded && call.recorded.answer() == Verdict::Deny;
        let exit_code =
            call.output.as_ref().and_then(|output| output.exit_code).map(|code| format!("exit code {code}"));
        Self {
            seq: call.seq,
            time: call.time.map(|time| time.timestamp_millis()),
            took: call.duration_ms,
            agent,
            tool: visible(&call.tool),
            outcome: (call.outcome != Outcome::Ran)
                .then(|| if is_denied { "refused" } else { call.outcome.name() }),
            why: call.outcome.refusal().map(|refusal| refusal.describe().into()).or(exit_code),
            verdict: style::objection(call),
            effects: effects.collect(),
            findings: earned.collect(),
            text,
        }
    }
}

fn integrity(report: &Report, verification: &Verification) -> Value {
    let records = style::count(verification.verified, "record");
    let (state, text) = match (report.overview.damage_warning(), verification.problems.first()) {
        (Some(warning), _) => ("broken", warning),
        (None, Some(problem)) => {
            ("unchecked", format!("The log could not be verified: {}.", problem.message))
        }
        (None, None) if verification.verified == 0 => {
            ("unchecked", "The log has no chained record to verify.".into())
        }
        (None, None) if verification.keyed => {
            ("verified", format!("The hash chain of {records} holds, with the key."))
        }
        (None, None) => ("verified", format!("The hash chain of {records} holds.")),
    };
    json!({"state": state, "text": visible(&text)})
}

fn agent(report: &Report, id: &AgentId, name: &str) -> Value {
    let (tokens, cost) = report.overview.tokens.get(id).copied().unwrap_or_default();
    let briefs = report.overview.briefs.of(id, name);
    json!({
        "name": visible(&style::agent_label(id, name)),
        "brief": briefs.first().filter(|_| briefs.len() == 1).map(|brief| visible(brief)),
        "input": tokens.all_input(),
        "output": tokens.output,
        "cost": cost,
    })
}

fn finding(group: &Group, agent: Option<usize>) -> Value {
    let (id, finding) = (&group.id, &group.finding);
    let command = |label: &str, line: String| json!({"label": label, "line": line});
    let mut commands = vec![match group.dismissal {
        Some(_) => command("Restore", format!("pd dismiss {id} --restore")),
        None => command("Mark as seen", format!("pd dismiss {id}")),
    }];
    if group.answers.verdict() != Verdict::Pass && group.outcome != Outcome::Ran && finding.can_be_allowed() {
        commands.push(command("Let it through once", format!("pd allow {id}")));
    }
    if finding.verdict != Verdict::Pass && finding.can_be_excepted() && !group.text.is_empty() {
        commands.push(command("Always allow it", format!("pd allow {id} --always")));
    }
    let dismissal = group.dismissal.as_ref().map(|dismissal| {
        let reason = dismissal.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        visible(&format!("Dismissed by {}{reason}", dismissal.by))
    });
    json!({
        "id": id,
        "rule": finding.rule,
        "severity": finding.severity,
        "summary": visible(&style::sentence(&finding.summary)),
        "meaning": catalog::entry(finding.rule).meaning,
        "agent": agent.unwrap_or(0),
        "hasHappened": group.has_happened(),
        "gate": style::gate(group),
        "opinion": group.opinion.as_ref().map(|opinion| visible(&style::opinion(opinion))),
        "dismissal": dismissal,
        "commands": commands,
    })
}

fn secret(secret: &Secret, paths: &SessionPaths) -> Value {
    json!({
        "title": visible(&secrets::title(secret)),
        "fingerprint": secret.seen.fingerprint.digits(),
        "source": visible(&SessionPaths { home: paths.home.clone(), ..SessionPaths::default() }.short(&secret.source)),
        "sentTo": Value::from_iter(secret.sent_to.iter().map(|host| visible(host))),
        "revokeAt": secrets::provider(secret).and_then(|provider| provider.revoke_at),
    })
}

fn turn(report: &Report, turn: &Turn<'_>, extras: &Extras) -> Value {
    let name = |path: &str| visible(&report.overview.session_paths.short(path));
    let saved = |file: &FileDiff| {
        let hunks = file.text.as_ref().ok();
        json!({
            "path": name(&file.path.to_string_lossy()),
            "status": file.status,
            "lines": hunks.map(|hunks| [hunks.added, hunks.removed]),
            "diff": hunks.filter(|_| extras.with_diffs).map(|hunks| visible(&hunks.unified.replace('\t', "    "))),
            "note": file.text.as_ref().err().copied().or(file.is_uncertain.then_some("no call is known to have made this change")),
        })
    };
    let of_turn = |file: &&FileDiff| file.turns.first() == Some(&(turn.number as u64));
    let mut changes: Vec<_> = extras.changes.iter().flatten().filter(of_turn).map(saved).collect();
    let undo = format!(
        "pd undo --session {} --turn {}",
        for_shell(style::short_id(report.id.as_str())),
        turn.number
    );
    let undo = (!changes.is_empty()).then(|| visible(&undo));
    // Without copies, the files are those that the calls named.
    if changes.is_empty() {
        let ran =
            turn.calls.iter().filter(|call| call.outcome == Outcome::Ran).flat_map(|call| &call.effects);
        let named: IndexMap<_, _> = ran
            .filter_map(|effect| match effect {
                Effect::Write { file, .. } if !file.path.starts_with("/dev/") => {
                    Some((file.path.as_str(), FileStatus::Modified))
                }
                Effect::Delete { file, .. } => Some((file.path.as_str(), FileStatus::Deleted)),
                _ => None,
            })
            .collect();
        changes.extend(named.into_iter().map(|(path, status)| json!({"path": name(path), "status": status})));
    }
    json!({
        "number": turn.number,
        "time": turn.prompt.and_then(|prompt| prompt.time).map(|time| time.timestamp_millis()),
        "prompt": turn.prompt.map(|prompt| visible(prompt.text.trim())),
        "count": turn.calls.len(),
        "changes": changes,
        "undo": undo,
    })
}
