//! `pd watch`

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use chrono::{DateTime, Utc};

use super::sessions::{Choice, Logs, unreadable};
use super::{Format, Global, Status, desktop, warn};
use crate::audit::{AuditDir, Changes};
use crate::model::{SessionId, Severity};
use crate::replay::{CallUpdate, Filter, Group, Live};
use crate::view::feed::{self, Feed};
use crate::view::tally::Tally;
use crate::view::{json, safe, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// First show what is already recorded; --since and --until imply it
    #[arg(long)]
    replay: bool,
    /// Only calls with a finding above `info`
    #[arg(long)]
    crimes_only: bool,
    /// Show commands and findings in full
    #[arg(short, long)]
    verbose: bool,
    /// Use no colour
    #[arg(long)]
    no_color: bool,
    /// Mark findings with `!`, not with emoji
    #[arg(long)]
    no_emoji: bool,
    /// Ring the bell and raise a desktop notification for a critical finding
    #[arg(long)]
    notify: bool,
    /// `json` prints an object per line
    #[arg(long, ignore_case = true, default_value = "text")]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let filters = &args.choice.filters;
    let logs = Logs::filtered(global, filters)?;
    let replays = args.replay || filters.since.is_some() || filters.until.is_some();
    let (wake, woken) = mpsc::sync_channel(1);
    let wake = move || _ = wake.try_send(());
    // The first signal stops the feed and prints the totals. A second one exits a feed that is blocked on a full
    // pipe.
    let stopped = crate::sys::signals::stop_flag(wake.clone())?;
    // Start watching before listing the folder, so that no change in between is missed.
    let mut changes = Changes::watch(&logs.folder, wake)?;
    let (archived, current): (Vec<_>, Vec<_>) = logs
        .folder
        .sessions()?
        .into_iter()
        .partition(|session| session.archived && args.choice.session().is_none());
    let existing: Vec<SessionId> = current.into_iter().map(|session| session.id).collect();
    let mut scope = Scope::new(args, &logs.folder, &existing)?;
    let present: Vec<SessionId> = existing.into_iter().rev().filter(|id| scope.includes(id)).collect();

    let mut live = Live::new(logs.sources());
    let mut screen = Screen::new(args, &logs.filter);
    // If an archived session resumes, show only its new calls.
    for id in present.iter().filter(|_| !replays).chain(archived.iter().map(|session| &session.id)) {
        live.skip_past(id).unwrap_or_else(|error| _ = unreadable(id, &error));
    }
    warn(&format!(
        "{}{}; Ctrl-C ends",
        scope.describe(&present, &logs.folder),
        if filters.is_set() { format!(", for{}", filters.flags()) } else { String::new() }
    ));
    if replays {
        for id in present.iter().take_while(|_| !stopped.load(Ordering::Relaxed)) {
            screen.catch_up(&mut live, id)?;
        }
    }
    crate::alerts::monitor(&logs.folder, &logs.rules, warn)?;
    // Start notifying only now, so that replayed findings ring no bell.
    screen.desktop = args.notify.then(desktop::notifier);
    while !stopped.load(Ordering::Relaxed) && woken.recv().is_ok() {
        let changed = changes.take()?;
        // Positions in the old folder's logs mean nothing in the new one's, so time tells which calls were shown.
        if let Some(time) = changes.replaced_since {
            (live, screen.shown_until) = (Live::new(logs.sources()), Some(time.into()));
        }
        for id in changed.iter().filter(|id| scope.includes(id)) {
            screen.catch_up(&mut live, id)?;
        }
    }
    if args.format == Format::Text {
        screen.tally.show(&mut screen.out)?;
    }
    Ok(Status::Success)
}

/// Which sessions to show.
enum Scope {
    AllBut(HashSet<SessionId>),
    One(SessionId),
    /// The first session to appear whose id has this prefix.
    Awaited(String),
}

