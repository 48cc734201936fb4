//! One call explained: what it would do, which rules it breaks, and the verdict.

use std::io::{self, Write};

use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use super::effect::describe;
use super::{json, safe, style};
use crate::config::{catalog, exception_for};
use crate::model::{
    Confidence, Detector, Effect, Facts, Finding, Judgement, Rule, SessionPaths, Severity, Source, Verdict,
};

const MARGIN: usize = 12;

pub struct CheckedCall<'a> {
    pub tool: &'a str,
    /// The call's text, masked.
    pub text: &'a str,
    pub facts: &'a Facts,
    pub judgement: &'a Judgement,
    pub session_paths: &'a SessionPaths,
}

#[derive(Serialize)]
struct WireCheck<'a> {
    verdict: Verdict,
    risk: u8,
    tool_name: &'a str,
    effects: Vec<WireEffect<'a>>,
    findings: Vec<WireFinding<'a>>,
}

#[derive(Serialize)]
struct WireEffect<'a> {
    kind: &'static str,
    summary: String,
    paths: Vec<&'a str>,
    host: Option<&'a str>,
}

#[derive(Serialize)]
struct WireFinding<'a> {
    offense: Detector,
    rule: Rule,
    severity: Severity,
    confidence: Confidence,
    evidence: &'a str,
    subject: &'a str,
    risk: u8,
    verdict: Verdict,
    advice: &'static str,
    exception: Option<String>,
}

impl CheckedCall<'_> {
    pub fn json(&self, out: &mut impl Write) -> io::Result<()> {
        let effects = self.facts.effects().map(|effect| WireEffect {
            kind: effect.act().name(),
            summary: describe(effect, self.session_paths),
            paths: effect.targets().iter().map(|file| file.path.as_str()).collect(),
            host: match effect {
                Effect::Send { host, .. } | Effect::Execute { code: Source::Network(host) } => host.name(),
                _ => None,
            },
        });
        let findings = self.judgement.findings.iter().map(|finding| WireFinding {
            offense: finding.rule.detector(),
            rule: finding.rule,
            severity: finding.severity,
            confidence: finding.confidence,
            evidence: &finding.summary,
            subject: &finding.subject,
            risk: finding.risk,
            verdict: finding.verdict,
            advice: catalog::entry(finding.rule).advice,
            exception: self.exception(finding),
        });
        let Judgement { verdict, risk, .. } = *self.judgement;
        let (effects, findings) = (effects.collect(), findings.collect());
        json::pretty(out, &WireCheck { verdict, risk, tool_name: self.tool, effects, findings })
    }

    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let (plain, room) = (Style::new(), style::width() - MARGIN);
        let call = format!("{}  {}", self.tool, self.text);
        row(out, "Call", plain, &safe::fit(&call, room * 4), room)?;
        let mut effects: Vec<_> =
            self.facts.effects().map(|effect| describe(effect, self.session_paths)).collect();
        if self.facts.opaque {
            effects.push("runs a program that may do more than pd can see".into());
        } else if effects.is_empty() {
            let has_gap = self.facts.steps.iter().any(|step| !step.gaps.is_empty());
            effects.push(
                if has_gap { "unknown: pd could not check them" } else { "none on files or the network" }
                    .into(),
            );
        }
        for (index, effect) in effects.iter().enumerate() {
            row(out, if index == 0 { "Effects" } else { "" }, plain, effect, room)?;
        }
        for finding in &self.judgement.findings {
            writeln!(out)?;
            let severity = finding.severity.name().to_uppercase();
            row(out, &severity, style::severity(finding.severity), &style::sentence(&finding.summary), room)?;
            let owner = if finding.locked { " · your organisation's" } else { "" };
            row(
                out,
                "  rule",
                plain.dimmed(),
                &format!("{} · {}{owner}", finding.rule, finding.verdict),
                room,
            )?;
            row(out, "  if it ran", plain.dimmed(), catalog::entry(finding.rule).advice, room)?;
            if let Some(exception) = self.exception(finding) {
                // On one line however long, so that it can be copied.
                row(out, "  to allow", plain.dimmed(), &format!("exceptions: [{exception}]"), usize::MAX)?;
            }
        }
        let Judgement { verdict, risk, .. } = *self.judgement;
        let colour = match verdict {
            Verdict::Pass => plain.green(),
            Verdict::Ask => plain.yellow(),
            Verdict::Deny => plain.red(),
        };
        writeln!(out, "\n{:MARGIN$}{}, risk {risk}", "Verdict", verdict.style(colour.bold()))
    }

    fn exception(&self, finding: &Finding) -> Option<String> {
        (finding.verdict != Verdict::Pass && !finding.locked)
            .then(|| exception_for(finding, self.session_paths))
    }
}

/// A label in the margin, and text wrapped beside it.
fn row(out: &mut impl Write, label: &str, colour: Style, text: &str, room: usize) -> io::Result<()> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(safe::wrap(text, room))
        .try_for_each(|(label, line)| writeln!(out, "{}{line}", format!("{label:MARGIN$}").style(colour)))
}
