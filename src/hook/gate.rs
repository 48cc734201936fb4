//! Puts a verdict into words: for the agent what to do instead, for the user how to allow the call.

use std::path::Path;

use crate::clients::setup::for_shell;
use crate::clients::{Decision, Decoded, Event, Objection};
use crate::config::{catalog, exception_for, locations};
use crate::model::{
    Act, Capture, Effect, Facts, FaultKind, Finding, FindingId, Judgement, Record, Rule, Saving,
    SessionPaths, Verdict, printable,
};

const MAX_SUMMARY: usize = 300;

/// `session_paths` is the session's, if it is known.
pub fn decide(
    decoded: &Decoded,
    records: &[Record],
    enforce: bool,
    session_paths: Option<&SessionPaths>,
) -> Decision {
    // A payload too broken to name its event may have been a call.
    if let (Event::Unnamed, Some(fault)) = (&decoded.event, decoded.fault)
        && enforce
        && fault.kind != FaultKind::Empty
    {
        return Decision::unanalysed(fault.kind.describe());
    }
    let Some((record, judgement)) =
        records.first().and_then(|record| Some((record, record.judgement.as_ref()?)))
    else {
        return Decision::default();
    };
    let objection = match (&decoded.event, judgement.answer()) {
        (event, Verdict::Deny) if event.is_gate() && judgement.could_not_ask => Objection::Deny(
            reason("pd stopped this call, which needs the user's approval: it", judgement)
                + " This client cannot ask, so ask the user yourself, and do not try another way.",
        ),
        (event, Verdict::Deny) if event.is_gate() => {
            Objection::Deny(reason("pd stopped this call: it", judgement))
        }
        (event, Verdict::Ask) if event.is_gate() => {
            let way_back =
                record.facts.as_ref().and_then(|facts| way_back(facts, judgement)).unwrap_or_default();
            Objection::Ask(reason("pd asks first: this call", judgement) + &way_back)
        }
        (Event::SettingsChange { .. }, Verdict::Deny) => {
            Objection::Veto(reason("pd kept the old settings: this change", judgement))
        }
        _ => return Decision::default(),
    };
    let entries = judgement
        .shown()
        .filter(|finding| finding.can_be_excepted())
        .filter_map(|finding| Some(exception_for(finding, session_paths?)));
    // An entry with hidden characters could not be shown as it has to be typed.
    let entries: String = entries
        .filter(|entry| printable::line(entry) == *entry)
        .map(|entry| format!("\n  - {entry}"))
        .collect();
    let command = allow_command(record, judgement, session_paths).filter(|_| decoded.event.is_gate());
    let once = command.as_ref().map(|command| match objection {
        Objection::Ask(_) => format!("To be asked no more about this: {command} --always"),
        _ => format!("To let this call through once: {command}   (or add --for 1h, or --always)"),
    });
    let for_good = (!entries.is_empty()).then(|| {
        format!(
            "To let this through from now on, add under `exceptions:` in {}:{entries}",
            locations::USER_RULES
        )
    });
    let is_locked =
        judgement.shown().any(|finding| finding.locked) && matches!(objection, Objection::Deny(_));
    let locked =
        is_locked.then(|| "This rule is your organisation's, so only an administrator can lift it.".into());
    // The user of such a client may see only what the agent is told.
    let objection = match objection {
        Objection::Deny(reason) if judgement.could_not_ask => {
            let or_allow =
                command.map(|command| format!(", or let it through with `{command}` in their own terminal"));
            Objection::Deny(format!(
                "{reason} The user can run it themselves{}.",
                or_allow.unwrap_or_default()
            ))
        }
        other => other,
    };
    Decision {
        objection: Some(objection),
        messages: locked.into_iter().chain(once).chain(for_good).collect(),
        replacement: None,
    }
}

/// The `pd allow` that lets the call through, unless nothing can.
fn allow_command(
    record: &Record,
    judgement: &Judgement,
    session_paths: Option<&SessionPaths>,
) -> Option<String> {
    judgement.findings.iter().all(Finding::can_be_allowed).then_some(())?;
    let mut finding = judgement.shown().next()?.clone();
    if record.capture == Capture::Metadata {
        finding.subject.clear();
    }
    let id = FindingId::new(&record.session_id, &record.agent_id, &finding);
    let is_usual = |paths: &&SessionPaths| locations::usual_audit_dir(&paths.home) == Path::new(&paths.audit);
    let folder = session_paths
        .filter(|paths| !is_usual(paths))
        .map(|paths| format!(" --audit-dir {}", for_shell(&paths.audit)));
    Some(printable::line(&format!("pd allow {id}{}", folder.unwrap_or_default())))
}

/// Says whether a call could be undone, if the question is about something that it destroys or changes.
fn way_back(facts: &Facts, judgement: &Judgement) -> Option<String> {
    let asked = || judgement.findings.iter().filter(|finding| finding.verdict == Verdict::Ask);
    let is_beyond_files = |finding: &Finding| {
        matches!(finding.rule, Rule::Remote | Rule::Processes | Rule::Release)
            || (finding.rule == Rule::History && finding.act == Act::Run)
    };
    let is_about_files = asked()
        .any(|finding| finding.rule != Rule::OnlyCopy && matches!(finding.act, Act::Write | Act::Delete));
    let has_commits = facts
        .effects()
        .any(|effect| matches!(effect, Effect::DropRef { commits, .. } if !commits.is_empty()));
    Some(match facts.saving {
        _ if asked().any(is_beyond_files) => " pd could not undo this.".into(),
        _ if !is_about_files => return None,
        Some(Saving::Saved) => " pd has saved the files, so `pd undo` could undo this.".into(),
        Some(Saving::NotSaved(why)) => format!(" pd could not undo all of this: {}.", why.describe()),
        None if has_commits => " `pd report` would give the git command that restores the commits.".into(),
        None => asked()
            .any(|finding| finding.act == Act::Delete)
            .then_some(" pd has saved nothing, so it could not undo this.")?
            .into(),
    })
}

/// Names each finding that an approval would cover, and says what to do about the first.
fn reason(opening: &str, judgement: &Judgement) -> String {
    let describe = |finding: &Finding| {
        // The summary quotes paths and hosts, and is shown in the user's terminal.
        let summary: String = finding.summary.chars().take(MAX_SUMMARY).collect();
        let names_owner = finding.protected_by.is_some();
        let owner = if finding.locked && !names_owner { ", locked by your organisation" } else { "" };
        format!("{} [{}{owner}]", printable::line(&summary), finding.rule)
    };
    let shown: Vec<_> = judgement.shown().map(describe).collect();
    let all = judgement.findings.iter().filter(|finding| finding.verdict == judgement.verdict).count();
    let more = if all > shown.len() { format!(", and {} more", all - shown.len()) } else { String::new() };
    let instead = judgement.shown().next().map_or("", |first| catalog::entry(first.rule).instead);
    format!("{opening} {}{more}. {instead}", shown.join("; it also "))
}
