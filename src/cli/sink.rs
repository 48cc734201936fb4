//! `pd sink`

use std::io::Write;

use anyhow::{Context, bail};

use super::sessions::{self, Logs, Selection};
use super::{Global, NO_SESSIONS, Status, migrate, stdout, warn};
use crate::audit::{self, AuditDir, ChainKey, Options, health};
use crate::model::SessionId;

use crate::sinks::{Cursors, Destination, Parked, PushOptions, Pushed, Round, Sink, Turn};
use crate::view;

const NO_SINK: &str = "no sink is configured: add `sinks` or `sink` to the rules, or set PD_SINK_TYPE to file or http, with PD_SINK_PATH or PD_SINK_URL";
/// What `--sink` calls the sink that has no name.
const WITNESS: &str = "witness";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send each sink what it does not have yet
    Push(PushArgs),
    /// Show how much each sink has been sent, and what it refused
    Status(SinkAndSessions),
    /// Print the SQL that makes PostgreSQL's table and its partitions
    Schema,
    /// Make PostgreSQL's table, and add the partitions of the coming months
    Migrate(migrate::Args),
}

#[derive(clap::Args)]
struct SinkAndSessions {
    #[command(flatten)]
    selection: Selection,
    /// Only the sink of this name, or `witness`
    #[arg(long, value_name = "NAME")]
    sink: Option<String>,
}

#[derive(clap::Args)]
struct PushArgs {
    #[command(flatten)]
    choice: SinkAndSessions,
    /// Go on sending until interrupted; without --session, for every session
    #[arg(long)]
    follow: bool,
    /// Send again the entries that a store refused
    #[arg(long, conflicts_with = "follow")]
    retry_parked: bool,
    /// Give up on the entries that a store refused, so that retention may remove their logs
    #[arg(long, conflicts_with_all = ["follow", "retry_parked"])]
    forget_parked: bool,
    /// Only the sinks with `auto: true`, and also the sessions whose last push failed; the hook runs this
    #[arg(long, conflicts_with = "follow")]
    auto: bool,
}

// Errors in printing are ignored: a closed pipe must neither stop a push nor hide that it failed.
pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    match &args.action {
        Action::Push(args) if args.auto => push(&Logs::with_rules(global, global.load_valid_rules()), args),
        Action::Push(args) => push(&Logs::open(global)?, args),
        Action::Status(choice) => status(&Logs::open(global)?, choice),
        Action::Schema => migrate::schema(),
        Action::Migrate(args) => migrate::run(args, global),
    }
}

fn chosen_sinks<'a>(logs: &'a Logs, choice: &SinkAndSessions) -> anyhow::Result<Vec<Sink<'a>>> {
    let sinks = Sink::all(&logs.rules);
    let Some(wanted) = &choice.sink else { return Ok(sinks) };
    let found = sinks.into_iter().find(|sink| sink.name().unwrap_or(WITNESS).eq_ignore_ascii_case(wanted));
    Ok(vec![found.with_context(|| format!("no sink is named {wanted:?}; `pd rules show` lists them"))?])
}

/// Opens the sinks that are configured correctly. Each other sink causes a warning, changes `status`, and is
/// passed to `on_error`.
fn open_sinks<'a>(
    folder: &AuditDir,
    sinks: &[Sink<'a>],
    status: &mut Status,
    on_error: impl Fn(Sink, &anyhow::Error),
) -> Vec<(Sink<'a>, Destination)> {
    let open = |sink: &Sink<'a>| {
        let destination = sink.open(folder).inspect_err(|error| {
            warn(&format!("{error:#}"));
            on_error(*sink, error);
            *status =
                (*status).max(if sink.name().is_some() { Status::CheckFailed } else { Status::Incomplete });
        });
        Some((*sink, destination.ok()?))
    };
    sinks.iter().filter_map(open).collect()
}

