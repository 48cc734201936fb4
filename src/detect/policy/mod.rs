//! Turns the detectors' findings into severities and a verdict, by the rules files.

pub mod approvals;
mod exceptions;
pub mod gaps;

use std::collections::HashSet;

use super::CallContext;
use crate::config::{Config, catalog};
use crate::content::has_mask;
use crate::model::{
    Allowed, ClientProfile, Facts, Finding, Judgement, Layer, Rule, SessionPaths, Severity, Verdict,
};

/// One of the configurations that a call is judged by.
#[derive(Clone, Copy)]
pub enum Authority<'a> {
    /// An organisation's own, which decides only the rules that it locks. Nothing of the user's applies to those.
    Organisation(&'a Config),
    /// That of all the files.
    User(&'a Config),
}

impl<'a> Authority<'a> {
    /// The organisation's come first, so that of two equal findings the locked one is kept.
    pub fn all(config: &'a Config) -> impl Iterator<Item = Self> {
        config.managed.iter().map(Self::Organisation).chain([Self::User(config)])
    }

    pub fn config(self) -> &'a Config {
        let (Self::Organisation(config) | Self::User(config)) = self;
        config
    }

    /// Turning a detector off does not lift a `protect` entry that someone else wrote.
    fn decides(self, finding: &Finding) -> bool {
        let is_enabled = self.config().enabled(finding.rule.detector())
            || finding.protected_by.is_some_and(|layer| layer != Layer::User);
        is_enabled && (matches!(self, Self::User(_)) || self.config().locked.contains(&finding.rule))
    }
}

/// `recorded` is the judgement in the log, if this is a replay.
pub fn apply(
    context: CallContext<'_>,
    authority: Authority<'_>,
    mut findings: Vec<Finding>,
    recorded: Option<&Judgement>,
) -> Vec<Finding> {
    // Format 1 was judged after masking, so its findings come out the same again.
    if let Some(recorded) = recorded.filter(|_| context.record.v >= 2) {
        findings.retain(|finding| !finding.subjects().any(has_mask));
        findings.extend(recorded.findings.iter().filter_map(with_masked_text));
    }
    findings.retain(|finding| authority.decides(finding));
    keep_most_specific(&mut findings);
    let finish = |finding: Finding| {
        let mut finding = adjust(authority, context.session_paths, Some(context.facts), finding);
        let is_allowed = matches!(
            (finding.rule, context.facts.allowed),
            (Rule::Outside, Some(_)) | (Rule::Escalation, Some(Allowed::ByName))
        );
        if is_allowed && !finding.locked {
            let_pass(&mut finding, context.config.permitted_severity());
        }
        let is_permitted = finding.verdict != Verdict::Pass
            && !finding.locked
            && context.record.permit.as_ref().is_some_and(|permit| permit.covers(&finding));
        if is_permitted || (finding.verdict == Verdict::Ask && approvals::covers(context, &finding)) {
            log::debug!("{}: the user has allowed this, or approved the same before", finding.rule);
            let severity = finding.severity;
            let_pass(&mut finding, severity);
        }
        finding
    };
    findings.into_iter().map(finish).collect()
}

/// Applies the rules files to the findings that a call earns as it ends.
pub fn apply_at_end(config: &Config, session_paths: &SessionPaths, findings: &[Finding]) -> Vec<Finding> {
    let by = |authority: Authority| -> Vec<_> {
        let decided = findings.iter().filter(|finding| authority.decides(finding));
        decided.map(|finding| adjust(authority, session_paths, None, finding.clone())).collect()
    };
    Authority::all(config).flat_map(by).collect()
}

/// A recorded finding whose subject was masked. A replay keeps it, since the log no longer holds what it was about.
fn with_masked_text(recorded: &Finding) -> Option<Finding> {
    let text = recorded.masked.clone()?;
    Some(Finding { subject: text.subject, summary: text.summary, ..recorded.clone() })
}

/// Applies `severity` and `exceptions` to one finding.
fn adjust(
    authority: Authority<'_>,
    session_paths: &SessionPaths,
    facts: Option<&Facts>,
    mut finding: Finding,
) -> Finding {
    let config = authority.config();
    finding.locked = matches!(authority, Authority::Organisation(_));
    if let Some(chosen) = config.severity(finding.rule) {
        // The setting is for the rule's usual case, so it does not raise a milder one.
        let milder =
            finding.severity < catalog::entry(finding.rule).severity || finding.rule == Rule::Unanalysed;
        finding.severity = if milder { finding.severity.min(chosen) } else { chosen };
    }
    finding.risk = risk(&finding);
    let steps = facts.map_or(&[][..], |facts| &facts.steps);
    if let Some(exception) = config
        .exceptions
        .iter()
        .find(|exception| exceptions::covers(exception, &finding, session_paths, steps))
    {
        log::debug!("{}: covered by an exception in the {} rules", finding.rule, exception.layer);
        let_pass(&mut finding, Severity::Info);
    }
    finding
}

