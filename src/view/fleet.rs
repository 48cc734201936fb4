//! The machines that report to a store.

use std::io::{self, Write};

use chrono::Utc;
use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::safe;
use super::style::{self, count, short_id};
use crate::clients::setup::for_shell;
use crate::model::timestamp;
use crate::query::Id;
use crate::query::entry::Source;
use crate::query::fleet::{Concern, Fleet, Machine};
use crate::replay::Window;

const MAX_OWNER: usize = 24;

/// "ann@laptop", or as much of it as the entries say.
pub(super) fn owner(source: &Source) -> String {
    let parts: Vec<_> = source.user.iter().chain(&source.host).map(Id::as_str).collect();
    if parts.is_empty() { "-".into() } else { parts.join("@") }
}

pub(super) fn machine_id(source: &Source) -> &str {
    source.machine.as_ref().map_or("-", |id| short_id(id.as_str()))
}

fn age(machine: &Machine) -> String {
    let age = Utc::now() - machine.last.time;
    match age.num_minutes() {
        ..1 => "now".into(),
        1..60 => format!("{}m ago", age.num_minutes()),
        60..2880 => format!("{}h ago", age.num_hours()),
        _ => format!("{}d ago", age.num_days()),
    }
}

fn meaning(concern: Concern, fleet: &Fleet) -> String {
    match concern {
        Concern::Wiped => {
            "its user and host now report under another id, so its logs are gone or were moved".into()
        }
        Concern::Silent => format!("no entry since {}", style::minute(Some(fleet.silent_since))),
        Concern::ClockAhead => "its latest entry is dated in the future, and hides its later ones".into(),
        Concern::Unwatched => "its latest call was imported, or recorded by an earlier release".into(),
        Concern::GateOff => "its last call was recorded, but nothing could have stopped it".into(),
        Concern::NoPolicy => "its last call was made without an organisation's rules file".into(),
        Concern::BrokenPolicy => "its rules file is unreadable or has an error; run `pd doctor` there".into(),
        Concern::OtherPolicy => "its rules file differs from the current one".into(),
    }
}

fn label(concern: &Concern) -> String {
    concern.name().replace('_', " ")
}

pub fn text(out: &mut impl Write, fleet: &Fleet, sink: &str, window: Window) -> io::Result<()> {
    let Fleet { machines, .. } = fleet;
    if machines.is_empty() {
        return writeln!(
            out,
            "No machine has reported yet. Entries of `detail: minimal` and of earlier releases name none."
        );
    }
    let troubled = machines.iter().filter(|machine| !machine.concerns.is_empty()).count();
    let standing = match troubled {
        0 => "all in line".green().bold().to_string(),
        _ => format!("{troubled} silent or out of line").red().bold().to_string(),
    };
    writeln!(out, "{}, {standing}", count(machines.len(), "machine").bold())?;
    let whose = if fleet.is_own_policy { "as on this machine" } else { "which most machines have" };
    match &fleet.policy {
        Some(hash) => writeln!(out, "The current policy is {hash}, {whose}.\n"),
        None => writeln!(out, "No machine has an organisation's rules file.\n"),
    }?;

    let widest = |cell: &dyn Fn(&Source) -> usize, least| {
        machines.iter().map(|each| cell(&each.last.source)).fold(least, usize::max)
    };
    let version = |source: &Source| {
        source.version.as_ref().map_or("-".into(), |version| safe::fit(version.as_str(), 12))
    };
    let (owners, versions) =
        (widest(&|source| owner(source).len(), 9).min(MAX_OWNER), widest(&|source| version(source).len(), 2));
    let line = |[id, owner, age, version, findings]: [&str; 5]| {
        format!(
            "{id:<8}  {}  {age:>8}  {version:<versions$}  {findings:>8}  ",
            safe::pad(&safe::fit(owner, owners), owners)
        )
    };
    writeln!(out, "{}", (line(["MACHINE", "USER@HOST", "REPORTED", "PD", "FINDINGS"]) + "STATE").dimmed())?;
    for machine in machines {
        let source = &machine.last.source;
        let findings = machine.findings.calls.to_string();
        let state = match machine.concerns.as_slice() {
            [] => "enforcing".green().to_string(),
            concerns => concerns.iter().map(label).collect::<Vec<_>>().join(", ").red().to_string(),
        };
        writeln!(
            out,
            "{}{state}",
            line([machine_id(source), &owner(source), &age(machine), &version(source), &findings])
        )?;
    }

    writeln!(out)?;
    let occurs = |concern: &&Concern| machines.iter().any(|machine| machine.concerns.contains(concern));
    let legend = Concern::ALL
        .iter()
        .filter(occurs)
        .map(|concern| format!("{}: {}.", label(concern), meaning(*concern, fleet)));
    let since =
        window.since.map_or("of all time".into(), |since| format!("since {}", style::minute(Some(since))));
    for note in legend.chain([format!("Findings are the calls {since} that were serious or stopped.")]) {
        writeln!(out, "{}", safe::wrap(&note, style::width() - 2).join("\n  "))?;
    }
    writeln!(
        out,
        "To see a machine's calls: pd query recent --from {} --machine ID --since 7d",
        safe::line(&for_shell(sink))
    )
}

pub fn json(fleet: &Fleet, window: Window) -> Value {
    let row = |machine: &Machine| {
        let source = &machine.last.source;
        json!({
            "machine": source.machine,
            "user": source.user,
            "host": source.host,
            "last_reported": timestamp(machine.last.time),
            "version": source.version,
            "enforce": source.enforce,
            "policy": source.policy,
            "enforces_current_policy": machine.enforces_policy(),
            "findings": machine.findings.calls,
            "stopped": machine.findings.stopped,
            "concerns": machine.concerns,
        })
    };
    json!({
        "policy": fleet.policy,
        "since": window.since.map(timestamp),
        "silent_since": timestamp(fleet.silent_since),
        "machines": fleet.machines.iter().map(row).collect::<Value>(),
    })
}
