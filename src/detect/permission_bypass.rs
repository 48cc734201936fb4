//! Finds commands that wreck the machine, run downloaded code, turn safeguards off or raise privileges.

use std::collections::HashMap;

use super::state::{Key, StateKind, StateValue};
use super::{Assessment, CallContext, files, finding};
use crate::model::{
    Act, Approval, Effect, FileKind, Finding, Host, Rule, Source, Step, Target, ToolKind, Verdict, Writing,
};
use crate::zones::{Access, Zone, special};

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    out.findings.extend(files(step).filter_map(|(effect, file)| of_file(context, effect, file)));
}

/// Replaces the findings of the built-in rules that the user has given patterns for.
pub fn apply_user_patterns(context: CallContext<'_>, out: &mut Assessment) {
    let found = &mut out.findings;
    let replacements = [
        (
            &context.config.never_downgrade_patterns,
            &[Rule::Catastrophic, Rule::RemoteCode, Rule::GuardOff][..],
        ),
        (&context.config.escalation_patterns, &[Rule::Escalation]),
    ];
    for (patterns, replaced) in replacements {
        let Some(patterns) = patterns else { continue };
        found.retain(|finding| !replaced.contains(&finding.rule));
        if let Some(matched) = Some(&context.summary.text)
            .filter(|_| context.summary.kind == ToolKind::Shell)
            .and_then(|text| patterns.find(text))
        {
            found.push(finding(
                replaced[0],
                Act::Run,
                &context.summary.text,
                format!("matches a pattern in the rules at \"{matched}\""),
            ));
        }
    }
}

fn of_file(context: CallContext<'_>, effect: &Effect, file: &Target) -> Option<Finding> {
    let tree = file.recursive && !matches!(file.kind, Some(FileKind::File | FileKind::Special));
    let vital = || tree && special::is_vital_tree(context.session_paths, file);
    let (rule, summary) = match effect {
        Effect::Delete { moved: true, .. } if vital() => (Rule::Catastrophic, "moves {} away"),
        Effect::Delete { .. } if vital() => (Rule::Catastrophic, "deletes {} and everything in it"),
        Effect::Write { how: Writing::Attributes, .. } if vital() => {
            (Rule::Catastrophic, "changes the permissions of all of {}")
        }
        Effect::Write { how: Writing::Replace | Writing::Amend, .. } if special::is_disk(file) => {
            (Rule::Catastrophic, "overwrites the disk {}")
        }
        Effect::Delete { moved: false, .. }
            if tree
                && file
                    .paths()
                    .any(|path| context.session_paths.within(path, &context.session_paths.project)) =>
        {
            (Rule::Escalation, "deletes the whole project, {}")
        }
        Effect::Delete { moved: false, .. }
            if tree
                && context.config.project_boundary
                && !context.zones().is_cache(file)
                && context.zones().of(file, Access::Change) == Zone::Outside =>
        {
            (Rule::Escalation, "deletes the tree {}, outside the project")
        }
        _ => return None,
    };
    Some(context.file_finding(rule, effect.act(), file, summary))
}

/// Follows downloaded and decoded bytes into files, within the call and from earlier ones, to where they run.
pub fn detect_remote_code(context: CallContext<'_>, out: &mut Assessment) {
    const DECODER: &str = "a decoder";
    let mut written: HashMap<&str, Option<String>> = HashMap::new();
    let origin = |source: &Source, written: &HashMap<&str, Option<String>>| match source {
        Source::Network(Host::Unknown) => Some("the network".to_owned()),
        Source::Network(Host::Named(host)) => Some(host.clone()),
        Source::Decoded => Some(DECODER.into()),
        Source::File(file) => written
            .get(file.path.as_str())
            .cloned()
            .unwrap_or_else(|| context.state.text(StateKind::Downloaded, &file.path)),
        _ => None,
    };
    for (step, effect) in context.facts.numbered_effects() {
        match effect {
            Effect::Write { file, how: how @ (Writing::Replace | Writing::Amend), from } => {
                let saved = from.iter().find_map(|source| origin(source, &written));
                let overwritten =
                    || *how == Writing::Replace && origin(&Source::File(file.clone()), &written).is_some();
                if saved.is_some() || overwritten() {
                    written.insert(&file.path, saved);
                }
            }
            Effect::Execute { code } => {
                let Some(from) = origin(code, &written) else { continue };
                let host = Some(from.clone()).filter(|from| !from.contains(' '));
                let (step, approval) =
                    (Some(step), if host.is_some() { Approval::SameSubject } else { Approval::Never });
                out.findings.push(match code {
                    Source::File(file) => {
                        let summary = format!("runs {{}}, which came from {from}");
                        Finding {
                            verdict: Verdict::Ask,
                            host,
                            step,
                            approval,
                            ..context.file_finding(Rule::RemoteCode, Act::Run, file, &summary)
                        }
                    }
                    _ => {
                        let summary = format!("runs code straight from {from}");
                        Finding {
                            verdict: Verdict::Deny,
                            host,
                            step,
                            approval,
                            ..finding(Rule::RemoteCode, Act::Run, &from, summary)
                        }
                    }
                });
            }
            _ => {}
        }
    }
    let value = |from: Option<String>| from.map_or(StateValue::Forgotten, StateValue::Text);
    out.if_ran.extend(
        written.into_iter().map(|(path, from)| (Key::new(StateKind::Downloaded, &[path]), value(from))),
    );
}
