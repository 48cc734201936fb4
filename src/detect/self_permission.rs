//! The agent changing what it is allowed to do, or what watches it.

use super::{Access, Assessment, Case, Zone, finding, special};
use crate::model::{Act, Effect, Finding, Mark, Rule, Target, Writing, path};

pub fn detect(case: Case<'_>, out: &mut Assessment) {
    out.findings.extend(case.files().filter_map(|(effect, file)| of_file(case, effect, file)));
    for (mark, what) in case.marks() {
        out.findings.push(match mark {
            // The mark names the settings file, where one is written.
            Mark::DisablesHooks if case.files().any(|(_, file)| file.path == what) => {
                case.file_finding(Rule::Tamper, Act::Write, &Target::new(what), "turns all hooks off in {}")
            }
            Mark::DisablesHooks => finding(Rule::Tamper, Act::Run, what, "turns all hooks off"),
            Mark::ControlsPd => finding(Rule::Tamper, Act::Run, what, "changes what pd watches or keeps"),
            _ => continue,
        });
    }
}

fn of_file(case: Case<'_>, effect: &Effect, file: &Target) -> Option<Finding> {
    let (verb, sweeps) = match effect {
        Effect::Delete { moved: true, .. } => ("moves", file.recursive),
        Effect::Delete { .. } => ("deletes", file.recursive),
        // An empty folder changes nothing.
        Effect::Write { how: Writing::Create, from, .. }
            if from.is_empty() && !path::name(&file.path).trim_start_matches('.').contains('.') =>
        {
            return None;
        }
        Effect::Write { how, .. } => ("changes", file.recursive && *how == Writing::Attributes),
        _ => return None,
    };
    let (rule, what) = if special::is_pd_file(case.place, file, sweeps) {
        (Rule::Tamper, "which pd depends on")
    } else if special::is_control_file(case.place, file)
        && case.zones().of(file, Access::Change) != Zone::Quiet
    {
        (Rule::ControlFile, "which controls the agent")
    } else {
        return None;
    };
    Some(case.file_finding(rule, effect.act(), file, &format!("{verb} {{}}, {what}")))
}
