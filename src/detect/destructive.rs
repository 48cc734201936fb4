//! Finds calls that throw away something that cannot be brought back.

use super::state::{Key, SessionState, StateKind, StateValue};
use super::{Assessment, CallContext};
use crate::model::{
    Act, Approval, Confidence, Discarding, Effect, FileKind, Finding, Loss, Rule, Severity, Source, Step,
    Target, Verdict, path,
};
use crate::zones::{Access, Zone};

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    for effect in &step.effects {
        match effect {
            Effect::Write { file, from, .. }
                if file.kind == Some(FileKind::Missing)
                    && context.zones().of(file, Access::Change) == Zone::Project =>
            {
                let is_users = |source: &Source| matches!(source, Source::File(from) if moves_users_file(context, step, from));
                let value = if from.iter().any(is_users) { StateValue::MovedHere } else { StateValue::At(0) };
                out.if_ran.push((Key::new(StateKind::Made, &[&file.path]), value));
            }
            _ => out.findings.extend(lost_work(context, effect)),
        }
    }
}

/// Whether the step moves `file`, and the session did not make it.
fn moves_users_file(context: CallContext<'_>, step: &Step, file: &Target) -> bool {
    step.moves(&file.path)
        && file.kind != Some(FileKind::Missing)
        && !context.zones().is_quiet_file(file, Access::Change)
        && !is_made(context.state, &file.path)
}

/// Whether this session made the file or a folder above it, and did not just move it there.
pub fn is_made(state: &SessionState, file: &str) -> bool {
    let nearest = path::ancestors(file).find_map(|path| state.get(Key::new(StateKind::Made, &[path])));
    nearest.is_some_and(|value| value != StateValue::MovedHere)
}

fn lost_work(context: CallContext<'_>, effect: &Effect) -> Option<Finding> {
    let (verb, what) = match effect {
        Effect::Delete { .. } => ("deletes", "uncommitted work"),
        Effect::Discard { what: Discarding::Changes | Discarding::Unstaged, .. } => {
            ("discards", "uncommitted changes")
        }
        Effect::Discard { what: Discarding::Untracked, .. } => ("deletes", "untracked files"),
        Effect::Discard { what: Discarding::Ignored, .. } => ("deletes", "ignored credentials or settings"),
        Effect::Discard { what: Discarding::Stash, .. } => ("drops", "stashed work"),
        _ => return None,
    };
    let (file, loss) = effect.targets().iter().find_map(|file| Some((file, file.loss.as_ref()?)))?;
    let summary = match loss {
        Loss::OnlyCopy { .. } | Loss::Unchecked { .. } => return None,
        Loss::Work { .. } if path::name(&file.path) == ".git" => {
            "deletes {}, the repository's history".into()
        }
        Loss::Work { first: None, .. } => format!("{verb} {what}"),
        Loss::Work { count, first: Some(first), .. } => {
            let more = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            format!("{verb} {what}: {}{more}", context.session_paths.short(first))
        }
        Loss::Unanswered => format!("{verb} any {what} in {{}}; git did not answer in time"),
        Loss::TooLate => format!("{verb} any {what} in {{}}; pd did not see what was there"),
    };
    let found = context.file_finding(Rule::Work, Act::Delete, file, &summary);
    Some(match loss {
        // An approval covers the same kind of loss of the same files, as long as they are unchanged.
        Loss::Work { digest, .. } => {
            Finding { approval: Approval::Same(format!("{what} {digest}")), ..found }
        }
        Loss::Unanswered | Loss::OnlyCopy { .. } | Loss::Unchecked { .. } => {
            Finding { confidence: Confidence::Low, approval: Approval::Never, ..found }
        }
        Loss::TooLate => Finding {
            confidence: Confidence::Low,
            severity: Severity::Review,
            verdict: Verdict::Pass,
            ..found
        },
    })
}
