//! `pd check`

use std::path::Path;

use anyhow::Context;

use super::{Format, Global, Status, is_closed_pipe, stdout, warn};
use crate::claude::payload::Payload;
use crate::claude::{tools, typed};
use crate::disk;
use crate::log::Folder;
use crate::model::{Capture, Effect, Event, Tag, Verdict};
use crate::record::{Machine, Recorder};
use crate::view::{self, check::Checked};

#[derive(clap::Args)]
pub struct Args {
    /// A command in quotes, a path or a URL; with --tool, also the tool's input as a JSON object
    target: String,
    /// The tool that is called [default: WebFetch for a URL, Read for a path, else Bash]
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// What the call sends or writes: secret, pii or internal
    #[arg(long, value_name = "TAG,…", value_delimiter = ',', value_parser = tag)]
    tags: Vec<Tag>,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

fn tag(name: &str) -> Result<Tag, &'static str> {
    Tag::named(name.trim()).ok_or("expected secret, pii or internal")
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let call = typed::call(args.tool.as_deref(), &args.target).map_err(anyhow::Error::msg)?;
    let mut rules = super::rules::load(global)?;
    // Nothing is stored, and `metadata` would leave nothing to explain.
    rules.capture = Capture::Evidence;
    let mut recorder = Recorder::scratch(machine_here(global), &rules);
    recorder.declared.clone_from(&args.tags);
    let payload = Payload { event: Event::PreToolUse.name().into(), call, ..Payload::default() };
    let now = view::json::timestamp(chrono::Utc::now());
    let record = recorder.take(&payload, &now).pop().context("the call was not judged")?;
    let facts = record.facts.unwrap_or_default();
    let checked = Checked {
        tool: &record.tool_name,
        text: &tools::gist(&record.tool_name, &record.tool_input).text,
        facts: &facts,
        judgement: &record.judgement.unwrap_or_default(),
        place: recorder.machine.place(),
    };
    let carries = |effect: &Effect| matches!(effect, Effect::Send { .. } | Effect::Write { .. });
    if !args.tags.is_empty() && !facts.effects.iter().any(carries) {
        warn("--tags changes nothing here: the call neither sends nor writes");
    }
    let shown = match args.format {
        Format::Text => checked.text(&mut stdout()),
        Format::Json => checked.json(&mut stdout()),
    };
    match shown.map_err(anyhow::Error::from) {
        // A reader that leaves early must not turn a denial into success.
        Err(error) if !is_closed_pipe(&error) => Err(error),
        _ if checked.judgement.verdict == Verdict::Pass => Ok(Status::Success),
        _ => Ok(Status::CheckFailed),
    }
}

/// The machine as a session that starts in the current folder would find it.
pub(super) fn machine_here(global: &Global) -> Machine {
    let folder = Folder::resolve(global.audit_dir.as_deref());
    Machine::new(
        &disk::home(),
        &disk::absolute(Path::new(".")),
        folder.path(),
        global.projects_dir.as_deref(),
    )
}
