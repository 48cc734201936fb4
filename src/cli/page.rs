//! Gathers what the page shows beyond the reports, and prints the page or opens it in a browser.

use std::io::{self, BufWriter, Write};
use std::process::Command;

use anyhow::Context;

use super::sessions::Logs;
use super::{diff, stdout};
use crate::audit::Verification;
use crate::replay::{Report, Secrets, Turns};
use crate::sys::{parallel, process};
use crate::undo::{FileDiff, History, Journal, Selection, Store};
use crate::view::html::{self, Extras};
use crate::view::safe;

#[derive(clap::Args, Clone, Copy, Default)]
pub struct PageFlags {
    /// Write the page to a private temp file, and open it in the browser
    #[arg(long)]
    pub open: bool,
    /// Put the masked diffs of changed files on the page
    #[arg(long)]
    pub with_diffs: bool,
}

pub fn write(
    logs: &Logs<'_>,
    reports: &[(&Report, &Verification)],
    flags: PageFlags,
    is_many: bool,
    why_none: &str,
) -> anyhow::Result<()> {
    let sessions =
        parallel::map(reports, |&(report, verification)| (report, extras(logs, report, verification, flags)));
    let write_to = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        html::page(&mut out, &sessions, is_many, why_none).and_then(|()| out.flush())
    };
    if !flags.open {
        return Ok(write_to(&mut stdout())?);
    }
    let create = || -> io::Result<_> {
        let mut file = tempfile::Builder::new().prefix("pd-report-").suffix(".html").tempfile()?;
        write_to(&mut file)?;
        Ok(file.keep()?.1)
    };
    let file = create().context("cannot write the page to a temp file")?;
    writeln!(stdout(), "{}", safe::line(&file.to_string_lossy()))?;
    let opener = process::variable("BROWSER")
        .unwrap_or(if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into());
    process::spawn_detached(Command::new(&opener).arg(&file))
        .with_context(|| format!("cannot run {opener}; open that file yourself, or set BROWSER"))
}

/// What cannot be read is named in a note on the page.
fn extras<'v>(
    logs: &Logs<'_>,
    report: &Report,
    verification: &'v Verification,
    flags: PageFlags,
) -> Extras<'v> {
    let mut notes = Vec::new();
    let seen =
        report.overview.has_secrets.then(|| Secrets::of_session(logs.sources(), &report.id)).transpose();
    let mut secrets = Secrets::join(seen.unwrap_or_else(|error| {
        notes.push(format!("the secrets could not be listed: {error}"));
        None
    }));
    secrets.retain(|secret| {
        secret.needs_rotation()
            && !secret.seen.is_example
            && report.window.overlaps(secret.first_seen, secret.last_seen)
    });
    let changes = changes(logs, report, &mut notes).unwrap_or_else(|error| {
        notes.push(format!("the undo store could not be read: {error:#}"));
        None
    });
    Extras { verification, secrets, changes, with_diffs: flags.with_diffs, notes }
}

fn changes(
    logs: &Logs<'_>,
    report: &Report,
    notes: &mut Vec<String>,
) -> anyhow::Result<Option<Vec<FileDiff>>> {
    let store = Store::beside(logs.folder.path(), &logs.rules.undo);
    let journal = Journal::of(&store, &report.id);
    if journal.length() == 0 {
        return Ok(None);
    }
    let history = History::read(&store, journal)?;
    notes.extend(
        (history.damaged_lines > 0).then(|| "the undo store is damaged, so some changes are left out".into()),
    );
    let (changes, turns) = (history.select(&Selection::All, &[])?, Turns::read(&logs.folder, &report.id)?);
    let mask = diff::masker(&logs.folder, &logs.rules, &turns)?;
    Ok(Some(diff::by_turn(&store, &changes, &mask)))
}
