//! `pd undo`

use std::collections::BTreeSet;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, bail};
use bytesize::ByteSize;
use chrono::Utc;
use owo_colors::OwoColorize;
use serde_json::json;

use super::changes::{Scope, warn_of_blind_spots};
use super::{Global, Status, stdout, warn};
use crate::audit::{ChainKey, Writer};
use crate::model::{FORMAT_VERSION, Record, SessionId, timestamp};
use crate::replay::Turns;
use crate::undo::{History, Obstacle, Plan, Selection, Store};
use crate::view::diff::{file_name, turn_heading};
use crate::view::{self, safe, style};

#[derive(clap::Args, Default)]
#[command(
    after_help = "Exits 2 if a file is left alone because it has changed since, and 1 if one cannot be put back."
)]
pub struct Args {
    #[command(flatten)]
    pub scope: Scope,
    /// The whole session [default: the last turn that changed a file]
    #[arg(long, conflicts_with_all = ["call", "turn"])]
    all: bool,
    /// Take back the last undo
    #[arg(long, conflicts_with_all = ["call", "turn", "all"])]
    redo: bool,
    /// Empty the store, for every session
    #[arg(long, conflicts_with_all = ["call", "turn", "all", "redo", "session", "paths", "force"])]
    purge: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
    /// Also replace files that have changed since; --redo brings those changes back
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let rules = global.load_valid_rules();
    let store = Store::beside(global.folder().path(), &rules.undo);
    if args.purge {
        return purge(args, &store);
    }
    let (history, turns) = args.scope.open(&store, global, &rules)?;
    let (mut out, id) = (stdout(), &history.journal.session);
    writeln!(out, "{}", safe::fit(&style::title(id, &turns.session_paths), style::width()).bold())?;
    let plan = if args.redo {
        history.plan_redo(&args.scope.paths(), args.force)
    } else {
        plan_undo(args, &history, &turns, &mut out)?
    };
    let Some(plan) = plan else {
        writeln!(
            out,
            "{}",
            if args.redo { "There is no undo to take back." } else { "There is nothing to undo." }
        )?;
        return Ok(if history.damaged_lines > 0 { Status::Incomplete } else { Status::Success });
    };
    writeln!(out)?;
    view::undo::plan(&mut out, &plan, &turns.session_paths, style::width())?;
    writeln!(out)?;

    let status_of =
        |obstacle| if obstacle == Obstacle::ChangedSince { Status::CheckFailed } else { Status::Incomplete };
    let damage = (history.damaged_lines > 0).then_some(Status::Incomplete);
    let status = plan
        .files
        .iter()
        .filter_map(|file| file.obstacle.map(status_of))
        .chain(damage)
        .max()
        .unwrap_or(Status::Success);
    let count = plan.shown().filter(|file| file.obstacle.is_none()).count();
    if count == 0 || args.dry_run || !confirm(args, &format!("Change {}?", style::count(count, "file")))? {
        writeln!(out, "Nothing was changed.")?;
        return Ok(status);
    }
    let failures = history.apply(&plan).context("cannot write to the undo store, so nothing was changed")?;
    for (path, error) in &failures {
        warn(&format!("could not put back {}: {error}", file_name(path, &turns.session_paths)));
    }
    let done: Vec<_> = plan
        .shown()
        .filter(|file| {
            file.obstacle.is_none() && failures.iter().all(|(path, _)| **path != *file.change.path)
        })
        .collect();
    let left = Some(plan.shown().count() - done.len()).filter(|left| *left > 0);
    let left = left.map(|left| format!(", {left} left alone")).unwrap_or_default();
    let way_back = if args.redo { "" } else { " To take this back: pd undo --redo" };
    writeln!(
        out,
        "{} {} {}{left}.{}",
        if status == Status::Success && failures.is_empty() {
            "✓".green().to_string()
        } else {
            "!".yellow().to_string()
        },
        style::count(done.len(), "file"),
        if args.redo { "as before the undo" } else { "put back" },
        way_back.dimmed()
    )?;
    let logged = record(global, id, args, done.len())
        .inspect_err(|error| warn(&format!("could not record this in the log: {error}")));
    Ok(status.max(if failures.is_empty() && logged.is_ok() { Status::Success } else { Status::Incomplete }))
}

/// Prints which turns the plan is about. `None` if there is nothing to do.
fn plan_undo(
    args: &Args,
    history: &History<'_>,
    turns: &Turns,
    out: &mut impl Write,
) -> anyhow::Result<Option<Plan>> {
    let paths = args.scope.paths();
    let selection = args.scope.selection(if args.all { Selection::All } else { Selection::LastTurn });
    let changes = history.select(&selection, &paths)?;
    let mut numbers: BTreeSet<u64> = changes.iter().map(|change| change.turn).collect();
    for &turn in &numbers {
        writeln!(
            out,
            "{}",
            turn_heading(turn, turns.prompts.get(&turn).map(String::as_str), style::width())
        )?;
    }
    numbers.extend(numbers.is_empty().then(|| history.last_turn()));
    warn_of_blind_spots(history, &numbers, &turns.session_paths);
    let plan = history.plan_undo(&changes, args.force);
    if plan.files.is_empty() && !changes.is_empty() {
        writeln!(out, "Its files are already as they were before. `pd diff --stat` lists the other turns.")?;
    }
    Ok(Some(plan).filter(|plan| !plan.files.is_empty()))
}

fn purge(args: &Args, store: &Store<'_>) -> anyhow::Result<Status> {
    let what = format!(
        "{} in {}",
        ByteSize(store.size()).display().si(),
        safe::line(&store.path().to_string_lossy())
    );
    if args.dry_run {
        writeln!(stdout(), "This would delete {what}.")?;
    } else if !io::stdin().is_terminal()
        || confirm(args, &format!("Delete {what}? No session can be undone afterwards."))?
    {
        store.purge().context("cannot empty the undo store")?;
        writeln!(stdout(), "Deleted {what}.")?;
    }
    Ok(Status::Success)
}

fn confirm(args: &Args, question: &str) -> anyhow::Result<bool> {
    if args.yes {
        return Ok(true);
    }
    if !io::stdin().is_terminal() {
        bail!("nothing was changed: there is no terminal to ask in, so add --yes");
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// The record names no file, since names can hold secrets. The journal has them.
fn record(global: &Global, id: &SessionId, args: &Args, files: usize) -> io::Result<()> {
    Writer::open(&global.folder(), id, ChainKey::from_env()?)?.append(&mut Record {
        v: FORMAT_VERSION,
        ts: timestamp(Utc::now()),
        event: if args.redo { "Redo" } else { "Undo" }.into(),
        session_id: id.to_string(),
        tool_input: json!({"files": files, "forced": args.force}),
        ..Record::default()
    })
}
