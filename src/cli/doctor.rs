//! `pd doctor`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use owo_colors::OwoColorize;

use super::{Global, Status, stdout};
use crate::claude::doctor::{Check, Health, Setup};
use crate::claude::settings;
use crate::model::SessionId;
use crate::view::safe;
use crate::{disk, log, rules};

#[derive(clap::Args)]
pub struct Args {
    /// Also read this settings file, as `claude --settings` does
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let home = disk::home();
    let (config_dir, project) = (settings::config_dir(&home), settings::current_project());
    let named = args.settings.as_deref().map(disk::absolute);
    if let Some(file) = named.as_deref().filter(|file| !Path::new(file).exists()) {
        anyhow::bail!("there is no settings file {file}");
    }
    let setup = Setup::read(&config_dir, &project, named.as_deref());
    let baked = |option| setup.hook()?.option(option).map(PathBuf::from);
    let audit_dir = baked("--audit-dir").or_else(|| setup.variables().get("PD_AUDIT_DIR").map(PathBuf::from));
    let read = log::Folder::resolve(global.audit_dir.as_deref());
    let written = log::Folder::resolve(audit_dir.as_deref().or(global.audit_dir.as_deref()));
    let projects_dir = global.projects_dir.clone().unwrap_or_else(|| Path::new(&config_dir).join("projects"));
    let logged = written.verifiable().unwrap_or_default();
    let recorded = setup.latest_session(&projects_dir).filter(|id| is_from_a_hook(&written, id));
    let only = global.rules.clone().or_else(|| baked("--rules"));
    let search =
        rules::Search { only: only.as_deref(), home: &home, project: &project, audit: written.path() };

    let mut report = Report { out: stdout(), faults: 0 };
    report.show(setup.check_settings())?;
    report.show(setup.check_registration(recorded.as_deref()))?;
    report.show(setup.check_command())?;
    report.show(check_rules(&rules::load(search)))?;
    report.show([check_folder(written.path(), read.path())])?;
    report
        .show(setup.check_sessions(&projects_dir, |id| logged.binary_search(&SessionId::new(id)).is_ok()))?;
    report.show(setup.check_client())?;

    let Report { mut out, faults } = report;
    if faults == 0 {
        writeln!(out, "\n{}", "pd is watching.".green().bold())?;
        return Ok(Status::Success);
    }
    let count = if faults == 1 { "1 fault".into() } else { format!("{faults} faults") };
    writeln!(out, "\n{}", format!("{count}: pd may be missing what the agent does.").red().bold())?;
    Ok(Status::CheckFailed)
}

fn is_from_a_hook(folder: &log::Folder, id: &str) -> bool {
    let first = log::Reader::open(folder, &SessionId::new(id)).ok().and_then(|mut records| records.next());
    first.is_some_and(|record| !record.imported && !record.is_agent_pds() && record.reported.is_none())
}

fn check_rules(loaded: &rules::Loaded) -> Vec<Check> {
    let fix = "Correct the file: until then pd goes on without it.";
    let mut checks: Vec<_> =
        loaded.problems.iter().map(|problem| Check::fault("Rules", problem.to_string(), fix)).collect();
    checks.extend(loaded.withheld.iter().map(|withheld| Check::note("Rules", withheld.to_string())));
    if checks.is_empty() {
        let files: Vec<_> = loaded.rules.files().map(Path::to_string_lossy).collect();
        checks.push(Check::good(
            "Rules",
            if files.is_empty() { "the defaults".into() } else { files.join(", ") },
        ));
    }
    checks
}

/// Whether the hook can write its folder, and `pd report` will look there.
fn check_folder(written: &Path, read: &Path) -> Check {
    let name = written.display();
    let nearest = written.ancestors().find(|folder| folder.exists()).unwrap_or(written);
    match tempfile::tempfile_in(nearest).and_then(|mut file| file.write_all(b"\n")) {
        Err(error) => Check::fault(
            "Logs",
            format!("cannot write to {name}: {error}"),
            "Make it writable, or run `pd install-hook --audit-dir DIR`.",
        ),
        Ok(()) if written != read => {
            Check::note("Logs", format!("kept in {name}; to read them, give --audit-dir or set PD_AUDIT_DIR"))
        }
        Ok(()) => Check::good("Logs", format!("kept in {name}")),
    }
}

/// Prints checks as they are made, since the client takes a second to answer.
struct Report<W> {
    out: W,
    faults: usize,
}

impl<W: Write> Report<W> {
    fn show(&mut self, checks: impl IntoIterator<Item = Check>) -> io::Result<()> {
        for Check { topic, health, text } in checks {
            let sign = match health {
                Health::Good => "✓".green().to_string(),
                Health::Note => "!".yellow().to_string(),
                Health::Fault { .. } => "✗".red().to_string(),
            };
            writeln!(self.out, "{sign} {:<9} {}", topic.bold(), hang(&text))?;
            if let Health::Fault { fix } = health {
                self.faults += 1;
                writeln!(self.out, "{:>11} {}", "fix:".cyan(), hang(&fix))?;
            }
        }
        Ok(())
    }
}

/// `text` for the second column: wrapped on a terminal, and whole in a pipe.
fn hang(text: &str) -> String {
    const INDENT: usize = 12;
    let width = terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| width.0.into());
    safe::wrap(text, width.saturating_sub(INDENT).max(20)).join(&format!("\n{:INDENT$}", ""))
}
