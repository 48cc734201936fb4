//! Queries over the logs on this machine, which also know paths and hosts.

use std::cell::RefCell;
use std::io;
use std::path::Path;

use chrono::NaiveTime;
use globset::{GlobBuilder, GlobSet};

use super::Exporter;
use super::Item;
use super::Table;
use super::answer::{Answer, Local};
use super::identifier::Id;
use super::questions::{Labels, Query, Question};
use super::spending::TurnSpending;
use super::totals::{self, Row};
use crate::audit::Damage;
use crate::config::wildcard_path;
use crate::model::{Effect, Record, SessionId, Target, path};
use crate::replay::{self, Call, Ledger, Sources, Unreadable};
use crate::shell::host_of;
use crate::sys::disk;

/// The filters that need a call's effects.
#[derive(Default)]
pub struct EffectFilter {
    pub path: Option<PathFilter>,
    pub host: Option<String>,
}

pub struct PathFilter {
    globs: GlobSet,
    /// Patterns for the folders above the matching files.
    folders: Vec<String>,
    /// A relative pattern, which may start at the root of any call's project.
    relative: Option<String>,
}

impl PathFilter {
    /// A relative pattern matches in any project, unless it starts with `.` or `..`.
    pub fn new(pattern: &str) -> Result<Self, globset::Error> {
        let is_anchored =
            pattern.starts_with(['/', '~']) || matches!(pattern.split('/').next(), Some("." | ".."));
        let (anywhere, path) = match is_anchored {
            true => ("", disk::absolute(Path::new(pattern))),
            false => ("/**", path::resolve("/", pattern)),
        };
        let pattern = format!("{anywhere}{path}");
        let folders = path::ancestors(&pattern)
            .skip(1)
            .filter(|folder| !folder.ends_with('*'))
            .map(String::from)
            .collect();
        // `app/[id]/page.tsx` is a file's name more often than a pattern, so it is tried as both.
        let literal = format!("{anywhere}{}", globset::escape(&path));
        let glob = |text: &str| GlobBuilder::new(text).literal_separator(true).build();
        let globs = GlobSet::builder().add(glob(&pattern)?).add(glob(&literal)?).build()?;
        Ok(Self { globs, folders, relative: (!is_anchored).then(|| path[1..].into()) })
    }

    fn covers(&self, file: &Target, is_recursive: bool, project: Option<&str>) -> bool {
        let in_project =
            project.zip(self.relative.as_deref()).map(|(project, relative)| path::resolve(project, relative));
        let is_above = |path| {
            is_recursive
                && (self.folders.iter().any(|folder| wildcard_path(folder, path))
                    || in_project.as_ref().is_some_and(|wanted| path::within(path, wanted)))
        };
        file.paths().any(|path| path::ancestors(path).any(|path| self.globs.is_match(path)) || is_above(path))
    }

    /// The verb for the call's strongest effect on a matching file.
    fn did(&self, call: &Call) -> Option<&'static str> {
        let of_effect = |effect: &Effect| {
            let (rank, verb, files) = match effect {
                Effect::Delete { file, moved } => {
                    (5, if *moved { "moved" } else { "deleted" }, std::slice::from_ref(file))
                }
                Effect::Write { file, .. } => (4, "wrote", std::slice::from_ref(file)),
                Effect::Discard { files, .. } => (3, "reverted", files.as_slice()),
                Effect::Stage { files, .. } => (2, "staged", files.as_slice()),
                Effect::Read { file, .. } => (1, "read", std::slice::from_ref(file)),
                Effect::List { file } => (0, "listed", std::slice::from_ref(file)),
                _ => return None,
            };
            files
                .iter()
                .any(|file| self.covers(file, file.recursive && rank > 1, call.project.as_deref()))
                .then_some((rank, verb))
        };
        call.effects.iter().filter_map(of_effect).max().map(|(_, verb)| verb)
    }
}

impl EffectFilter {
    pub fn is_set(&self) -> bool {
        self.path.is_some() || self.host.is_some()
    }

    fn did(&self, call: &Call) -> Option<&'static str> {
        let reaches = |wanted: &String| {
            let patterns = [wanted.to_ascii_lowercase(), String::from(host_of(wanted)).to_ascii_lowercase()];
            let is_wanted = |host: &str| {
                patterns.iter().any(|pattern| wildcard_path(pattern, &host.to_ascii_lowercase()))
            };
            call.effects.iter().any(
                |effect| matches!(effect, Effect::Send { host, .. } if host.name().is_some_and(is_wanted)),
            )
        };
        self.host
            .as_ref()
            .is_none_or(reaches)
            .then(|| self.path.as_ref().map_or(Some("reached"), |path| path.did(call)))?
    }
}

