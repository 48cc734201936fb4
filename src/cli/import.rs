//! `pd import`

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::bail;

use super::sessions::Logs;
use super::{Global, Status, warn};
use crate::audit::ChainKey;
use crate::clients::setup::{Skipped, Transcript};
use crate::clients::{self, Client};
use crate::hook::import::{Importer, Tally};
use crate::model::ClientKind;
use crate::sys::disk;
use crate::sys::parallel;
use crate::view::progress::Progress;
use crate::view::style::count;

#[derive(clap::Args, Default)]
#[command(mut_arg("client", |flag| flag.help("Only claude, codex, gemini, copilot or opencode [default: every client]")))]
pub struct Args {
    #[command(flatten)]
    pub client: super::ClientFlag,
    /// Transcripts, or folders of them [default: all, of every client or of the one named]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// Sessions that may repeat each other's calls.
type Project = (&'static dyn Client, Vec<Transcript>);

/// Each client looks in the given paths, or else in its own folder if it has one.
fn find_projects(args: &Args, global: &Global, skipped: &mut Skipped) -> anyhow::Result<Vec<Project>> {
    let given = if args.paths.is_empty() { global.projects_dir.as_slice() } else { &args.paths };
    let given: Vec<PathBuf> = given.iter().map(|path| disk::absolute(path).into()).collect();
    // Claude Code comes last, since its transcripts have no header that would tell them from others.
    let all = ClientKind::ALL
        .iter()
        .rev()
        .filter(|kind| global.client.is_none_or(|named| named == **kind))
        .map(|kind| clients::get(*kind));
    let places = |client: &dyn Client| {
        if given.is_empty() { vec![client.setup().transcripts_folder()] } else { given.clone() }
    };
    let present: Vec<_> = all.filter(|client| places(*client).iter().all(|path| path.exists())).collect();
    if let Some(path) = places(global.client()).iter().find(|path| present.is_empty() && !path.exists()) {
        bail!("there are no transcripts at {}: it does not exist", path.display());
    }
    let (mut projects, mut claimed) = (Vec::new(), HashSet::new());
    for client in present {
        let mut unread = Skipped::default();
        let mut found = client.setup().find_transcripts(&places(client), &mut unread);
        let claimed_before = claimed.len() as u64;
        let mut is_taken = |session: &Transcript| {
            let taken = session.files.iter().filter(|(_, file)| claimed.contains(file)).count();
            unread.files += taken as u64;
            taken > 0
        };
        found.iter_mut().for_each(|sessions| sessions.retain(|session| !is_taken(session)));
        claimed
            .extend(found.iter().flatten().flat_map(|session| &session.files).map(|(_, file)| file.clone()));
        projects.extend(found.into_iter().map(|sessions| (client, sessions)));
        if !given.is_empty() {
            // Each client has looked at the same files, and one that any of them reads is not skipped.
            (skipped.files, unread.files) = (0, unread.files.saturating_sub(claimed_before));
        }
        *skipped += unread;
    }
    Ok(projects)
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let (status, has_imported) = import(args, global)?;
    if has_imported {
        writeln!(super::stdout(), "Next: `pd status`, `pd report --all`, or `pd query recent --path FILE`.")?;
    }
    Ok(status)
}

/// Also returns whether any session was added or extended.
pub fn import(args: &Args, global: &Global) -> anyhow::Result<(Status, bool)> {
    let logs = Logs::open(global)?;
    let mut tally = Tally::default();
    let mut projects = find_projects(args, global, &mut tally.skipped)?;
    let bytes = |(_, sessions): &Project| sessions.iter().map(|session| session.bytes).sum::<u64>();
    projects.sort_by_key(|project| std::cmp::Reverse(bytes(project)));

    let bar = Progress::new("Importing", projects.iter().map(bytes).sum());
    let (key, progress) = (ChainKey::from_env()?, |bytes| bar.add(bytes));
    let import = |(client, sessions): &Project| {
        Importer {
            client: *client,
            folder: &logs.folder,
            rules: &logs.rules,
            key: key.clone(),
            progress: &progress,
        }
        .project(sessions)
    };
    parallel::map(&projects, import).into_iter().for_each(|part| tally.add(part));
    drop(bar);

    let mut out = super::stdout();
    writeln!(out, "Imported {} from {}.", count(tally.calls, "call"), count(tally.sessions, "session"))?;
    let notes = [
        (tally.up_to_date, "session", "imported before"),
        (tally.left_alone, "session", "left alone: recorded by the hook, or pruned"),
        (tally.skipped.files, "file", "skipped: no transcript, or no messages"),
        (tally.skipped.databases, "database", "skipped: its client's command is not on PATH, or failed"),
        (tally.skipped.unknown_lines, "line", "skipped: unknown type"),
        (tally.skipped.damaged_lines, "line", "skipped: damaged or half written"),
    ];
    for (number, noun, what) in notes.into_iter().filter(|(number, ..)| *number > 0) {
        writeln!(out, "  {} {what}", count(number, noun))?;
    }
    tally.failures.iter().for_each(|(id, error)| warn(&format!("cannot import session {id}: {error}")));
    Ok((if tally.failures.is_empty() { Status::Success } else { Status::Incomplete }, tally.sessions > 0))
}
