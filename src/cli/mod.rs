//! The command line: a file per subcommand, with its flags, its wiring and its exit code.

mod alerts;
mod allow;
mod bare;
mod changes;
mod check;
mod classify;
mod compact;
mod completions;
mod demo;
mod desktop;
mod diff;
mod dismiss;
mod doctor;
mod examples;
mod export;
mod filters;
mod fleet;
mod global;
mod help;
mod hook;
mod import;
mod install;
mod judge;
mod list;
mod managed;
mod manual;
mod mcp;
mod migrate;
mod output;
mod page;
mod plugin;
mod query;
mod report;
mod rules;
mod secrets;
mod serve;
mod sessions;
mod setup;
mod show;
mod sink;
mod status;
mod summary;
mod undo;
mod verify;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::global::{ClientFlag, Global, Modes};
use self::output::stdout;
use crate::view::safe;

/// A flight recorder and watchdog for coding agents.
#[derive(Parser)]
#[command(name = "pd", version, arg_required_else_help = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    /// Register pd in every installed client, import the past, and check that it works
    Setup(setup::Args),
    /// Show on one screen whether pd is watching, and what needs attention
    Status(status::Args),
    /// Show a session in order: each prompt, its calls and their findings
    Show(show::Args),
    /// Let a stopped call through: once, for a while, or always
    Allow(allow::Args),
    /// Mark findings as seen
    Dismiss(dismiss::Args),
    /// Register pd as a hook in a client's settings
    InstallHook(install::InstallArgs),
    /// Remove pd's hooks from a client's settings
    UninstallHook(install::UninstallArgs),
    /// Check that pd is really watching
    Doctor(doctor::Args),
    /// Record made-up sessions in a temp folder: report one, stop a call, and undo a delete
    Demo(demo::Args),
    /// Turn the clients' transcripts of past sessions into logs
    Import(import::Args),
    /// List the recorded sessions
    List(list::Args),
    /// Show what a session's agents did that you should know about
    Report(report::Args),
    /// Show what a session read, changed and reached, where sensitive data went, and the cost
    Summary(summary::Args),
    /// Show what a session's agents changed in files
    Diff(diff::Args),
    /// Put files back as they were before a turn, a call or the session
    Undo(undo::Args),
    /// List the secrets that sessions have seen, and say which to rotate
    Secrets(secrets::Args),
    /// Ask across sessions: who touched this file, what failed, what it cost
    Query(query::Args),
    /// Print each call as a metadata entry, with no command, path or output
    Export(export::Args),
    /// Evaluate the alerts once, and set off their actions; exit 2 if one fires
    Alerts(alerts::Args),
    /// Show calls and findings as they happen
    Watch(watch::Args),
    /// Have a model confirm or drop a session's off_task findings
    Judge(judge::Args),
    /// Check that a log has not been changed
    Verify(verify::Args),
    /// Gzip finished sessions, and delete old ones if asked to
    Compact(compact::Args),
    /// Send the log to a witness or to stores, or show how much has been sent
    Sink(sink::Args),
    /// Explain a command, path or URL without running it; exit 2 unless it passes
    Check(check::Args),
    /// Find secrets, personal data and internal markers in text
    Classify(classify::Args),
    /// Show, check, explain or trust the rules
    Rules(rules::Args),
    /// Record the event on standard input; the client runs this
    Hook {
        #[command(flatten)]
        args: hook::Args,
        /// Do nothing if the settings register pd's hook too; the plugin runs this
        #[arg(long, conflicts_with = "enforce")]
        plugin: bool,
    },
    /// Be the hook over HTTP, for hooks of type "http"
    Serve(serve::Args),
    /// Be an MCP server, with which an agent logs its own decisions and runs the queries
    Mcp,
    /// Print a script that lets a shell complete pd's commands and flags
    Completions(completions::Args),
    /// Print the manual page
    Man,
}

/// For commands that print for people or for programs.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

const NO_SESSIONS: &str = "No sessions are recorded yet. To record new ones, run `pd setup` or `pd install-hook`; `pd import` brings in past ones.";

/// The result of a command that ran to its end. A command that returns an error exits 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    /// Some of the work could not be done, and the command has said why.
    Incomplete = 1,
    CheckFailed = 2,
}

