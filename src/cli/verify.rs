//! `pd verify`

use std::io::Write;

use super::{Format, Global, Status, stdout};
use crate::log::{self, ChainKey, Folder, Options, Verification};
use crate::{parallel, view};

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or a unique prefix of it [default: the latest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Every session, even those of which only the head file is left
    #[arg(long, conflicts_with = "session")]
    all: bool,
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
    let ids =
        if args.all { folder.verifiable()? } else { vec![folder.find_verifiable(args.session.as_deref())?] };
    let results = parallel::map(&ids, |id| log::verify(&folder, id, &key, options));

    let mut out = stdout();
    let printed = match args.format {
        Format::Text if results.is_empty() => {
            writeln!(
                out,
                "Nothing to verify: no sessions in {}.",
                view::safe::line(&folder.path().to_string_lossy())
            )
        }
        Format::Text => results.iter().try_for_each(|result| view::verify::text(&mut out, result)),
        Format::Json => view::verify::json(&mut out, &results),
    };
    // Before any error in printing: a closed pipe must not turn a broken log into a success.
    if !results.iter().all(Verification::is_intact) {
        return Ok(Status::CheckFailed);
    }
    printed.and_then(|()| out.flush())?;
    Ok(Status::Success)
}