/// The sessions that an answer from the logs could not fully cover.
#[derive(Default)]
pub struct Gaps {
    pub unreadable: Unreadable,
    pub damaged: Vec<(SessionId, Damage)>,
    /// Sessions with records that hold no paths or hosts to filter by.
    pub without_evidence: usize,
}

impl Gaps {
    pub fn is_empty(&self) -> bool {
        self.unreadable.is_empty() && self.damaged.is_empty() && self.without_evidence == 0
    }
}

/// The answer from every session that can be read, or from those among `only`. `with_calls` adds each call's text, which
/// no entry has.
pub fn ask_logs(
    sources: Sources<'_>,
    query: &Query,
    only: Option<&[SessionId]>,
    filter: &EffectFilter,
    with_calls: bool,
) -> io::Result<(Table, Gaps)> {
    let mut sessions = sources.folder.sessions()?;
    sessions.retain(|session| Some(session.modified.into()) >= query.filter.window.since);
    let ids = only.map_or_else(|| sessions.into_iter().map(|session| session.id).collect(), <[_]>::to_vec);
    let (parts, unreadable) =
        replay::each(&ids, |id| Ok((id.clone(), answer(sources, id, query, filter, with_calls)?)));
    let mut answer = Answer::new(query);
    let mut gaps = Gaps { unreadable, ..Gaps::default() };
    for (id, (part, read)) in parts {
        answer.merge(part);
        gaps.without_evidence += usize::from(filter.is_set() && read.has_metadata);
        gaps.damaged.extend((!read.damage.is_empty()).then_some((id, read.damage)));
    }
    Ok((answer.table(), gaps))
}

/// Whether one log was damaged, or had records without evidence.
#[derive(Default)]
struct LogHealth {
    damage: Damage,
    has_metadata: bool,
}

/// One session's part of an answer.
fn answer<'q>(
    sources: Sources<'_>,
    id: &SessionId,
    query: &'q Query,
    filter: &EffectFilter,
    with_calls: bool,
) -> io::Result<(Answer<'q>, LogHealth)> {
    let mut answer = Answer::new(query);
    let is_about_some_calls = filter.is_set() || query.filter.is_about_findings();
    answer.has_requests = query.question == Question::Cost && query.tool.is_none() && !is_about_some_calls;
    let exporter = Exporter::local();
    if let Some(rows) = archived_totals(sources, id, query).filter(|_| !is_about_some_calls) {
        let label = exporter.agent_id.as_deref().map(Id::of_agent);
        for Row { group, totals } in rows {
            let labels = Labels {
                time: group.day.and_time(NaiveTime::MIN).and_utc(),
                agent: label.as_ref().filter(|_| !group.labelled).unwrap_or(&group.agent_id),
                action: (!group.of_requests).then_some(&group.action_name),
                session: id.as_str(),
                // The caller has chosen the sessions of this client.
                client: query.filter.client,
                project: None,
                model: None,
                source: None,
            };
            answer.count(&labels, totals);
        }
        return Ok((answer, LogHealth::default()));
    }
    let (answer, mut spending) =
        (RefCell::new(answer), TurnSpending::new(id, &sources.rules.prices, exporter.agent_id.as_deref()));
    let seen =
        |record: &Record| spending.take(record, |labels, totals| answer.borrow_mut().count(labels, totals));
    let overview = Ledger::session_with_records(sources, id, seen, |call| {
        let did = filter.is_set().then(|| filter.did(&call));
        let is_wanted = did != Some(None) && query.filter.takes_findings_of(&call);
        if let Some(item) = Item::new(id, &call, &exporter).filter(|_| is_wanted) {
            let local =
                with_calls.then(|| Local { did: did.flatten(), call: call.text, enforced: item.enforced });
            answer.borrow_mut().take(item.entry, call.project.as_deref(), local);
        }
    })?;
    Ok((
        answer.into_inner(),
        LogHealth { damage: overview.damage, has_metadata: overview.metadata_records > 0 },
    ))
}

/// The totals within the query's window, if they can answer it in place of the log.
fn archived_totals(sources: Sources<'_>, id: &SessionId, query: &Query) -> Option<Vec<Row>> {
    (matches!(query.question, Question::Cost | Question::Outcomes) && query.by.is_none()).then_some(())?;
    let rows = totals::read(sources.folder, id)?;
    let lacks_requests =
        rows.iter().any(|row| row.totals.has_tokens()) && !rows.iter().any(|row| row.group.of_requests);
    // Totals are by whole days, so a day on which the window starts or ends has to be read from the log.
    let edges =
        [query.filter.window.since, query.filter.window.until].map(|edge| edge.map(|edge| edge.date_naive()));
    (!lacks_requests && rows.iter().all(|row| !edges.contains(&Some(row.group.day)))).then_some(rows)
}
