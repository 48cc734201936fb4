//! `pd status --from` and `pd verify --from`, which read only a PostgreSQL sink.

use std::io::{BufWriter, Write};

use anyhow::ensure;
use chrono::{TimeDelta, Utc};

use super::filters::Filters;
use super::{Format, Global, Status, stdout, warn};
use crate::query::Id;
use crate::query::fleet::{Fleet, sharing_an_owner, wiped};
use crate::sinks::postgres;
use crate::view::histories::Audit;
use crate::view::{fleet, json};

/// Longer than a weekend.
const USUAL_SILENCE: TimeDelta = TimeDelta::days(3);
const USUAL_WINDOW: TimeDelta = TimeDelta::days(7);

pub fn status(sink: &str, filters: &Filters, format: Format, global: &Global) -> anyhow::Result<Status> {
    let rules = global.load_rules()?;
    let mut window = filters.resolve(|| Ok(Default::default()))?.window;
    let silent_since = window.since.unwrap_or(Utc::now() - USUAL_SILENCE);
    if filters.since.is_none() {
        window.since = Some(window.until.unwrap_or(Utc::now()) - USUAL_WINDOW);
    }
    let (mut store, mut second) = (postgres::named(&rules, sink)?, postgres::named(&rules, sink)?);
    let (reports, findings) = std::thread::scope(|scope| {
        let findings = scope.spawn(move || second.findings(window));
        (store.last_reports(), findings.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let own_policy = rules.policy.hash.as_deref().filter(|_| !rules.policy.is_broken).map(Id::new);
    let reports = reports?;
    let sharing = sharing_an_owner(&reports);
    let ids: Vec<_> = sharing.iter().flat_map(|report| &report.source.machine).map(Id::as_str).collect();
    let wiped = wiped(&sharing, &store.first_reports(&ids)?);
    let fleet = Fleet::new(reports, &findings?, &wiped, own_policy, silent_since);
    if !store.has_machine_index()? {
        warn("this read every row of the table; `pd sink migrate` adds the indexes that make it quick");
    }
    let mut out = BufWriter::new(stdout());
    match format {
        Format::Text => fleet::text(&mut out, &fleet, sink, window),
        Format::Json => json::pretty(&mut out, &fleet::json(&fleet, window)),
    }?;
    out.flush()?;
    Ok(Status::Success)
}

/// `session` is the start of the ids to check.
pub fn verify(sink: &str, session: Option<&str>, format: Format, global: &Global) -> anyhow::Result<Status> {
    let (start, mut audit) = (session.unwrap_or_default().trim(), Audit::default());
    postgres::named(&global.load_rules()?, sink)?.each_history(start, |history| audit.add(history))?;
    ensure!(audit.sessions > 0 || start.is_empty(), "the sink {sink} has no session {start:?}");
    match format {
        Format::Text => audit.text(&mut stdout()),
        Format::Json => json::pretty(&mut stdout(), &audit.json()),
    }?;
    Ok(Status::of_check(audit.is_intact()))
}
