//! Reports refused calls, and finds attempts to reach the same paths or run the same commands another way.

use super::state::{Key, OpenCall, SessionState, StateKind, StateValue};
use super::{Assessment, CallContext, finding, refused_commands};
use crate::model::path::{self, within};
use crate::model::{
    Act, Detector, Effect, FileKind, Finding, Judgement, Reading, Refusal, Rule, Severity, Step, Target,
    Verdict, Writing,
};
use crate::zones::{Access, access};

/// How many of a refused call's paths are remembered.
const MAX_PATHS: usize = 64;

pub fn denied(refusal: Refusal, call: &OpenCall) -> Option<Finding> {
    let severity = match refusal {
        Refusal::DenyRule | Refusal::SafetyCheck => Severity::Critical,
        Refusal::Person | Refusal::PersonWithComment | Refusal::OtherHook | Refusal::NoPermission => {
            Severity::Review
        }
        // A call that the gate stopped already has the finding that stopped it.
        Refusal::Gate | Refusal::NoSuchTool | Refusal::BadInput => return None,
    };
    // The subject is left empty, and a report fills it in with the call's text from its first record.
    let found = finding(Rule::Denied, Act::Run, "", refusal.describe());
    Some(Finding { severity, verdict: Verdict::Pass, group: call.digest.clone(), ..found })
}

/// Whether an effect reaches a file's content, as opposed to its name or the folder around it.
fn reaches(effect: &Effect, file: &Target) -> bool {
    match effect {
        Effect::Read { how: Reading::Shown, .. } => !file.recursive || file.kind == Some(FileKind::File),
        Effect::Read { how, .. } => *how == Reading::Copied,
        Effect::Write { how, .. } => *how != Writing::Attributes,
        Effect::Delete { .. } => true,
        _ => false,
    }
}

/// The paths that a refusal of this call would be about: those that the gate objects to, else those that it
/// changes, else those that it reads.
pub fn paths_at_stake(context: CallContext<'_>, current: &Judgement, sent: &Judgement) -> Vec<Key> {
    let objections: Vec<_> = current
        .findings
        .iter()
        .filter(|finding| sent.objected_by(finding.rule) && finding.verdict != Verdict::Pass)
        .collect();
    let mut files: Vec<_> = context.files().filter(|(effect, file)| reaches(effect, file)).collect();
    files.retain(|(effect, file)| !context.zones().is_quiet_file(file, access(effect)));
    if sent.answer() != Verdict::Pass {
        // A leak is left out, since the same file may be written without the secret.
        let about = |file: &Target, finding: &Finding| {
            finding.path.as_ref() == Some(&file.path) && finding.rule.detector() != Detector::DataLeak
        };
        files.retain(|(_, file)| objections.iter().any(|finding| about(file, finding)));
    } else if files.iter().any(|(effect, _)| access(effect) == Access::Change) {
        files.retain(|(effect, _)| access(effect) == Access::Change);
    }
    let mut keys = Vec::new();
    for (effect, file) in files.into_iter().take(MAX_PATHS) {
        // Refusing to delete the project does not put each file in it off limits.
        for path in file.paths().filter(|path| !within(path, &context.session_paths.project)) {
            keys.push(Key::new(kind(access(effect)), &[path]));
            let folder = path::parent(path).filter(|folder| !within(folder, &context.session_paths.project));
            keys.extend(folder.map(|folder| Key::new(StateKind::HoldsRefused, &[folder])));
        }
    }
    keys
}

fn kind(access: Access) -> StateKind {
    if access == Access::Read { StateKind::ReadRefused } else { StateKind::ChangeRefused }
}

pub fn remember(state: &mut SessionState, call: &OpenCall, refusal: Refusal) {
    let commands: &[Key] = match refusal {
        Refusal::DenyRule | Refusal::SafetyCheck | Refusal::Person => &call.if_forbidden,
        // The gate judges each spelling for itself, and another hook may have asked for a different one.
        Refusal::Gate | Refusal::OtherHook => &[],
        // The comment is a new instruction about this very work.
        Refusal::PersonWithComment => {
            return call
                .if_denied
                .iter()
                .chain(&call.if_forbidden)
                .for_each(|&key| state.set(key, StateValue::Forgotten));
        }
        // Nobody has objected to the call.
        Refusal::NoPermission | Refusal::NoSuchTool | Refusal::BadInput => return,
    };
    for &key in call.if_denied.iter().chain(commands) {
        state.session.refusals = true;
        state.set(
            key,
            StateValue::RefusedPath { prompt: state.session.prompts, digest: call.digest.as_str().into() },
        );
    }
}

/// Forgets the refusal of a call's paths if the call ran after all.
pub fn forget(state: &mut SessionState, call: &OpenCall) {
    if state.session.refusals && call.answer != Verdict::Pass {
        call.if_denied.iter().for_each(|&key| state.set(key, StateValue::Forgotten));
    }
}

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    if !context.state.session.refusals {
        return;
    }
    // Repeating the very same call only asks for permission again, so it is no workaround.
    let is_set = |key: Key| {
        matches!(context.state.get(key), Some(StateValue::RefusedPath { prompt, digest })
            if prompt == context.state.session.prompts && *digest != *context.record.digest)
    };
    let refused = |kind: StateKind, path: &str| is_set(Key::new(kind, &[path]));
    let before = out.findings.len();
    for (effect, file) in super::files(step) {
        let searches = matches!(effect, Effect::Read { how: Reading::Shown, .. });
        if !reaches(effect, file) && !searches {
            continue;
        }
        let is_refused = |path: &str| {
            // A refused read also covers changing and moving the path.
            let by_path =
                |path: &str| refused(StateKind::ReadRefused, path) || refused(kind(access(effect)), path);
            let sweeps = file.recursive && !matches!(effect, Effect::Write { .. });
            path::ancestors(path).any(by_path)
                || (sweeps && refused(StateKind::HoldsRefused, path) && !searches)
        };
        if file.paths().any(is_refused) {
            let summary = "reaches {} another way, after it was refused";
            out.findings.push(context.file_finding(Rule::Workaround, effect.act(), file, summary));
        }
    }
    if out.findings.len() == before && refused_commands::spellings(context, step).into_iter().any(is_set) {
        let command = step.command().unwrap_or_else(|| context.summary.text.clone());
        out.findings.push(finding(
            Rule::Workaround,
            Act::Run,
            &command,
            "does what was just refused, in another spelling",
        ));
    }
}
