//! `pd rules`: show, check, explain and trust; and the rules for every command that reads logs.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::{Global, Status, stdout, warn};
use crate::rules::{self, File, Loaded, Rules, Search, catalog, trust};
use crate::view::{self, safe};
use crate::{disk, log};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the rules in force here, and the file that set each
    Show {
        #[arg(long, value_enum, ignore_case = true, default_value = "text")]
        format: Format,
    },
    /// Validate a rules file; exit 2 if it is bad
    Check {
        /// [default: the files that apply here]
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    match &args.action {
        Action::Show { format } => here(global, |search| show(search, *format))?,
        Action::Check { file } => {
            return here(global, |search| check(Search { only: file.as_deref().or(search.only), ..search }));
        }
        Action::Explain { rule } => explain(rule.as_deref())?,
        Action::Trust => here(global, trust_project)?,
    }
    Ok(Status::Success)
}

/// The rules for the current folder. A bad file is an error, since a report without it would mislead.
pub(super) fn load(global: &Global) -> anyhow::Result<Rules> {
    here(global, |search| Ok(load_strictly(search)?.rules))
}

fn here<T>(global: &Global, work: impl FnOnce(Search) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let folder = log::Folder::resolve(global.audit_dir.as_deref());
    let (home, project) = (disk::home(), disk::absolute(Path::new(".")));
    work(Search { only: global.rules.as_deref(), home: &home, project: &project, audit: folder.path() })
}

fn load_strictly(search: Search) -> anyhow::Result<Loaded> {
    let loaded = rules::load(search);
    if !loaded.problems.is_empty() {
        bail!(loaded.problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "));
    }
    // The hook's way of loading puts off compiling regular expressions, where a few mistakes show.
    for file in loaded.rules.files() {
        File::open(file)?.over(&Rules::default())?;
    }
    mention_withheld(&loaded);
    Ok(loaded)
}

fn mention_withheld(loaded: &Loaded) {
    if let Some(withheld) = &loaded.withheld {
        warn(&withheld.to_string());
    }
}

fn show(search: Search, format: Format) -> anyhow::Result<()> {
    let Loaded { rules, withheld, .. } = load_strictly(search)?;
    match format {
        Format::Text => view::rules::settings(&mut stdout(), rules.settings())?,
        Format::Json => writeln!(stdout(), "{:#}", view::rules::json(&rules, withheld.as_ref()))?,
    }
    Ok(())
}

fn check(search: Search) -> anyhow::Result<Status> {
    let files: Vec<_> =
        [search.own_file(), search.project_file()].into_iter().filter_map(Result::transpose).collect();
    if files.is_empty() {
        writeln!(stdout(), "No rules file applies here: pd uses its defaults.")?;
    }
    let mut status = Status::Success;
    for file in files {
        match file.and_then(|file| file.over(&Rules::default()).map(|_| file)) {
            Ok(file) => writeln!(stdout(), "{} is valid.", name(&file))?,
            Err(problem) => {
                warn(&problem.to_string());
                status = Status::CheckFailed;
            }
        }
    }
    mention_withheld(&rules::load(search));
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
    let own = search.own_file()?.map(|own| own.over(&Rules::default())).transpose()?.unwrap_or_default();
    let (before, after) = (rules::load(search).rules, file.over(&own)?);
    trust::pin(search.audit, &file)?;

    let pairs = after.settings().zip(before.settings());
    let changes: Vec<_> = pairs.filter(|(new, old)| new.value != old.value).map(|(new, _)| new).collect();
    let mut out = stdout();
    let effect = if changes.is_empty() { "That lets in nothing new." } else { "That lets in:\n" };
    writeln!(out, "Trusted {} until it changes. {effect}", name(&file))?;
    Ok(view::rules::settings(&mut out, changes.into_iter())?)
}

fn name(file: &File) -> String {
    safe::line(&file.path.to_string_lossy())
}
