//! `pd hook`

use std::io::{self, Write};

use super::{Global, Status, warn};
use crate::clients::{self, Client, Decision, RawPayload};
use crate::hook::live::Hook;
use crate::model::ClientKind;
use crate::sys::{disk, panics, process};

#[derive(clap::Args, Default)]
pub struct Args {
    #[command(flatten)]
    pub client: super::ClientFlag,
    #[command(flatten)]
    modes: super::Modes,
}

/// Reads the hook's usual arguments without clap, whose set-up would cost as much as recording the event.
pub fn parse_quickly() -> Option<(Args, Global)> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|command| command == "hook")?;
    let (mut args, mut global) = (Args::default(), Global::default());
    while let Some(word) = words.next() {
        match word.to_str()? {
            "--enforce" => args.modes.enforce = true,
            "--redact" => args.modes.redact = true,
            "--undo" => args.modes.undo = true,
            "--client" => global.client = Some(ClientKind::named(words.next()?.to_str()?)?),
            "--audit-dir" => global.audit_dir = Some(words.next()?.into()),
            "--rules" => global.rules = Some(words.next()?.into()),
            _ => return None,
        }
    }
    Some((args, global))
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    panics::silence();
    let (named, raw) = (global.client(), RawPayload::read(io::stdin().lock()));
    if named.is_borrowed(&raw) {
        return Ok(Status::Success);
    }
    let client = clients::sender(named, &raw);
    let profile = client.profile();
    if profile.kind != named.profile().kind {
        warn(&format!(
            "this event is from {}, not {}, and was handled as that; run `pd install-hook --client {}`",
            profile.title,
            named.profile().title,
            profile.kind
        ));
    }
    profile.trusted_variables.into_iter().for_each(process::keep_only_variables);
    match handle(client, raw, args, global) {
        Err(error) if profile.denies_on_failure => {
            warn(&format!("{error:#}"));
            Ok(Status::Success)
        }
        result => result,
    }
}

fn handle(
    client: &'static dyn Client,
    raw: RawPayload,
    args: &Args,
    global: &Global,
) -> anyhow::Result<Status> {
    let project = client.project_from_environment();
    let hook = Hook {
        client,
        folder: &global.folder(),
        home: &disk::home(),
        rules_file: global.rules.as_deref(),
        projects_dir: global.projects_dir.as_deref(),
        project: project.as_deref(),
        enforce: args.modes.enforce,
        undo: args.modes.undo,
        redact: args.modes.redact,
    };
    let payload = panics::catch(|| client.decode_raw(raw, None)).inspect_err(|_| {
        // The event may have been a call, which must not run unchecked.
        if hook.enforces_after_fault() {
            answer(client, Decision::after_fault(client.profile()));
        }
    })?;
    let handled = hook.handle(&payload, chrono::Utc::now);
    answer(client, handled.decision);
    match handled.stored {
        Ok(()) => Ok(Status::Success),
        // Print only the kind of error, because its text may name the session.
        Err(error) => anyhow::bail!("could not record this event ({}); run `pd doctor`", error.kind()),
    }
}

fn answer(client: &dyn Client, decision: Decision) {
    if let Some(json) = client.encode(decision) {
        let _ = writeln!(io::stdout(), "{json}");
    }
}
