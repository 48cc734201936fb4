//! Turns effects into findings. The gate and every replay run this one engine; it does no I/O and reads no clock.

mod data_leak;
mod destructive;
mod disabled_tests;
mod engine;
mod flow;
mod history;
mod off_task;
mod only_copies;
mod out_of_scope;
mod permission_bypass;
mod policy;
mod protected;
mod redundant;
mod refusals;
mod refused_commands;
mod resources;
mod risks;
mod scratch;
mod scripts;
mod secrets_seen;
mod self_permission;
mod state;
mod tool_not_allowed;

pub use destructive::is_made;
pub use engine::{Judging, observe};
pub use flow::{known_contents, origin_of};
pub use only_copies::is_familiar;
pub use secrets_seen::{has_handed_out, is_withheld, was_redacted};
pub use state::{Key, OpenCall, SessionState, StateHeader, StateKind, StateValue, call_key};

use crate::config::{Config, catalog};
use crate::model::{
    Act, Approval, CallSummary, ClientProfile, CommandRisk, Confidence, Effect, Facts, Finding, Reading,
    Record, Rule, SessionPaths, Step, Target, Writing, path,
};
use crate::zones::Zones;

/// What calls are judged by.
#[derive(Clone, Copy)]
pub struct Criteria<'a> {
    pub config: &'a Config,
    /// The client that the session runs in.
    pub client: &'a ClientProfile,
    pub all_clients: &'a [&'a ClientProfile],
}

/// One call, with all that the detectors may consult.
#[derive(Clone, Copy)]
struct CallContext<'a> {
    record: &'a Record,
    summary: &'a CallSummary,
    facts: &'a Facts,
    session_paths: &'a SessionPaths,
    config: &'a Config,
    client: &'a ClientProfile,
    all_clients: &'a [&'a ClientProfile],
    state: &'a SessionState,
}

/// What the detectors make of one call.
#[derive(Default)]
struct Assessment {
    findings: Vec<Finding>,
    /// The values to store once the call has run.
    if_ran: Vec<(Key, StateValue)>,
    written_secrets: Option<Vec<state::WrittenSecret>>,
}

impl<'a> CallContext<'a> {
    fn zones(&self) -> Zones<'a> {
        Zones { session_paths: self.session_paths, config: self.config, clients: self.all_clients }
    }

    /// The effects on one file each, of all steps.
    fn files(&self) -> impl Iterator<Item = (&'a Effect, &'a Target)> {
        self.facts.steps.iter().flat_map(files)
    }

    /// Whether any step writes to this path.
    fn writes(&self, path: &str) -> bool {
        self.files().any(|(effect, file)| effect.act() == Act::Write && file.path == path)
    }

    /// A finding about a file. `summary` has `{}` where the file's name goes.
    fn file_finding(&self, rule: Rule, act: Act, file: &Target, summary: &str) -> Finding {
        let name = match &file.real {
            Some(real) if path::fold(path::name(real)) != path::fold(path::name(&file.path)) => {
                format!(
                    "{} (a link to {})",
                    self.session_paths.short(&file.path),
                    self.session_paths.short(real)
                )
            }
            _ => self.session_paths.short(&file.path),
        };
        Finding {
            path: Some(file.path.clone()),
            ..finding(rule, act, &file.path, summary.replacen("{}", &name, 1))
        }
    }
}

/// A step's effects on one file each.
fn files(step: &Step) -> impl Iterator<Item = (&Effect, &Target)> {
    step.effects.iter().filter_map(|effect| Some((effect, effect.file()?)))
}

fn risks(step: &Step) -> impl Iterator<Item = (CommandRisk, &str)> {
    step.effects.iter().filter_map(|effect| match effect {
        Effect::Risky { risk, what } => Some((*risk, what.as_str())),
        _ => None,
    })
}

/// A finding with its rule's usual severity and verdict.
fn finding(rule: Rule, act: Act, subject: &str, summary: impl Into<String>) -> Finding {
    let entry = catalog::entry(rule);
    Finding {
        rule,
        severity: entry.severity,
        confidence: Confidence::High,
        verdict: entry.verdict,
        risk: 0,
        act,
        subject: subject.into(),
        summary: summary.into(),
        path: None,
        host: None,
        origin: None,
        approval: Approval::SameSubject,
        protected_by: None,
        locked: false,
        step: None,
        masked: None,
        group: String::new(),
        id: None,
    }
}

/// The verb with which a finding describes an effect on a file.
fn verb(effect: &Effect) -> &'static str {
    match effect {
        Effect::Read { how: Reading::Shown, file } if file.recursive => "searches",
        Effect::Read { how: Reading::Shown, .. } => "reads",
        Effect::Read { how: Reading::Copied, .. } => "copies",
        Effect::Read { how: Reading::Used, .. } => "uses",
        Effect::Read { how: Reading::Unknown, .. } => "gives a tool that pd does not know the path",
        Effect::Stash { .. } => "stashes changes in",
        Effect::Stage { .. } => "stages",
        Effect::Write { how: Writing::Attributes, .. } => "changes the permissions of",
        Effect::Write { how: Writing::Create, .. } => "creates",
        Effect::Write { .. } => "writes",
        Effect::Delete { moved: true, .. } => "moves",
        Effect::Delete { .. } => "deletes",
        Effect::Discard { .. } => "discards changes in",
        Effect::Execute { .. } => "runs",
        _ => "lists",
    }
}
