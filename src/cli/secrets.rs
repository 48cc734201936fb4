//! `pd secrets`

use std::cmp::Reverse;
use std::io::{self, Read, Write};

use anyhow::ensure;
use serde_json::json;

use super::filters::Filters;
use super::sessions::{self, Logs};
use super::{Format, Global, Status, stdout, warn};
use crate::content::{Fingerprinter, KnownValues};
use crate::hook;
use crate::model::Tag;
use crate::replay::{self, Filter, Secret, Secrets, Window};
use crate::view::{self, json, safe, style};

const MAX_INPUT: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or the start of it [default: every session]
    #[arg(value_name = "SESSION", conflicts_with = "session")]
    bare: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// Read values on standard input, one a line, and say which were seen
    #[arg(long)]
    check: bool,
    /// Also list test fixtures, documentation examples and placeholders
    #[arg(long, short)]
    verbose: bool,
    /// Print for people, or for programs
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::filtered(global, &args.filters)?;
    // Sessions outside the window still say where a secret came from and went.
    let timeless = Filters { since: None, until: None, ..args.filters.clone() };
    let window = logs.filter.window;
    let logs = Logs { filter: Filter { window: Window::default(), ..logs.filter }, ..logs };
    let chosen = logs.choose_among_all(args.session.as_deref().or(args.bare.as_deref()), &timeless, true)?;
    let ids = &chosen.sessions;
    let (of_sessions, status) = sessions::each(ids, |id| {
        Secrets::of_session(logs.sources(), id)
            .inspect(|secrets| sessions::warn_of_damage(id, &secrets.damage))
    });
    let partial = of_sessions.iter().filter(|secrets| secrets.is_partial).count();
    if ids.is_empty() {
        warn(&chosen.why_none);
    } else if partial > 0 {
        warn(&format!(
            "not checked: {} that agent-pd recorded or that hold only metadata",
            style::count(partial, "session")
        ));
    }
    let mut secrets = Secrets::join(of_sessions);
    let (mut status, had_any) = (status.max(chosen.status), !secrets.is_empty());
    secrets.retain(|secret| window.overlaps(secret.first_seen, secret.last_seen));
    if had_any && secrets.is_empty() {
        warn(&format!("no secret matches{}", args.filters.flags()));
    }
    // With no log there is no key either, and reading must not create one.
    let fingerprinter =
        Fingerprinter::new(if ids.is_empty() { [0; 32] } else { hook::fingerprint_key(&logs.folder)? });
    if args.check {
        return check(args.format, &secrets, &fingerprinter).map(|()| status);
    }

    let examples = secrets.extract_if(.., |secret| secret.seen.is_example && !args.verbose).count();
    secrets.sort_by_key(|secret| {
        let exposure = (!secret.sent_to.is_empty(), secret.reached_model, !secret.written_to.is_empty());
        (secret.seen.is_example, Reverse((exposure, secret.last_seen)))
    });
    for (file, error) in replay::keep_holding(&mut secrets, &fingerprinter) {
        warn(&format!("cannot read the transcript {}: {error}", file.display()));
        status = Status::Incomplete;
    }
    match args.format {
        Format::Json => {
            json::pretty(&mut stdout(), &secrets.iter().map(view::secrets::as_json).collect::<Vec<_>>())?
        }
        Format::Text => {
            view::secrets::text(&mut stdout(), &secrets, examples, &sessions::from_home(), style::width())?
        }
    }
    Ok(status)
}

/// A line may hold more than the value, as `NAME="value"` does. It is never printed.
fn check(format: Format, secrets: &[Secret], fingerprinter: &Fingerprinter) -> anyhow::Result<()> {
    let mut input = Vec::new();
    io::stdin().take(MAX_INPUT + 1).read_to_end(&mut input)?;
    ensure!(input.len() as u64 <= MAX_INPUT, "the input is larger than the limit of 1 MiB");
    ensure!(!input.contains(&0), "the input is not UTF-8 text; save it as UTF-8");
    let input = String::from_utf8_lossy(&input);
    let values =
        |secret: &Secret| secret.parts.iter().copied().chain([secret.seen.fingerprint]).collect::<Vec<_>>();
    let mut known = KnownValues::default();
    secrets.iter().flat_map(values).for_each(|value| _ = known.insert(value));
    let lines = input
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    let look_up = |(line, number): (&str, usize)| {
        let mut found = known.found_in(fingerprinter, line);
        found.insert(fingerprinter.fingerprint(Tag::Secret, line));
        (number, secrets.iter().find(|secret| values(secret).iter().any(|value| found.contains(value))))
    };
    let (answers, mut out) = (lines.map(look_up).collect::<Vec<_>>(), stdout());
    ensure!(!answers.is_empty(), "standard input holds no value; give one a line");
    if format == Format::Json {
        let answer = |(number, secret): &(usize, Option<&Secret>)| {
            json!({"line": number, "seen": secret.is_some(), "fingerprint": secret.map(|secret| secret.seen.fingerprint.digits()),
                "name": secret.and_then(|secret| secret.seen.name.as_ref()), "reached_model": secret.is_some_and(|secret| secret.reached_model)})
        };
        return Ok(json::pretty(&mut out, &answers.iter().map(answer).collect::<Vec<_>>())?);
    }
    for (number, secret) in answers {
        let answer = secret.map_or("not seen".into(), |secret| {
            let model =
                if secret.reached_model { "it reached the model" } else { "the model got only its mask" };
            format!(
                "seen as {} {}, last on {}; {model}",
                view::secrets::title(secret),
                secret.seen.fingerprint.digits(),
                style::minute(secret.last_seen)
            )
        });
        writeln!(out, "line {number}: {}", safe::line(&answer))?;
    }
    Ok(())
}
