//! `pd diff`

use std::io::{self, Write};

use super::changes::{Scope, warn_of_blind_spots};
use super::{Format, Global, Status, stdout, warn};
use crate::audit::AuditDir;
use crate::clients;
use crate::config::Config;
use crate::content::{Fingerprinter, Masker, Scanner};
use crate::hook;
use crate::model::Target;
use crate::replay::Turns;
use crate::undo::{self, FileDiff, Selection, Store, TimedChange};
use crate::view::diff::{self, JsonFile};
use crate::view::{json, style};
use crate::zones::Zones;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: Scope,
    /// List the files of each turn, with its prompt, instead of the lines
    #[arg(long)]
    stat: bool,
    /// Print for people, or for programs
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let (rules, folder) = (global.load_valid_rules(), global.folder());
    let store = Store::beside(folder.path(), &rules.undo);
    let (history, turns) = args.scope.open(&store, global, &rules)?;
    let changes = history.select(&args.scope.selection(Selection::All), &args.scope.paths())?;
    let session_paths = &turns.session_paths;

    let mask = masker(&folder, &rules, &turns)?;
    let (mut out, width) = (stdout(), style::width());
    let prompt = |turn: u64| turns.prompts.get(&turn).map(String::as_str);
    match (args.format, args.stat) {
        (Format::Text, _) if changes.is_empty() => warn("no file was changed"),
        (Format::Text, false) => undo::diffs(&store, &changes, &mask)
            .try_for_each(|file| diff::unified(&mut out, &file, session_paths))?,
        (Format::Text, true) => {
            let files = by_turn(&store, &changes, &mask);
            for of_turn in files.chunk_by(|one, next| one.turns == next.turns) {
                let turn = of_turn[0].turns[0];
                writeln!(out, "{}", diff::turn_heading(turn, prompt(turn), width))?;
                diff::stat(&mut out, of_turn, session_paths, width)?;
                writeln!(out)?;
            }
            writeln!(
                out,
                "{} in session {}",
                diff::total(&files),
                style::short_id(history.journal.session.as_str())
            )?;
        }
        (Format::Json, false) => {
            let files: Vec<_> = undo::diffs(&store, &changes, &mask).collect();
            json::pretty(&mut out, &files.iter().map(JsonFile::with_lines).collect::<Vec<_>>())?;
        }
        (Format::Json, true) => {
            let files = by_turn(&store, &changes, &mask);
            json::pretty(
                &mut out,
                &files
                    .iter()
                    .map(|file| JsonFile::with_prompt(file, prompt(file.turns[0])))
                    .collect::<Vec<_>>(),
            )?;
        }
    }
    warn_of_blind_spots(&history, &changes.iter().map(|change| change.turn).collect(), session_paths);
    Ok(Status::Success)
}

/// A function that masks the old and the new text of a file.
pub fn masker<'a>(
    folder: &AuditDir,
    rules: &'a Config,
    turns: &'a Turns,
) -> io::Result<impl Fn(&str, [String; 2]) -> [String; 2] + use<'a>> {
    let fingerprinter = Fingerprinter::new(hook::fingerprint_key(folder)?);
    let zones = Zones { session_paths: &turns.session_paths, config: rules, clients: clients::PROFILES };
    Ok(move |path: &str, texts: [String; 2]| {
        let scanner =
            Scanner { markers: &[], own_emails: &[], sensitive: zones.holds_credentials(&Target::new(path)) };
        let mut masker = Masker::new(&fingerprinter, &turns.known, scanner);
        texts.iter().for_each(|text| masker.learn(text));
        texts.map(|text| masker.mask(&text).into_owned())
    })
}

/// A diff for each file of each turn.
pub fn by_turn(
    store: &Store<'_>,
    changes: &[TimedChange],
    mask: &impl Fn(&str, [String; 2]) -> [String; 2],
) -> Vec<FileDiff> {
    changes
        .chunk_by(|one, next| one.turn == next.turn)
        .flat_map(|of_turn| undo::diffs(store, of_turn, mask))
        .collect()
}
