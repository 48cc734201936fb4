//! `pd export`

use std::io::{self, BufWriter, Write};

use serde_json::Value;

use super::sessions::{self, Choice, Logs};
use super::{Global, Status, warn};
use crate::query::{Exporter, Item, Minimal};
use crate::replay::Ledger;
use crate::view::csv::Csv;
use crate::view::style::count;

const COLUMNS: &str = "id timestamp agent.id agent.session_id agent.conversation_id action.type action.name \
    action.tool.tool_use_id action.skill.name action.skill.operation action.skill.request_id action.external.type \
    action.external.request_id action.decision.policy_id action.decision.chosen action.decision.confidence \
    action.decision.options_considered outcome.status outcome.result.exit_code outcome.result.output_lines \
    outcome.result.rows_returned outcome.result.results_returned outcome.error.type resources.duration_ms resources.tokens_input \
    resources.tokens_output resources.cost_usd security.permission_level security.resources_accessed \
    security.sensitive_data_accessed security.tags security.rules security.risk security.verdict \
    witness.seq witness.chain self_reported client witness.call source.machine source.version source.enforce source.policy \
    source.policy_broken";
const MINIMAL_COLUMNS: &str = "timestamp hook_event_name agent.session_id action.type action.name action.tool_use_id outcome.status outcome.duration_ms";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// How to print the entries
    #[arg(long, default_value = "jsonl", ignore_case = true)]
    format: Format,
    /// How much of each entry to print
    #[arg(long, default_value = "metadata", ignore_case = true)]
    detail: Detail,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Jsonl,
    Csv,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Detail {
    Metadata,
    /// Eight fields, of the calls that ran
    Minimal,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::filtered(global, &args.choice.filters)?;
    let mut out = BufWriter::new(io::stdout().lock());
    let status = match args.format {
        Format::Jsonl => each_entry(&logs, args, |entry| writeln!(out, "{entry}"))?,
        Format::Csv => {
            let columns: Vec<_> = if args.detail == Detail::Minimal { MINIMAL_COLUMNS } else { COLUMNS }
                .split_whitespace()
                .collect();
            let mut csv = Csv::new(&mut out, &columns)?;
            let status = each_entry(&logs, args, |entry| {
                csv.row(columns.iter().map(|column| column.split('.').fold(&entry, |value, key| &value[key])))
            })?;
            csv.finish()?;
            status
        }
    };
    out.flush()?;
    Ok(status)
}

fn each_entry(
    logs: &Logs<'_>,
    args: &Args,
    mut print: impl FnMut(Value) -> io::Result<()>,
) -> anyhow::Result<Status> {
    // Include archived sessions: an export without them would wrongly look complete.
    let chosen = logs.choose(&args.choice, true)?;
    chosen.warn_if_none(&args.choice.filters);
    let (mut status, mut replaced, mut refused) = (chosen.status, 0u64, 0u64);
    for id in chosen.sessions.iter().rev() {
        let (mut printed, exporter) = (Ok(()), Exporter::new(&logs.folder, id, &[]));
        let read = Ledger::session(logs.sources(), id, |call| {
            let Some(item) =
                Item::new(id, &call, &exporter).filter(|_| printed.is_ok() && logs.filter.takes_call(&call))
            else {
                return;
            };
            match (args.detail == Detail::Minimal).then(|| item.minimal()) {
                None => {
                    replaced += u64::from(item.has_invalid_id());
                    printed = serde_json::to_value(&item.entry).map_err(io::Error::from).and_then(&mut print);
                }
                Some(Minimal::Fields(fields)) => printed = print(fields),
                Some(Minimal::Refused) => refused += 1,
                Some(Minimal::NotApplicable) => {}
            }
        });
        printed?;
        match read {
            Ok(overview) => sessions::warn_of_damage(id, &overview.damage),
            Err(error) => status = sessions::unreadable(id, &error),
        }
    }
    for (number, what) in [
        (replaced, "with an identifier replaced by `invalid`"),
        (refused, "left out for a missing or bad identifier"),
    ] {
        if number > 0 {
            warn(&format!("{} {what}", count(number, "call")));
        }
    }
    Ok(status)
}
