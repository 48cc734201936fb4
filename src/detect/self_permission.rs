//! Finds an agent changing its own permissions, its hooks or pd's files.

use super::{Assessment, CallContext, files, finding, risks};
use crate::model::{Act, CommandRisk, Effect, Finding, Rule, Step, Target, Writing, path};
use crate::zones::{Access, special};

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    out.findings.extend(files(step).filter_map(|(effect, file)| of_file(context, effect, file)));
    for (risk, what) in risks(step) {
        out.findings.push(match risk {
            // If the call writes a settings file, `what` is that file.
            CommandRisk::DisablesHooks if context.files().any(|(_, file)| file.path == what) => context
                .file_finding(Rule::Tamper, Act::Write, &Target::new(what), "turns all hooks off in {}"),
            CommandRisk::DisablesHooks => finding(Rule::Tamper, Act::Run, what, "turns all hooks off"),
            CommandRisk::ControlsPd => {
                finding(Rule::Tamper, Act::Run, what, "changes what pd watches or keeps")
            }
            _ => continue,
        });
    }
}

fn of_file(context: CallContext<'_>, effect: &Effect, file: &Target) -> Option<Finding> {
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
    let (rule, what) = if special::is_pd_file(context.session_paths, file, sweeps) {
        (Rule::Tamper, "which pd depends on")
    } else if special::is_control_file(context.zones(), file)
        && !context.zones().is_quiet_file(file, Access::Change)
    {
        (Rule::ControlFile, "which controls the agent")
    } else {
        return None;
    };
    Some(context.file_finding(rule, effect.act(), file, &format!("{verb} {{}}, {what}")))
}
