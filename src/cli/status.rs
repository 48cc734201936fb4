//! `pd status`

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::filters::Filters;
use super::sessions::{self, Logs};
use super::{Format, Global, Status, doctor, stdout};
use crate::clients::setup::{Health, Installation};
use crate::config::Config;
use crate::hook::permits;
use crate::model::{ClientKind, Severity};
use crate::replay::Standing;
use crate::sys::disk;
use crate::view::status::{Screen, Watched};
use crate::view::{json, style};

const USUAL_WINDOW: &str = "7d";
/// A new finding removes the cached lines at once. This limit is for the changes that pd does not see.
const MAX_LINE_AGE: Duration = Duration::from_secs(30);

#[derive(clap::Args, Default)]
pub struct Args {
    /// Print one short line, for a client's status line
    #[arg(long, conflicts_with_all = ["verbose", "format"])]
    line: bool,
    /// Show every machine that reports to this postgres sink
    #[arg(long, value_name = "SINK", conflicts_with_all = ["line", "verbose", "project", "client", "severity", "rule"])]
    from: Option<String>,
    /// Show everything, the calls that were stopped or failed too
    #[arg(short, long)]
    verbose: bool,
    /// How to print it [default: text]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    filters: Filters,
}

/// Prints the line of a plain `pd status --line` if it is cached, without clap, whose set-up would double the time.
pub fn print_cached_line() -> bool {
    std::env::args_os().skip(1).eq(["status", "--line"])
        && print_if_fresh(&line_file(&Args::default(), &Global::default()))
}

fn print_if_fresh(file: &Path) -> bool {
    let age = fs::metadata(file).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    let line = age.filter(|age| *age < MAX_LINE_AGE).and_then(|_| disk::read_text(file, 1024).ok()?);
    line.is_some_and(|line| writeln!(stdout(), "{}", crate::view::safe::line(&line)).is_ok())
}

/// The line depends on the folder, since a project can have its own hooks and rules.
fn line_file(args: &Args, global: &Global) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (std::env::current_dir().ok(), args.filters.flags(), &global.rules).hash(&mut hasher);
    global.folder().line_cache().join(format!("{:x}", hasher.finish()))
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    if let Some(sink) = &args.from {
        return super::fleet::status(sink, &args.filters, args.format.unwrap_or(Format::Text), global);
    }
    let cache = line_file(args, global);
    if args.line && print_if_fresh(&cache) {
        return Ok(Status::Success);
    }
    let mut filters = args.filters.clone();
    if filters.since.is_none() && filters.until.is_none() {
        filters.since = USUAL_WINDOW.parse().ok();
    }
    let logs = Logs::filtered(global, &filters)?;
    let chosen = logs.rows(&filters, false)?;
    let least =
        filters.severity.unwrap_or(if filters.rule.is_empty() { Severity::High } else { Severity::Info });
    let time =
        Filters { since: filters.since.clone(), until: filters.until.clone(), ..Filters::default() }.flags();
    let screen = Screen {
        watched: &Vec::from_iter(
            ClientKind::ALL.iter().filter_map(|client| watched(&global.for_client(*client), &logs.rules)),
        ),
        paused_until: permits::paused_until(&logs.folder),
        standing: &Standing::of(&chosen.sessions, logs.filter.window, least),
        flags: &Filters { rule: Vec::new(), ..filters.clone() }.flags(),
        period: &if args.filters.since.is_none() && args.filters.until.is_none() {
            "Last 7 days".into()
        } else {
            style::sentence(time.replace("--", "").trim())
        },
        paths: &sessions::from_home(),
        verbose: args.verbose,
        width: style::width().min(120),
    };
    let mut out = stdout();
    if args.line {
        let line = screen.line() + if chosen.status == Status::Success { "" } else { " · log unreadable" };
        // Without the cache the next call only takes longer. No folder is made where pd has recorded nothing.
        let _ = fs::create_dir(logs.folder.line_cache());
        let _ = disk::replace(&cache, line.as_bytes());
        writeln!(out, "{line}")?;
    } else if args.format == Some(Format::Json) {
        chosen.warn_if_none(&args.filters);
        json::pretty(&mut out, &screen.json())?;
    } else if chosen.sessions.is_empty() {
        screen.watching(&mut out)?;
        let is_new = !screen.watched.is_empty() && logs.folder.sessions()?.is_empty();
        let why = if is_new {
            "No sessions are recorded yet. Start one, and run `pd status` again."
        } else {
            &chosen.why_none
        };
        writeln!(out, "\n{}", crate::view::safe::wrap(why, screen.width).join("\n"))?;
    } else {
        screen.text(&mut out)?;
    }
    Ok(chosen.status)
}

/// `None` if the hook is not registered in this client.
fn watched(global: &Global, rules: &Config) -> Option<Watched> {
    let installation = global.client().setup().installation(None);
    let hook = installation.hook()?;
    Some(Watched {
        client: global.client().profile().kind,
        enforces: hook.has("--enforce") || rules.enforce,
        saves_files: hook.has("--undo"),
        redacts: hook.has("--redact") || rules.redact,
        faults: faults(&*installation, global),
    })
}

fn faults(installation: &dyn Installation, global: &Global) -> Vec<String> {
    let checks =
        installation.check_hook(&global.transcripts(), &|id| doctor::was_recorded(&global.folder(), id));
    checks
        .into_iter()
        .filter(|check| matches!(check.health, Health::Fault { .. }))
        .map(|check| check.text)
        .collect()
}
