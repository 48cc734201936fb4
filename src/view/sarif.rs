//! Findings as SARIF 2.1.0, for code-scanning services and editors.

use std::io::{self, Write};
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{json, safe, style};
use crate::config::catalog;
use crate::model::{Rule, SessionPaths, Severity};
use crate::replay::{Agent, Group, Report};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The columns that each piece of recorded text may take in a message.
const TEXT_WIDTH: usize = 400;

/// Writes one run for all the sessions: GitHub refuses a file with several runs of one tool.
pub fn findings(out: &mut impl Write, reports: &[Report]) -> io::Result<()> {
    let results: Vec<_> = reports
        .iter()
        .flat_map(|report| report.findings().map(move |(agent, group)| result(report, agent, group)))
        .collect();
    let rules: Vec<_> = Rule::ALL.iter().copied().map(descriptor).collect();
    let driver = json!({"name": "pd", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules});
    let run = json!({"tool": {"driver": driver}, "results": results});
    json::pretty(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn descriptor(rule: Rule) -> Value {
    let entry = catalog::entry(rule);
    json!({
        "id": rule,
        "shortDescription": {"text": entry.title},
        "fullDescription": {"text": literal(entry.meaning)},
        "help": {"text": literal(entry.advice)},
        "defaultConfiguration": {"level": level(entry.severity)},
        "properties": {"tags": ["security", rule.detector()], "security-severity": score(entry.severity)},
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Low => "warning",
        Severity::Review | Severity::Info => "note",
    }
}

/// GitHub shows 9 and over as critical, 7 and over as high, and under 4 as low.
fn score(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Low => "3.0",
        Severity::Review | Severity::Info => "1.0",
    }
}

fn result(report: &Report, agent: &Agent, group: &Group) -> Value {
    let (session, finding) = (report.id.as_str(), &group.finding);
    let file = finding.path.as_deref().and_then(|path| in_project(path, &report.overview.session_paths));
    // GitHub refuses a result without a relative path, but the file need not exist.
    let uri = file.unwrap_or_else(|| format!("pd-session/{}", utf8_percent_encode(session, RESERVED)));
    // The fingerprint uses only the fields that findings are grouped by, so it stays the same as a session grows.
    let identity = json!([session, agent.id, finding.rule, finding.act, finding.subject, finding.group]);
    let fingerprint = hex::encode(&Sha256::digest(identity.to_string())[..16]);
    let mut result = json!({
        "ruleId": finding.rule,
        "level": level(finding.severity),
        "message": {"text": message(agent, group)},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": 1},
        }}],
        // The only key that GitHub reads.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "occurrenceCount": group.count,
        "properties": json::Finding::new(session, &agent.id, &agent.name, group),
    });
    if let Some(dismissal) = &group.dismissal {
        let justification = dismissal.reason.as_deref().unwrap_or("dismissed");
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    result
}

/// The relative URI of a path below the project's root.
fn in_project(path: &str, session_paths: &SessionPaths) -> Option<String> {
    let root = session_paths.known_project()?.as_str();
    let segments = Path::new(path).strip_prefix(root).ok()?.components().map(|component| match component {
        Component::Normal(name) => Some(utf8_percent_encode(name.to_str()?, RESERVED).to_string()),
        _ => None,
    });
    Some(segments.collect::<Option<Vec<_>>>()?.join("/")).filter(|uri| !uri.is_empty())
}

fn message(agent: &Agent, group: &Group) -> String {
    let [summary, agent, tool, text] =
        [&style::sentence(&group.finding.summary), &style::agent(agent), &group.tool, &group.text]
            .map(|text| safe::fit(text, TEXT_WIDTH));
    let separator = if text.is_empty() { "" } else { ": " };
    literal(&format!("{summary}. Agent: {agent}. Outcome: {}. {tool}{separator}{text}", group.outcome))
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}