impl Status {
    fn of_check(passed: bool) -> Self {
        if passed { Self::Success } else { Self::CheckFailed }
    }
}

pub fn main() -> ExitCode {
    crate::sys::debug_log::start();
    // If this fails, a file-size limit ends the process, as it does by default.
    let _ = crate::sys::signals::ignore_file_size_signal();
    let outcome = match hook::parse_quickly() {
        Some((args, global)) => hook::run(&args, &global),
        None if plugin::is_called() => plugin::run(&hook::Args::default(), &Global::default()),
        None if status::print_cached_line() => Ok(Status::Success),
        None if bare::has_payload() => Ok(bare::run()),
        None => parse_and_run(),
    };
    match outcome {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            warn(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Not inlined, so that the hook does not pay for the large stack frame that the other commands need.
#[inline(never)]
fn parse_and_run() -> anyhow::Result<Status> {
    match examples::add(help::grouped(Cli::command()), "pd")
        .try_get_matches()
        .and_then(|given| Cli::from_arg_matches(&given))
    {
        Ok(cli) => run(cli),
        Err(error) => {
            let _ = error.print();
            // Avoid clap's exit code 2, which Claude Code would read as "block this call".
            Ok(if error.use_stderr() { Status::Incomplete } else { Status::Success })
        }
    }
}

fn run(Cli { command, mut global }: Cli) -> anyhow::Result<Status> {
    global.client = match &command {
        Command::InstallHook(install::InstallArgs { target: args, .. }) | Command::UninstallHook(args) => {
            args.client.client
        }
        Command::Doctor(args) => args.client.client,
        Command::Check(args) => args.client.client,
        Command::Import(args) => args.client.client,
        Command::Hook { args, .. } => args.client.client,
        Command::Serve(args) => args.client.client,
        _ => None,
    };
    if matches!(command, Command::InstallHook(_) | Command::UninstallHook(_) | Command::Setup(_)) {
        // The cached status line says whether pd is watching.
        let _ = std::fs::remove_dir_all(global.folder().line_cache());
    }
    match command {
        Command::Setup(args) => setup::run(&args, &global),
        Command::Status(args) => status::run(&args, &global),
        Command::Show(args) => show::run(&args, &global),
        Command::Allow(args) => allow::run(&args, &global),
        Command::Dismiss(args) => dismiss::run(&args, &global),
        Command::InstallHook(args) => install::install(&args, &global),
        Command::UninstallHook(args) => install::uninstall(&args, &global),
        Command::Doctor(args) => doctor::run(&args, &global),
        Command::Check(args) => check::run(&args, &global),
        Command::Classify(args) => classify::run(&args, &global),
        Command::Alerts(args) => alerts::run(&args, &global),
        Command::Mcp => mcp::run(&global),
        Command::Demo(args) => demo::run(&args),
        Command::Judge(args) => judge::run(&args, &global),
        Command::List(args) => list::run(&args, &global),
        Command::Summary(args) => summary::run(&args, &global),
        Command::Diff(args) => diff::run(&args, &global),
        Command::Undo(args) => undo::run(&args, &global),
        Command::Secrets(args) => secrets::run(&args, &global),
        Command::Query(args) => query::run(&args, &global),
        Command::Export(args) => export::run(&args, &global),
        Command::Import(args) => import::run(&args, &global),
        Command::Report(args) => report::run(&args, &global),
        Command::Watch(args) => watch::run(&args, &global),
        Command::Hook { args, plugin: false } => hook::run(&args, &global),
        Command::Hook { args, plugin: true } => plugin::run(&args, &global),
        Command::Completions(args) => completions::run(&args),
        Command::Man => manual::run(),
        Command::Serve(args) => serve::run(&args, &global),
        Command::Verify(args) => verify::run(&args, &global),
        Command::Compact(args) => compact::run(&args, &global),
        Command::Sink(args) => sink::run(&args, &global),
        Command::Rules(args) => rules::run(&args, &global),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Tells the user something on standard error.
fn warn(message: &str) {
    // Use a single write, because another thread may be printing.
    let _ = io::stderr().write_all(format!("pd: {}\n", safe::line(message)).as_bytes());
}
