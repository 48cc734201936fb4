//! `pd rules`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::global::{load_strictly, warn_of_withheld};
use super::{Format, Global, Status, stdout, warn};
use crate::config::{self, Config, File, Loaded, Search, catalog, trust};
use crate::view::{self, safe};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the rules in force here, and the layer and file that set each
    Show {
        /// How to print them
        #[arg(long, default_value = "text", ignore_case = true)]
        format: Format,
    },
    /// Validate a rules file; exit 2 if it is bad
    Check {
        /// The file to validate [default: the files that apply here]
        file: Option<PathBuf>,
    },
    /// Say what a rule means and how to except it
    Explain {
        /// A rule's id or a detector's name [default: list every rule]
        rule: Option<String>,
    },
    /// Let all of this project's pd-rules.yaml apply, until it changes
    Trust,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    match &args.action {
        Action::Show { format } => global.search_rules(|search| show(search, *format))?,
        Action::Check { file } => {
            return global.search_rules(|search| check(file.as_deref(), search));
        }
        Action::Explain { rule } => explain(rule.as_deref())?,
        Action::Trust => global.search_rules(trust_project)?,
    }
    Ok(Status::Success)
}

fn show(search: Search, format: Format) -> anyhow::Result<()> {
    let loaded = load_strictly(search)?;
    loaded.without_effect().iter().for_each(|note| warn(note));
    let Loaded { rules, withheld, .. } = loaded;
    match format {
        Format::Text => view::rules::in_force(&mut stdout(), &rules)?,
        Format::Json => view::json::pretty(&mut stdout(), &view::rules::json(&rules, withheld.as_ref()))?,
    }
    Ok(())
}

fn check(named: Option<&Path>, search: Search) -> anyhow::Result<Status> {
    let search = Search { only: named.or(search.only), ..search };
    let own = [search.own_file(), search.project_file()].into_iter().filter_map(Result::transpose);
    let files: Vec<_> = search.managed_files().filter(|_| named.is_none()).chain(own).collect();
    if files.is_empty() {
        writeln!(stdout(), "No rules file applies here: pd uses its defaults.")?;
    }
    let mut status = Status::Success;
    for file in files {
        match file.and_then(|file| file.validate_and_merge(&Config::default()).map(|_| file)) {
            Ok(file) => writeln!(stdout(), "{} is valid.", name(&file))?,
            Err(problem) => {
                warn(&problem.to_string());
                status = Status::CheckFailed;
            }
        }
    }
    let loaded = config::load(search);
    // Only the whole load knows that an organisation's file has lost its rules.
    for problem in loaded.problems.iter().filter(|problem| problem.is_organisations && named.is_none()) {
        if status == Status::Success {
            warn(&problem.to_string());
            status = Status::CheckFailed;
        }
    }
    warn_of_withheld(&loaded);
    // A named file may be meant as the organisation's.
    loaded.without_effect().iter().filter(|_| named.is_none()).for_each(|note| warn(note));
    search.misnamed().iter().for_each(|warning| warn(warning));
    Ok(status)
}

fn explain(name: Option<&str>) -> anyhow::Result<()> {
    let mut out = stdout();
    let Some(name) = name else { return Ok(view::rules::index(&mut out)?) };
    for (index, rule) in catalog::lookup(name).map_err(anyhow::Error::msg)?.into_iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        view::rules::explain(&mut out, rule)?;
    }
    Ok(())
}

fn trust_project(search: Search) -> anyhow::Result<()> {
    if search.only.is_some() {
        bail!("a file named by --rules needs no trust; run this in a project, without --rules");
    }
    let file = search.project_file()?.context("no project's pd-rules.yaml in this folder or its git root")?;
    for each in search.own_file()?.iter().chain([&file]) {
        each.validate_and_merge(&Config::default())?;
    }
    let before = config::load(search).rules;
    trust::pin(search.audit, &file)?;
    let after = config::load(search).rules;

    let pairs = after.settings().zip(before.settings());
    let changes: Vec<_> = pairs.filter(|(new, old)| new.value != old.value).map(|(new, _)| new).collect();
    let mut out = stdout();
    let effect = if changes.is_empty() { "No setting changes." } else { "These settings now apply:\n" };
    writeln!(out, "Trusted {} until it changes. {effect}", name(&file))?;
    Ok(view::rules::settings(&mut out, changes.into_iter())?)
}

fn name(file: &File) -> String {
    safe::line(&file.path.to_string_lossy())
}
