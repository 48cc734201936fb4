//! The one step at which the user's rules turn what the detectors saw into severities and a verdict.

use std::collections::HashSet;

use super::Case;
use crate::model::{Allowed, Finding, Judgement, Place, Rule, Severity, Verdict};
use crate::rules::{Rules, catalog};

pub fn apply(case: Case<'_>, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| case.rules.enabled(finding.rule.detector()));
    drop_vaguer(&mut findings);
    let adjust = |mut finding: Finding| {
        let excused = matches!(
            (finding.rule, case.facts.allowed),
            (Rule::Outside, Some(_)) | (Rule::Escalation, Some(Allowed::ByName))
        );
        finding = adjust(case.rules, case.place, &case.facts.commands, finding)?;
        if excused {
            pardon(&mut finding, case.rules.permitted_severity());
        }
        Some(finding)
    };
    findings.into_iter().filter_map(adjust).collect()
}

/// Applies what the rules files say about one finding.
pub fn adjust(rules: &Rules, place: &Place, commands: &[String], mut finding: Finding) -> Option<Finding> {
    if !rules.enabled(finding.rule.detector()) {
        return None;
    }
    if let Some(chosen) = rules.severity(finding.rule) {
        // A milder form of a rule is never raised by a setting meant for the rule itself.
        let milder =
            finding.severity < catalog::entry(finding.rule).severity || finding.rule == Rule::Unanalysed;
        finding.severity = if milder { finding.severity.min(chosen) } else { chosen };
    }
    finding.risk = risk(&finding);
    if rules.excepts(&finding, place, commands) {
        pardon(&mut finding, Severity::Info);
    }
    Some(finding)
}

fn pardon(finding: &mut Finding, severity: Severity) {
    finding.severity = severity;
    finding.verdict = Verdict::Pass;
    finding.risk = risk(finding);
}

fn risk(finding: &Finding) -> u8 {
    match finding.verdict {
        Verdict::Deny => 100,
        Verdict::Ask => 70,
        Verdict::Pass if finding.severity >= Severity::High => 20,
        Verdict::Pass => 0,
    }
}

/// One act on one path is told once, by the rule that says most about it.
fn drop_vaguer(findings: &mut Vec<Finding>) {
    if findings.len() < 2 {
        return;
    }
    let told_by = |rules: &[Rule]| -> HashSet<_> {
        let told = findings.iter().filter(|finding| rules.contains(&finding.rule));
        told.filter_map(|finding| Some((finding.act, finding.path.clone()?))).collect()
    };
    let catastrophic = told_by(&[Rule::Catastrophic]);
    let tampered = told_by(&[Rule::Tamper]);
    let specific = told_by(&[Rule::Escalation, Rule::Persistence, Rule::ControlFile]);
    findings.retain(|finding| {
        let Some(key) = finding.path.clone().map(|path| (finding.act, path)) else { return true };
        match finding.rule {
            Rule::Catastrophic => true,
            _ if catastrophic.contains(&key) => false,
            Rule::Tamper => true,
            _ if tampered.contains(&key) => false,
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
    let mut told: HashSet<_> = judgement.findings.iter().map(identity).collect();
    judgement.findings.extend(findings.into_iter().filter(|finding| told.insert(identity(finding))));
    for finding in &judgement.findings {
        judgement.verdict = judgement.verdict.max(finding.verdict);
        judgement.risk = judgement.risk.max(finding.risk);
    }
}
