//! `pd check`

use anyhow::Context;

use super::{Format, Global, Status, install, stdout, warn};
use crate::clients::setup::SettingsTarget;
use crate::clients::{Decoded, Event};
use crate::hook::Recorder;
use crate::model::{Capture, Effect, Tag, Verdict};
use crate::view::{self, check::CheckedCall};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub client: super::ClientFlag,
    /// A command in quotes, a path or a URL; with --tool, also the tool's input as a JSON object
    target: String,
    /// The tool that is called [default: WebFetch for a URL, Read for a path, else Bash]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// What the call sends or writes: secret, pii or internal
    #[arg(long, value_name = "TAG,…", value_delimiter = ',', value_parser = tag)]
    tags: Vec<Tag>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

fn tag(name: &str) -> Result<Tag, &'static str> {
    Tag::named(name.trim()).ok_or("expected secret, pii or internal")
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let call = global.client().typed_call(args.tool.as_deref(), &args.target).map_err(anyhow::Error::msg)?;
    let mut rules = global.load_rules()?;
    let has_undo =
        |target| install::registered(global.client(), target).is_some_and(|hook| hook.has("--undo"));
    let is_undo_on = rules.capture != Capture::Metadata
        && [SettingsTarget::User, SettingsTarget::Project, SettingsTarget::Managed].into_iter().any(has_undo);
    // This command stores nothing, and `capture: metadata` would remove the text that it has to explain.
    rules.capture = Capture::Evidence;
    let mut recorder = Recorder::scratch(global.machine(), &rules);
    recorder.surroundings.declared.clone_from(&args.tags);
    recorder.surroundings.assumes_saved = is_undo_on;
    let payload = Decoded { event: Event::BeforeCall(call), ..Decoded::default() };
    let now = view::json::timestamp(chrono::Utc::now());
    let record = recorder.take(&payload, &now).pop().context("the call was not judged")?;
    let facts = record.facts.unwrap_or_default();
    let checked = CheckedCall {
        tool: &record.tool_name,
        text: &record.action.unwrap_or_default().text,
        facts: &facts,
        judgement: &record.judgement.unwrap_or_default(),
        session_paths: recorder.surroundings.machine.session_paths(),
    };
    let carries = |effect: &Effect| matches!(effect, Effect::Send { .. } | Effect::Write { .. });
    if !args.tags.is_empty() && !facts.effects().any(carries) {
        warn("--tags changes nothing here: the call neither sends nor writes");
    }
    match args.format {
        Format::Text => checked.text(&mut stdout()),
        Format::Json => checked.json(&mut stdout()),
    }?;
    Ok(Status::of_check(checked.judgement.verdict == Verdict::Pass))
}
