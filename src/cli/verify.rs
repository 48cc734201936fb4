//! `pd verify`

use std::io::Write;
use std::path::PathBuf;

use super::sessions::Selection;
use super::{Format, Global, Status, stdout, warn};
use crate::export::Testimony;
use crate::log::{self, ChainKey, Folder, Options};
use crate::view::style::count;
use crate::{parallel, view};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also compare with a witness's copy, which exposes a log that was chained anew or deleted
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Accept a log that was copied without its head file
    #[arg(long)]
    allow_missing_head: bool,
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let folder = Folder::resolve(global.audit_dir.as_deref());
    let key = ChainKey::from_env()?;
    let options = Options { allow_missing_head: args.allow_missing_head };
    // Before the logs, so that a push beside us cannot put the witness ahead of them.
    let witness = args.against.as_deref().map(Testimony::from_file).transpose()?;
    if let Some(Testimony { skipped: skipped @ 1.., .. }) = witness {
        warn(&format!("skipped {} of the witness that held no whole record", count(skipped, "line")));
    }
    let ids = args.selection.among(&folder, witness.iter().flat_map(Testimony::sessions).collect())?;
    let results = parallel::map(&ids, |id| {
        let mut result = log::verify(&folder, id, &key, options);
        let coverage = witness.as_ref().map(|witness| witness.compare(&folder, &key, &mut result));
        (result, coverage)
    });

    let mut out = stdout();
    let printed = match args.format {
        Format::Text if results.is_empty() => {
            writeln!(
                out,
                "Nothing to verify: no sessions in {}.",
                view::safe::line(&folder.path().to_string_lossy())
            )
        }
        Format::Text => results.iter().try_for_each(|(result, coverage)| {
            view::verify::text(&mut out, result)?;
            coverage.map_or(Ok(()), |coverage| view::verify::coverage(&mut out, coverage))
        }),
        Format::Json => view::verify::json(&mut out, &results),
    };
    // Before any error in printing: a closed pipe must not turn a broken log into a success.
    if !results.iter().all(|(result, _)| result.is_intact()) {
        return Ok(Status::CheckFailed);
    }
    printed.and_then(|()| out.flush())?;
    Ok(Status::Success)
}
