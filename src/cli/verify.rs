//! `pd verify`

use std::io::Write;
use std::path::{Path, PathBuf};

use super::sessions::{Logs, Selection};
use super::{Format, Global, Status, stdout, warn};
use crate::audit::{self, ChainKey, Options};
use crate::config::StoreKind;
use crate::sinks::{Stored, WitnessIndex};
use crate::sys::parallel;
use crate::view;
use crate::view::style::count;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also compare with a witness's file or a postgres sink, to detect a log that was rewritten or deleted
    #[arg(long, value_name = "FILE|SINK")]
    against: Option<PathBuf>,
    /// Check every machine's entries in this postgres sink, with no log
    #[arg(long, value_name = "SINK", conflicts_with_all = ["against", "allow_missing_head"])]
    from: Option<String>,
    /// Accept a log that was copied without its head file
    #[arg(long)]
    allow_missing_head: bool,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

enum Witness<'a> {
    File(WitnessIndex),
    Store(Box<Stored<'a>>),
}

impl<'a> Witness<'a> {
    /// A postgres sink takes priority over a file of the same name, because whoever rewrote a log could have created
    /// that file.
    fn open(against: &Path, logs: Option<&'a Logs>) -> anyhow::Result<Self> {
        if let Some(logs) = logs
            && let Some(keys) =
                logs.rules.sinks.iter().find(|keys| against.as_os_str().eq_ignore_ascii_case(&keys.name))
            && (keys.kind == StoreKind::Postgres || !against.exists())
        {
            return Ok(Self::Store(Box::new(Stored::open(logs.sources(), keys)?)));
        }
        let file = WitnessIndex::from_file(against)?;
        if file.skipped > 0 {
            warn(&format!(
                "skipped {} of the witness that held no whole record",
                count(file.skipped, "line")
            ));
        }
        Ok(Self::File(file))
    }
}

/// Loads the rules if `against` could be a sink's name. Comparing with a file works even when the rules are broken.
fn with_sinks<'a>(against: &Path, global: &'a Global) -> anyhow::Result<Option<Logs<'a>>> {
    if against.to_string_lossy().contains('/') {
        return Ok(None);
    }
    match Logs::open(global) {
        Err(error) if against.exists() => {
            warn(&format!("comparing with the file, because the sinks could not be loaded: {error:#}"));
            Ok(None)
        }
        logs => logs.map(Some),
    }
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    if let Some(sink) = &args.from {
        return super::fleet::verify(sink, args.selection.session.as_deref(), args.format, global);
    }
    let folder = global.folder();
    let key = ChainKey::from_env()?;
    let options = Options { allow_missing_head: args.allow_missing_head };
    let logs = args.against.as_deref().map(|against| with_sinks(against, global)).transpose()?.flatten();
    // Read the witness before the logs, so that a concurrent push cannot put it ahead of them.
    let witness = args.against.as_deref().map(|against| Witness::open(against, logs.as_ref())).transpose()?;
    let known = match &witness {
        Some(Witness::File(file)) => file.sessions(),
        Some(Witness::Store(store)) => {
            let own = store.sessions(args.selection.session.as_deref())?;
            if own.may_miss_a_wipe {
                warn(
                    "the store has no entry from this machine. If it was wiped, only `identify: [user, host]`, at a `detail` above minimal, would show that",
                );
            }
            own.sessions
        }
        None => Vec::new(),
    };
    let ids = args.selection.among(&folder, known)?;
    let results = parallel::map(&ids, |id| {
        let mut result = audit::verify(&folder, id, &key, options);
        let coverage = match &witness {
            Some(Witness::File(file)) => Some(file.compare(&folder, &key, &mut result)),
            Some(Witness::Store(store)) => Some(store.compare(&key, &mut result)?),
            None => None,
        };
        Ok((result, coverage))
    });
    let mut results = results.into_iter().collect::<anyhow::Result<Vec<_>>>()?;

    // The log of decisions is no session, so it is listed only if it has a problem.
    let (decisions, id) = folder.decisions();
    let of_decisions =
        decisions.verifiable()?.contains(&id).then(|| audit::verify(&decisions, &id, &key, options));
    results.extend(
        of_decisions.filter(|result| args.selection.all && !result.is_intact()).map(|result| (result, None)),
    );

    let mut out = stdout();
    match args.format {
        Format::Text if results.is_empty() => {
            writeln!(
                out,
                "Nothing to verify: no sessions in {}.",
                view::safe::line(&folder.path().to_string_lossy())
            )
        }
        Format::Text => results.iter().try_for_each(|(result, coverage)| {
            view::verify::text(&mut out, result)?;
            coverage.map_or(Ok(()), |coverage| view::verify::coverage(&mut out, result, coverage))
        }),
        Format::Json => view::verify::json(&mut out, &results),
    }?;
    out.flush()?;
    Ok(Status::of_check(results.iter().all(|(result, _)| result.is_intact())))
}
