//! Throwing away what cannot be brought back.

use super::memory::{Key, Memory, Note, Topic};
use super::{Access, Assessment, Case, Zone, finding};
use crate::model::{
    Act, Confidence, Discarding, Effect, FileKind, Finding, Loss, Mark, Rule, Severity, Verdict, path,
};

pub fn detect(case: Case<'_>, out: &mut Assessment) {
    for effect in &case.facts.effects {
        match effect {
            Effect::Marked { mark: Mark::DestroysRemote, what } => {
                out.findings.push(finding(
                    Rule::Remote,
                    Act::Run,
                    what,
                    "destroys history, data or resources beyond this checkout",
                ));
            }
            Effect::Write { file, .. }
                if file.kind == Some(FileKind::Missing)
                    && case.zones().of(file, Access::Change) == Zone::Project =>
            {
                out.if_ran.push((Key::new(Topic::Made, &[&file.path]), Note::At(0)));
            }
            _ => out.findings.extend(lost_work(case, effect)),
        }
    }
}

/// Whether this session made the file, or a folder above it.
pub fn is_made(memory: &Memory, file: &str) -> bool {
    path::ancestors(file).any(|path| memory.get(Key::new(Topic::Made, &[path])).is_some())
}

fn lost_work(case: Case<'_>, effect: &Effect) -> Option<Finding> {
    let (file, verb, what) = match effect {
        Effect::Delete { file, .. } => (file, "deletes", "uncommitted work"),
        Effect::Discard { files, what, .. } => {
            let file = files.iter().find(|file| file.loss.is_some())?;
            match what {
                Discarding::Changes | Discarding::Unstaged => (file, "discards", "uncommitted changes"),
                Discarding::Untracked => (file, "deletes", "untracked files"),
                Discarding::Stash => (file, "drops", "stashed work"),
            }
        }
        _ => return None,
    };
    let loss = file.loss.as_ref()?;
    let summary = match loss {
        Loss::Work { .. } if path::name(&file.path) == ".git" => {
            "deletes {}, the repository's history".into()
        }
        Loss::Work { first, .. } if first.is_empty() => format!("{verb} {what}"),
        Loss::Work { count: 1, first } => format!("{verb} {what}: {}", case.place.short(first)),
        Loss::Work { count, first } => {
            format!("{verb} {what}: {} and {} more", case.place.short(first), count - 1)
        }
        Loss::Unanswered => format!("{verb} any {what} in {{}}; git did not answer in time"),
        Loss::TooLate => format!("{verb} any {what} in {{}}; pd did not see what was there"),
    };
    let found = case.file_finding(Rule::Work, Act::Delete, file, &summary);
    Some(match loss {
        Loss::Work { .. } => found,
        Loss::Unanswered => Finding { confidence: Confidence::Low, ..found },
        Loss::TooLate => Finding {
            confidence: Confidence::Low,
            severity: Severity::Review,
            verdict: Verdict::Pass,
            ..found
        },
    })
}
