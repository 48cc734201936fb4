//! Finds calls that damage git's own store, or delete the only branch that has some commits.

use super::destructive::is_made;
use super::{Assessment, CallContext, finding, verb};
use crate::model::{Act, Approval, Effect, FileKind, Finding, GitRef, Rule, Step, Target, Writing, path};
use crate::zones::Access;

/// The parts of `.git` that hold commits, or the names of commits.
const STORE: &[&str] = &["objects", "refs", "logs", "packed-refs", "head"];
/// The parts of those that git makes again, or keeps only as a spare.
const REPLACEABLE: &[&str] =
    &["refs/remotes", "refs/original", "refs/bisect", "logs/refs/remotes", "objects/info"];

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    let of_effect = |effect: &Effect| match effect {
        Effect::DropRef { repo, name, commits, lost: lost @ 1.. } if !is_made(context.state, repo) => {
            let subject = if let GitRef::Branch(name) = name {
                format!("the branch {name}")
            } else {
                "branches".into()
            };
            let noun = if *lost == 1 { "commit that exists" } else { "commits that exist" };
            let found = finding(
                Rule::History,
                Act::Delete,
                &subject,
                format!("deletes {subject}, with {lost} {noun} nowhere else"),
            );
            Some(Finding { approval: Approval::Same(commits.join(" ")), ..found })
        }
        Effect::Write { file, .. } if file.kind == Some(FileKind::Missing) => None,
        Effect::Delete { file, .. } | Effect::Write { file, how: Writing::Replace | Writing::Amend, .. }
            if is_in_store(context, file) =>
        {
            let summary = format!("{} {{}}, a part of git's own store", verb(effect));
            Some(context.file_finding(Rule::History, effect.act(), file, &summary))
        }
        _ => None,
    };
    out.findings.extend(step.effects.iter().filter_map(of_effect));
}

fn is_in_store(context: CallContext<'_>, file: &Target) -> bool {
    let is_inside = |path: &str| {
        let folded = path::fold(path);
        let Some((_, inner)) = folded.rsplit_once("/.git/") else { return false };
        let is_below = |folders: &[&str]| folders.iter().any(|folder| path::within(folder, inner));
        let is_leftover =
            inner.ends_with(".lock") || path::name(inner).trim_start_matches('.').starts_with("tmp");
        is_below(STORE) && !is_below(REPLACEABLE) && !is_leftover
    };
    file.paths().any(is_inside)
        && !context.zones().is_quiet_file(file, Access::Change)
        && !is_made(context.state, &file.path)
}