impl Scope {
    /// `existing` is newest first.
    fn new(args: &Args, folder: &AuditDir, existing: &[SessionId]) -> anyhow::Result<Self> {
        Ok(match args.choice.session() {
            Some(wanted) if existing.iter().any(|id| is_named(id, wanted)) => {
                Self::One(folder.find(Some(wanted))?)
            }
            Some(wanted) => Self::Awaited(wanted.into()),
            None if args.choice.is_many() => Self::AllBut(HashSet::new()),
            None => Self::AllBut(existing.iter().skip(1).cloned().collect()),
        })
    }

    fn includes(&mut self, id: &SessionId) -> bool {
        if matches!(self, Self::Awaited(wanted) if is_named(id, wanted)) {
            *self = Self::One(id.clone());
        }
        match self {
            Self::AllBut(others) => !others.contains(id),
            Self::One(only) => only == id,
            Self::Awaited(_) => false,
        }
    }

    fn describe(&self, present: &[SessionId], folder: &AuditDir) -> String {
        match (self, present) {
            (Self::Awaited(wanted), _) => format!("waiting for session {wanted}"),
            (Self::One(id), _) => format!("watching session {}", style::short_id(id.as_str())),
            (_, []) => format!("waiting for a session in {}", folder.path().display()),
            (_, [id]) => format!("watching session {} and new ones", style::short_id(id.as_str())),
            (_, all) => format!("watching {} sessions and new ones", all.len()),
        }
    }
}

fn is_named(id: &SessionId, wanted: &str) -> bool {
    id.as_str().starts_with(wanted) || *id == SessionId::new(wanted)
}

/// Prints, counts and notifies about each call update.
struct Screen<'a> {
    args: &'a Args,
    filter: &'a Filter,
    out: Box<dyn Write>,
    feed: Feed,
    tally: Tally,
    /// Calls that began earlier are skipped. It is set once the audit folder has been replaced.
    shown_until: Option<DateTime<Utc>>,
    desktop: Option<mpsc::SyncSender<String>>,
}

impl<'a> Screen<'a> {
    fn new(args: &'a Args, filter: &'a Filter) -> Self {
        let out: Box<dyn Write> = match args.no_color {
            true => Box::new(anstream::AutoStream::never(io::stdout())),
            false => Box::new(anstream::stdout()),
        };
        let feed = Feed::new(args.verbose, !args.no_emoji, args.choice.is_many());
        Self { args, filter, out, feed, tally: Tally::default(), shown_until: None, desktop: None }
    }

    /// An unreadable log causes a warning. Only a failure to write the output ends the feed.
    fn catch_up(&mut self, live: &mut Live, id: &SessionId) -> io::Result<()> {
        let mut written = true;
        match live.catch_up(id, &mut |update| self.take(update).inspect_err(|_| written = false)) {
            Err(error) if written => _ = unreadable(id, &error),
            other => other?,
        }
        Ok(())
    }

    /// Receives every update, shown or not. `update.ended` is true exactly once for each call.
    fn take(&mut self, update: &CallUpdate) -> io::Result<()> {
        let was_shown =
            self.shown_until.is_some_and(|until| update.call.time.is_some_and(|time| time < until));
        if was_shown || !self.filter.takes_session(update.overview) || !self.filter.takes_call(update.call) {
            return Ok(());
        }
        self.tally.add(update);
        if feed::is_worth_showing(update, self.args.crimes_only) {
            match self.args.format {
                Format::Text => self.feed.show(&mut self.out, update, style::width())?,
                Format::Json => json::call_update(&mut self.out, update)?,
            }
        }
        if let Some(desktop) = &self.desktop
            && let Some(finding) =
                update.findings.iter().find(|finding| finding.severity == Severity::Critical)
        {
            // The bell goes to standard error, so that it also rings when the feed is piped.
            let _ = io::stderr().write_all(b"\x07");
            let summary = style::sentence(&Group::new(update.session, finding, update.call).finding.summary);
            let session = style::short_id(update.session.as_str());
            let _ = desktop
                .try_send(safe::fit(&format!("Session {session}, {}: {summary}", update.call.agent), 200));
        }
        Ok(())
    }
}