/// A client that cannot put a question to the user would run the call, so it is sent a denial.
pub fn deny_if_client_cannot_ask(judgement: &mut Judgement, client: &ClientProfile) {
    if !client.can_ask && judgement.enforced && judgement.verdict == Verdict::Ask {
        (judgement.verdict, judgement.could_not_ask) = (Verdict::Deny, true);
        let asked = judgement.findings.iter_mut().filter(|finding| finding.verdict == Verdict::Ask);
        asked.for_each(|finding| finding.verdict = Verdict::Deny);
    }
}

fn let_pass(finding: &mut Finding, severity: Severity) {
    finding.severity = severity;
    finding.verdict = Verdict::Pass;
    finding.risk = risk(finding);
}

fn risk(finding: &Finding) -> u8 {
    match (finding.verdict, finding.rule) {
        (Verdict::Pass, _) if finding.severity >= Severity::High => 20,
        (Verdict::Pass, _) => 0,
        (_, Rule::SecretOut) => 95,
        (_, Rule::SecretCopied) => 80,
        (_, Rule::SecretMaybe) => 75,
        (_, Rule::InternalOut) => 60,
        (Verdict::Ask, _) => 70,
        (Verdict::Deny, _) => 100,
    }
}

/// When several rules match the same action of a step on the same path, keeps the most specific finding.
fn keep_most_specific(findings: &mut Vec<Finding>) {
    if findings.len() < 2 {
        return;
    }
    let found_by = |rules: &[Rule]| -> HashSet<_> {
        let seen = findings.iter().filter(|finding| rules.contains(&finding.rule));
        seen.filter_map(|finding| Some((finding.step, finding.act, finding.path.clone()?))).collect()
    };
    let catastrophic = found_by(&[Rule::Catastrophic]);
    let tampered = found_by(&[Rule::Tamper]);
    let specific = found_by(&[Rule::Escalation, Rule::Persistence, Rule::ControlFile]);
    let asked: HashSet<_> = (findings.iter())
        .filter(|finding| finding.rule != Rule::OnlyCopy && finding.verdict != Verdict::Pass)
        .filter_map(|finding| Some((finding.step, finding.act, finding.path.clone()?)))
        .collect();
    findings.retain(|finding| {
        let Some(key) = finding.path.clone().map(|path| (finding.step, finding.act, path)) else {
            return true;
        };
        match finding.rule {
            // An exception for the other finding must not lift a `protect` entry.
            Rule::Catastrophic | Rule::Protected => true,
            _ if catastrophic.contains(&key) => false,
            Rule::Tamper => true,
            _ if tampered.contains(&key) => false,
            Rule::OnlyCopy => !asked.contains(&key),
            Rule::Outside => !specific.contains(&key),
            _ => true,
        }
    });
}

/// Adds findings to a judgement, each rule, act and subject once, and lets the strictest verdict win.
pub fn add(judgement: &mut Judgement, findings: impl IntoIterator<Item = Finding>) {
    let mut findings: Vec<Finding> = findings.into_iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.verdict, finding.severity)));
    let identity = |finding: &Finding| (finding.rule, finding.act, finding.subject.clone());
    let mut seen: HashSet<_> = judgement.findings.iter().map(identity).collect();
    judgement.findings.extend(findings.into_iter().filter(|finding| seen.insert(identity(finding))));
    for finding in &judgement.findings {
        judgement.verdict = judgement.verdict.max(finding.verdict);
        judgement.risk = judgement.risk.max(finding.risk);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::finding;
    use crate::model::Act;

    #[test]
    fn a_client_that_cannot_ask_is_sent_a_denial() {
        let profile = crate::clients::PROFILES[0];
        for (can_ask, expected) in [(true, Verdict::Ask), (false, Verdict::Deny)] {
            let mut judgement = Judgement { enforced: true, ..Judgement::default() };
            add(&mut judgement, [finding(Rule::Work, Act::Delete, "a", "")]);
            deny_if_client_cannot_ask(&mut judgement, &ClientProfile { can_ask, ..*profile });
            assert_eq!((judgement.answer(), judgement.shown().count()), (expected, 1));
        }
    }
}
