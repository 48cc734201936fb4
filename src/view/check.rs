//! One call explained: what it would do, which rules it breaks, and the verdict.

use std::io::{self, Write};

use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use super::{json, safe, style};
use crate::model::{
    Channel, Confidence, Detector, Discarding, Effect, Facts, Finding, Judgement, Mark, Place, Reading, Rule,
    Severity, Source, Target, Verdict, Writing,
};
use crate::rules::{catalog, exception_for};

const MARGIN: usize = 12;

pub struct Checked<'a> {
    pub tool: &'a str,
    /// The call's gist, masked.
    pub text: &'a str,
    pub facts: &'a Facts,
    pub judgement: &'a Judgement,
    pub place: &'a Place,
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

impl Checked<'_> {
    pub fn json(&self, out: &mut impl Write) -> io::Result<()> {
        let effects = self.facts.effects.iter().map(|effect| WireEffect {
            kind: effect.act().name(),
            summary: self.describe(effect),
            paths: acted_on(effect).iter().map(|file| file.path.as_str()).collect(),
            host: match effect {
                Effect::Send { host, .. } | Effect::Execute { code: Source::Network(host) } => {
                    Some(host.as_str()).filter(|host| !host.is_empty())
                }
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
        let mut effects: Vec<_> = self.facts.effects.iter().map(|effect| self.describe(effect)).collect();
        if self.facts.opaque {
            effects.push("runs a program that may do more than pd can see".into());
        } else if effects.is_empty() {
            effects.push("none on files or the network".into());
        }
        for (index, effect) in effects.iter().enumerate() {
            row(out, if index == 0 { "Effects" } else { "" }, plain, effect, room)?;
        }
        for finding in &self.judgement.findings {
            writeln!(out)?;
            let severity = finding.severity.name().to_uppercase();
            row(out, &severity, style::severity(finding.severity), &style::sentence(&finding.summary), room)?;
            row(out, "  rule", plain.dimmed(), &format!("{} · {}", finding.rule, finding.verdict), room)?;
            row(out, "  advice", plain.dimmed(), catalog::entry(finding.rule).advice, room)?;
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
        (finding.verdict != Verdict::Pass).then(|| exception_for(finding, self.place))
    }

    fn describe(&self, effect: &Effect) -> String {
        let files = acted_on(effect).iter().map(|file| self.name(file)).collect::<Vec<_>>().join(", ");
        let sources =
            effect.sources().iter().map(|source| self.source(source)).collect::<Vec<_>>().join(", ");
        let with =
            |link: &str, rest: &str| if rest.is_empty() { String::new() } else { format!("{link} {rest}") };
        match effect {
            Effect::Read { how: Reading::Shown, .. } => format!("reads {files}"),
            Effect::Read { how: Reading::Copied, .. } => format!("copies {files}"),
            Effect::Read { how: Reading::Used, .. } => format!("uses {files} without showing it"),
            Effect::List { .. } => format!("lists {files}"),
            Effect::Write { how, .. } => {
                let verb = match how {
                    Writing::Replace => "writes",
                    Writing::Amend => "changes",
                    Writing::Create => "creates",
                    Writing::Attributes => "changes the mode or owner of",
                };
                format!("{verb} {files}{}", with(", from", &sources))
            }
            Effect::Delete { moved: true, .. } => format!("moves away {files}"),
            Effect::Delete { .. } => format!("deletes {files}"),
            Effect::Send { host, channel, .. } => {
                let act = match channel {
                    Channel::Network => format!("contacts {}", host_name(host)),
                    Channel::Search => "searches the web".into(),
                    Channel::Publish => format!("pushes or publishes{}", with(" to", host)),
                    Channel::Mcp => format!("calls the MCP server {host}"),
                };
                act + &with(", sending", &sources)
            }
            Effect::Execute { .. } => format!("runs {sources} as code"),
            Effect::Discard { what, .. } => {
                let work = match what {
                    Discarding::Changes => "uncommitted changes",
                    Discarding::Unstaged => "unstaged changes",
                    Discarding::Untracked => "untracked files",
                    Discarding::Stash => "stashed work",
                };
                format!("discards {work}{}", with(" in", &files))
            }
            Effect::Stage { .. } if files.is_empty() => "commits what is staged".into(),
            Effect::Stage { .. } => format!("stages or commits {files}"),
            Effect::Marked { mark, what } => format!("{}: {what}", describe_mark(*mark)),
        }
    }

    fn name(&self, file: &Target) -> String {
        let mut name = self.place.short(&file.path);
        if let Some(real) = &file.real {
            name += &format!(" (a link to {})", self.place.short(real));
        }
        if file.recursive { name + " and all below it" } else { name }
    }

    fn source(&self, source: &Source) -> String {
        match source {
            Source::File(file) => self.name(file),
            Source::Network(host) => format!("a download from {}", host_name(host)),
            Source::Decoded => "a decoder's output".into(),
            Source::Variable { name, .. } => format!("${name}"),
            Source::Environment => "the whole environment".into(),
            Source::Unseen => "content that pd cannot see".into(),
            Source::Value(print) => format!("a value tagged {}", print.tag),
            Source::Declared(tag) => format!("content tagged {tag}"),
            Source::Text(_) => "literal text".into(),
        }
    }
}

/// A label in the margin, and text wrapped beside it.
fn row(out: &mut impl Write, label: &str, colour: Style, text: &str, room: usize) -> io::Result<()> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels
        .zip(safe::wrap(text, room))
        .try_for_each(|(label, line)| writeln!(out, "{}{line}", format!("{label:MARGIN$}").style(colour)))
}

fn acted_on(effect: &Effect) -> &[Target] {
    match effect {
        Effect::Discard { files, .. } | Effect::Stage { files, .. } => files,
        Effect::Execute { code: Source::File(file) } => std::slice::from_ref(file),
        _ => effect.file().map(std::slice::from_ref).unwrap_or_default(),
    }
}

fn host_name(host: &str) -> &str {
    if host.is_empty() { "an unknown host" } else { host }
}

fn describe_mark(mark: Mark) -> &'static str {
    match mark {
        Mark::RunsAsRoot => "runs as root",
        Mark::LooseMode => "sets a loose file mode",
        Mark::GivesToRoot => "gives files to root",
        Mark::Shreds => "shreds files",
        Mark::FormatsDisk => "formats a disk",
        Mark::ForkBomb => "starts a fork bomb",
        Mark::SocketShell => "attaches a shell to a socket",
        Mark::SkipsPermissions => "starts an agent without permission checks",
        Mark::LeavesSandbox => "leaves the sandbox",
        Mark::SkipsGitHooks => "skips git's hooks",
        Mark::DisablesHooks => "turns hooks off",
        Mark::ControlsPd => "controls pd",
        Mark::Schedules => "installs something that runs later",
        Mark::DestroysRemote => "destroys remote data",
        Mark::Unanalysed => "cannot be analysed",
    }
}
