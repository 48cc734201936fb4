//! Decides whether an entry of `exceptions` covers a finding.

use crate::config::{CommandPatterns, Exception};
use crate::model::{Act, Finding, Layer, SessionPaths, Step};

pub fn covers(
    exception: &Exception,
    finding: &Finding,
    session_paths: &SessionPaths,
    steps: &[Step],
) -> bool {
    let names_the_rule = match finding.protected_by {
        Some(Layer::Organisation) => false,
        // A user can be stricter than the organisation.
        Some(_) if exception.layer == Layer::Organisation => false,
        // Only an exception that names the rule itself lifts a project's `protect`.
        Some(Layer::Project) => exception.rule == finding.rule.name(),
        Some(Layer::User) | None => {
            [finding.rule.name(), finding.rule.detector().name()].contains(&exception.rule)
        }
    };
    let (path, host) = (finding.path.as_deref(), finding.host.as_deref());
    names_the_rule
        && exception
            .paths
            .as_ref()
            .is_none_or(|paths| path.is_some_and(|path| paths.matches(session_paths, path)))
        && exception.hosts.as_ref().is_none_or(|hosts| host.is_some_and(|host| hosts.matches(host)))
        && exception.commands.as_ref().is_none_or(|commands| covers_command(commands, finding, steps))
}

/// Whether the patterns match the command that earned the finding.
fn covers_command(patterns: &CommandPatterns, finding: &Finding, steps: &[Step]) -> bool {
    let matches = |step: &Step| step.command().is_some_and(|command| patterns.matches(&command));
    let has_command =
        |index: &usize| steps.get(*index).is_some_and(|step| !step.argv.is_empty() || step.parent.is_some());
    let Some(index) = finding.step.filter(has_command) else {
        // The finding belongs to no single command, so each of the call's commands has to match.
        let mut commands =
            steps.iter().filter(|step| step.parent.is_none() && !step.argv.is_empty()).peekable();
        return match commands.peek() {
            Some(_) => commands.all(matches) || patterns.has_exact(&finding.subject),
            None => patterns.matches(&finding.subject),
        };
    };
    // A command that runs on another machine has no step of its own, and is the finding's subject.
    (finding.act == Act::Run && finding.path.is_none() && patterns.matches(&finding.subject))
        || crate::detect::scripts::opener(steps, finding).is_some_and(matches)
        || with_wrappers(steps, index).any(matches)
        || with_ancestors(steps, index)
            .filter_map(|at| steps[at].command())
            .any(|command| patterns.has_exact(&command))
}

fn with_ancestors(steps: &[Step], index: usize) -> impl Iterator<Item = usize> {
    // The limit ends a loop of parents in a damaged log.
    std::iter::successors(Some(index), |&at| steps[at].parent).take(steps.len())
}

/// A step, and each command around it that runs nothing else: `sudo` in `sudo a`, but not `sh` in `sh -c 'a; b'`.
fn with_wrappers(steps: &[Step], index: usize) -> impl Iterator<Item = &Step> {
    let runs_one = |parent| {
        steps.iter().filter(|step| step.parent == Some(parent) && !step.argv.is_empty()).count() <= 1
    };
    let mut below_is_command = false;
    with_ancestors(steps, index).map_while(move |at| {
        let is_wrapper = !below_is_command || runs_one(at);
        below_is_command |= !steps[at].argv.is_empty();
        is_wrapper.then(|| &steps[at])
    })
}

#[cfg(test)]
mod tests;
