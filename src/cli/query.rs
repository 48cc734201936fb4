//! `pd query`

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use chrono::Utc;

use super::filters::Filters;
use super::sessions::{self, Logs};
use super::{Global, Status};
use crate::model::path;
use crate::probe;
use crate::query::{self, By, EffectFilter, FEW_CALLS, PathFilter, Query, Question, Whose};
use crate::sys::disk;
use crate::view::csv::Csv;
use crate::view::{json, safe, style, table};

#[derive(clap::Args)]
pub struct Args {
    /// recent, failed, cost, security or outcomes
    #[arg(value_name = "NAME", value_parser = question)]
    question: Question,
    /// Sum by project, session, model, client or day; with --from, by user or machine too
    #[arg(long, value_name = "WHAT", value_parser = by)]
    by: Option<By>,
    /// Only this session: its id, or the start of it
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// Only this agent: `main`, a subagent's type, or an AGENT_ID
    #[arg(long)]
    agent: Option<String>,
    /// Only this tool
    #[arg(long)]
    tool: Option<String>,
    /// Only calls that touched a matching file
    #[arg(long, value_name = "GLOB")]
    path: Option<String>,
    /// Only calls that reached this host; `*` is a wildcard
    #[arg(long)]
    host: Option<String>,
    /// Ask this PostgreSQL sink, not the local logs
    #[arg(long, value_name = "SINK", conflicts_with_all = ["path", "host", "session", "severity"])]
    from: Option<String>,
    /// With --from: only this user
    #[arg(long, requires = "from", value_name = "NAME")]
    user: Option<String>,
    /// With --from: only this machine: the start of its id, or its host's name
    #[arg(long, requires = "from", value_name = "ID|HOST")]
    machine: Option<String>,
    /// How to print the answer
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
}

fn question(name: &str) -> Result<Question, &'static str> {
    Question::named(name).ok_or("expected recent, failed, cost, security or outcomes")
}

fn by(name: &str) -> Result<By, &'static str> {
    By::named(name).ok_or("expected project, session, model, client, day, user or machine")
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    ensure!(
        args.by != Some(By::Model) || args.question == Question::Cost,
        "--by model goes with `pd query cost`"
    );
    ensure!(
        !matches!(args.by, Some(By::User | By::Machine)) || args.from.is_some(),
        "these logs are of one user and one machine; --from asks a sink about several"
    );
    let is_of_some_calls = args.tool.is_some()
        || args.path.is_some()
        || args.host.is_some()
        || args.filters.severity.is_some()
        || !args.filters.rule.is_empty();
    ensure!(
        args.by != Some(By::Model) || !(is_of_some_calls || args.from.is_some()),
        "a call's entry names no model, so --by model works only on whole local turns"
    );
    // A store knows a project by its name, which need not be recorded here.
    let mut local = args.filters.clone();
    let project = local.project.take_if(|_| args.from.is_some()).map(|typed| {
        let is_folder = typed.contains('/') || typed.starts_with('.');
        let root = || probe::project::root(&disk::absolute(Path::new(&typed)), &disk::home());
        if is_folder { path::name(&root()).into() } else { typed }
    });
    let whose = Whose { user: args.user.clone(), machine: args.machine.clone(), project };
    let logs = Logs::filtered(global, &local)?;
    let path = args.path.as_deref().map(PathFilter::new).transpose().context("--path")?;
    let filter = EffectFilter { path, host: args.host.clone() };
    // A question about a file, a host or a session has no time limit by default, nor has one with another filter.
    let open_ended = (filter.is_set() && args.question == Question::Recent)
        || args.session.is_some()
        || args.filters.is_set();
    let mut narrowed = logs.filter.clone();
    narrowed.window.since =
        narrowed.window.since.or((!open_ended).then(|| Utc::now() - args.question.default_window()));
    let query = Query {
        question: args.question,
        filter: narrowed,
        by: args.by,
        agent: args.agent.clone(),
        tool: args.tool.clone(),
        whose,
    };

    let mut why_none = None;
    let with_calls = args.format == Format::Text || filter.is_set();
    let (table, status) = match &args.from {
        Some(sink) => {
            let (table, unreadable) =
                crate::sinks::ask_store(&mut crate::sinks::postgres::named(&logs.rules, sink)?, &query)?;
            (table, sessions::warn_of_bad_rows(unreadable))
        }
        None => {
            let choose = || logs.choose_among_all(args.session.as_deref(), &args.filters, true);
            let chosen =
                (args.filters.chooses_sessions() || args.session.is_some()).then(choose).transpose()?;
            why_none = chosen
                .as_ref()
                .filter(|chosen| chosen.sessions.is_empty())
                .map(|chosen| chosen.why_none.clone());
            let only = chosen.as_ref().map(|chosen| chosen.sessions.as_slice());
            let (table, gaps) = query::ask_logs(logs.sources(), &query, only, &filter, with_calls)?;
            gaps.damaged.iter().for_each(|(id, damage)| sessions::warn_of_damage(id, damage));
            if gaps.without_evidence > 0 {
                let sessions = style::count(gaps.without_evidence, "session");
                super::warn(&format!(
                    "--path and --host cannot see the calls kept as metadata only, in {sessions}"
                ));
            }
            (
                table,
                sessions::warn_of_unreadable(&gaps.unreadable)
                    .max(chosen.map_or(Status::Success, |chosen| chosen.status)),
            )
        }
    };
    let why_none = why_none.unwrap_or_else(|| empty_message(&query, &args.filters));
    if table.rows.is_empty() && args.format != Format::Text && args.filters.is_set() {
        super::warn(&why_none);
    }
    let mut out = BufWriter::new(super::stdout());
    match args.format {
        Format::Text if table.rows.is_empty() => writeln!(out, "{why_none}")?,
        Format::Text => {
            let table = if args.by.is_some() && args.question != Question::Outcomes {
                table.with_total()
            } else {
                table
            };
            table::text(&mut out, &table, &sessions::from_home(), style::width())?;
            if let Some(since) =
                query.filter.window.since.filter(|_| args.by.is_some() && args.filters.since.is_none())
            {
                writeln!(out, "\nSince {}. --since looks further back.", style::minute(Some(since)))?;
            }
        }
        Format::Json => json::pretty(&mut out, &table.objects())?,
        Format::Csv => {
            let mut csv = Csv::new(&mut out, &table.columns)?;
            table.rows.iter().try_for_each(|row| csv.row(row))?;
            csv.finish()?;
        }
    }
    out.flush()?;
    Ok(status)
}

/// What to say in place of an empty table.
fn empty_message(query: &Query, filters: &Filters) -> String {
    let what = match query.question {
        Question::Outcomes => format!("No agent made over {FEW_CALLS} calls of one tool"),
        _ => "No such calls".into(),
    };
    let others = Filters { since: None, ..filters.clone() };
    let whose = [("user", &query.whose.user), ("machine", &query.whose.machine)];
    let whose =
        whose.iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", safe::line(value.as_ref()?))));
    let flags = others.flags() + &whose.collect::<String>();
    let what = if flags.is_empty() { what } else { format!("{what} with{flags}") };
    match query.filter.window.since {
        since @ Some(_) => format!("{what} since {}. --since looks further back.", style::minute(since)),
        None => format!("{what} in any recorded session."),
    }
}