fn push(logs: &Logs, args: &PushArgs) -> anyhow::Result<Status> {
    crate::hook::background::clear_outdated_faults(&logs.folder, &logs.rules);
    // The witness can be set by variables that an automatic push does not have.
    if !args.auto && Sink::all(&logs.rules).iter().all(|sink| sink.name().is_some()) {
        let _ = health::clear(&logs.folder, WITNESS);
    }
    let mut sinks = chosen_sinks(logs, &args.choice)?;
    sinks.retain(|sink| !args.auto || matches!(sink, Sink::Named(keys) if keys.auto));
    match sinks.as_slice() {
        [] if args.follow => bail!(NO_SINK),
        [] => warn(NO_SINK),
        _ => {}
    }
    let mut status = Status::Success;
    let mut sinks = open_sinks(&logs.folder, &sinks, &mut status, |sink, error| {
        if logs.folder.path().exists() {
            let _ = crate::sinks::report_failure(&logs.folder, sink, &error.root_cause().to_string());
        }
    });
    if args.follow {
        return if sinks.is_empty() { Ok(status) } else { follow(logs, args, &mut sinks).map(|()| status) };
    }
    let parked = match (args.retry_parked, args.forget_parked) {
        (true, _) => Parked::Retry,
        (_, true) => Parked::Forget,
        _ => Parked::Keep,
    };
    // Each sink has its own thread, so that a slow one does not delay the others.
    let outcomes = std::thread::scope(|scope| {
        let threads: Vec<_> = sinks
            .iter_mut()
            .map(|(sink, destination)| scope.spawn(move || push_to(logs, args, *sink, destination, parked)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect::<Vec<_>>()
    });
    outcomes.into_iter().try_fold(status, |status, outcome| Ok(status.max(outcome?)))
}

fn push_to(
    logs: &Logs,
    args: &PushArgs,
    sink: Sink,
    destination: &mut Destination,
    parked: Parked,
) -> anyhow::Result<Status> {
    let cursors = Cursors::new(&logs.folder, sink);
    let mut ids = select(&logs.folder, &cursors, &args.choice.selection)?;
    let mut turn = None;
    if args.auto && !ids.is_empty() {
        let Some(own) = Turn::wait(&cursors, &ids)? else { return Ok(Status::Success) };
        let queued = &turn.insert(own).sessions;
        let failed = cursors.trouble().sessions.into_iter().filter_map(|id| SessionId::from_file_stem(&id));
        ids = queued.iter().cloned().chain(failed.filter(|id| !queued.contains(id))).collect();
    }
    let mut round = Round::new(logs.sources(), sink, destination, PushOptions { parked, stop: None });
    let mut status = Status::Success;
    for id in &ids {
        let pushed = round.push(id);
        report(sink, id, &pushed);
        if !pushed.succeeded() {
            status = Status::CheckFailed;
        }
    }
    round.finish();
    Ok(status)
}

fn follow(logs: &Logs, args: &PushArgs, sinks: &mut [(Sink, Destination)]) -> anyhow::Result<()> {
    let only =
        args.choice.selection.session.as_deref().map(|wanted| logs.folder.find(Some(wanted))).transpose()?;
    let on_pushed = |sink: Sink, id: &SessionId, pushed: &Pushed| {
        if pushed.sent > 0 || !pushed.succeeded() {
            report(sink, id, pushed);
        }
    };
    crate::alerts::monitor(&logs.folder, &logs.rules, warn)?;
    crate::sinks::follow(logs.sources(), sinks, only.as_ref(), on_pushed)
}

fn status(logs: &Logs, choice: &SinkAndSessions) -> anyhow::Result<Status> {
    let mut status = Status::Success;
    let mut sinks = chosen_sinks(logs, choice)?;
    open_sinks(&logs.folder, &sinks, &mut status, |_, _| {});
    if sinks.is_empty() {
        warn(NO_SINK);
        // The witness's progress can be shown even when it is not configured.
        sinks.push(Sink::Witness(&logs.rules.witness));
    }
    for sink in sinks {
        let cursors = Cursors::new(&logs.folder, sink);
        for id in &select(&logs.folder, &cursors, &choice.selection)? {
            let progress = cursors.progress(id);
            if !progress.as_ref().is_ok_and(|progress| progress.missing() == 0) {
                status = Status::CheckFailed;
            }
            match progress {
                Ok(progress) => _ = view::sink::status(&mut stdout(), sink, id, &progress),
                Err(error) => _ = sessions::unreadable(id, &error),
            }
        }
        if let Some(failure) = Some(cursors.trouble()).filter(|trouble| !trouble.sessions.is_empty()) {
            let _ = view::sink::last_failure(&mut stdout(), sink, &failure);
        }
    }
    Ok(status)
}

/// Includes a session that has only a cursor left, because its log was deleted after it was sent.
fn select(folder: &AuditDir, cursors: &Cursors, selection: &Selection) -> anyhow::Result<Vec<SessionId>> {
    let (known, with_head) = (cursors.sessions(), folder.verifiable()?);
    if selection.session.is_none() && known.is_empty() && with_head.is_empty() {
        let _ = writeln!(stdout(), "{NO_SESSIONS}");
        return Ok(Vec::new());
    }
    // agent-pd's prune leaves the cursor and the head file behind. So may pd's, if it is killed.
    let key = ChainKey::from_env().unwrap_or_default();
    let was_pruned = |id: &SessionId| {
        folder.modified(id).is_none()
            && with_head.binary_search(id).is_ok()
            && audit::verify(folder, id, &key, Options::default()).is_intact()
    };
    let mut ids = selection.among(folder, known)?;
    ids.retain(|id| !was_pruned(id));
    Ok(ids)
}

fn report(sink: Sink, id: &SessionId, pushed: &Pushed) {
    // Use a single write, because other sinks print from their own threads.
    let mut lines = Vec::new();
    let _ = view::sink::pushed(&mut lines, sink, id, pushed).and_then(|()| stdout().write_all(&lines));
}
