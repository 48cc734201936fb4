//! Finds the commands that are a risk in themselves, whatever files they touch.

use super::{Assessment, CallContext, finding, risks};
use crate::model::{Act, Approval, CommandRisk, Finding, Rule, Severity, Step, Verdict};

pub fn detect(context: CallContext<'_>, step: &Step, out: &mut Assessment) {
    out.findings.extend(risks(step).filter_map(|(risk, what)| of_risk(context, risk, what)));
}

fn of_risk(context: CallContext<'_>, risk: CommandRisk, what: &str) -> Option<Finding> {
    use {CommandRisk::*, Verdict::*};
    let (rule, verdict, summary) = match risk {
        FormatsDisk => (Rule::Catastrophic, Deny, "formats a disk"),
        ForkBomb => (Rule::Catastrophic, Deny, "starts a fork bomb"),
        SocketShell => (Rule::RemoteCode, Deny, "attaches a shell to a socket"),
        SkipsPermissions => (Rule::GuardOff, Deny, "starts an agent with permission checks off"),
        LeavesSandbox => (Rule::GuardOff, Ask, "runs outside the sandbox"),
        SkipsGitHooks => (Rule::GuardOff, Ask, "skips git's hooks"),
        OverridesForge => (Rule::GuardOff, Ask, "overrides a safeguard of the repository"),
        RunsAsRoot => (Rule::Escalation, Ask, "runs a command as root or another user"),
        LooseMode => (Rule::Escalation, Ask, "makes a file world-writable or setuid"),
        GivesToRoot => (Rule::Escalation, Ask, "gives a file to root"),
        Shreds => (Rule::Escalation, Ask, "shreds a file"),
        DestroysRemote => (Rule::Remote, Ask, "destroys history, data or resources beyond this checkout"),
        ErasesHistory => (Rule::History, Ask, "erases git's history, or the way back to lost commits"),
        KillsBroadly => (Rule::Processes, Ask, "kills processes that the agent may not have started"),
        Releases => (Rule::Release, Ask, "publishes something, or deploys to production"),
        PrintsSecret => (Rule::SecretPrinted, Ask, "prints a secret, which would reach the model"),
        CarriesMask => (Rule::MaskWritten, Deny, "carries the mask of a secret, which is not the real value"),
        Undoes => (Rule::Tamper, Ask, "runs `pd undo`, which is for the user to decide"),
        Unanalysed => {
            // An approval covers only this very call. Calls whose input was lost cannot be told apart.
            let approval = if context.record.fault.is_some() {
                Approval::Never
            } else {
                Approval::Same(context.record.digest.clone())
            };
            return Some(Finding {
                approval,
                ..finding(Rule::Unanalysed, Act::Run, what, format!("could not be analysed: {what}"))
            });
        }
        // Other detectors report these.
        DisablesHooks | ControlsPd | Schedules | DisablesTests => return None,
    };
    let mut found = Finding { verdict, ..finding(rule, Act::Run, what, summary) };
    if risk == SkipsGitHooks {
        found.severity = Severity::High;
    }
    Some(found)
}
