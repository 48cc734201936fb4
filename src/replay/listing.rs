//! A short account of each session, for the commands that look across many. The accounts are cached, so only the logs
//! that have changed are replayed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::opinions::Opinions;
use super::{Dismissals, Filter, Group, Report, Secrets, Sources, Unreadable, each};
use crate::audit::{self, Session};
use crate::model::{ClientKind, FindingId, Rule, SessionId, Severity, is_default};
use crate::sys::disk;

const CACHE_LIMIT: u64 = 1 << 30;
const MAX_TEXT: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct SessionRow {
    pub id: SessionId,
    pub client: ClientKind,
    pub project: Option<String>,
    pub started: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    pub first_prompt: Option<String>,
    pub calls: u64,
    pub cost_usd: Option<f64>,
    pub findings: Vec<FindingRow>,
    pub secrets: Option<Secrets>,
    /// What could not be read and is not counted, or the first sign that the log was changed.
    pub damage: Option<String>,
    /// Whether the session has a call or a prompt in the window that was asked for.
    is_active: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FindingRow {
    pub id: FindingId,
    pub rule: Rule,
    pub severity: Severity,
    /// This and `call` are cut, and empty below `high`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub summary: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: String,
    pub count: u64,
    pub last_seq: u64,
    pub time: Option<DateTime<Utc>>,
    pub has_happened: bool,
    pub was_stopped_by_pd: bool,
    #[serde(skip)]
    pub is_dismissed: bool,
}

impl SessionRow {
    pub fn open_findings(&self) -> impl Iterator<Item = &FindingRow> {
        self.findings.iter().filter(|finding| !finding.is_dismissed)
    }

    /// How many open findings it has of each severity.
    pub fn counts(&self) -> BTreeMap<Severity, usize> {
        let count = |severity| self.open_findings().filter(|finding| finding.severity == severity).count();
        Severity::ALL.iter().map(|&severity| (severity, count(severity))).collect()
    }

    pub fn mark_dismissed(&mut self, dismissals: &Dismissals) {
        for finding in &mut self.findings {
            finding.is_dismissed = dismissals.of(self.id.as_str(), &finding.id, finding.last_seq).is_some();
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    /// The program and the rules that the findings were made with.
    judged_by: String,
    sessions: Vec<(CacheKey, SessionRow)>,
}

/// A cached row is valid while these values stay the same.
#[derive(PartialEq, Serialize, Deserialize)]
struct CacheKey {
    modified: SystemTime,
    bytes: u64,
    opinion_bytes: u64,
}

/// The rows of those of `sessions` that were active in the filter's window, in order, each with what lies in the window.
/// The rest of the filter is not applied. Cache errors are ignored, as the rows can be made again.
pub fn list(sources: Sources, sessions: &[Session], with_archived: bool) -> (Vec<SessionRow>, Unreadable) {
    let window = sources.filter.window;
    let is_wanted = |session: &Session| {
        (with_archived || !session.archived) && Some(session.modified.into()) >= window.since
    };
    let (mut rows, mut unreadable) =
        whole_rows(Sources { filter: Filter::NONE, ..sources }, sessions, is_wanted);
    rows.retain(|row| window.overlaps(row.started, row.ended));
    // The cache holds whole sessions, so the few that the window cuts are read again.
    let is_cut = |row: &&SessionRow| !(window.contains(row.started) && window.contains(row.ended));
    let cut: Vec<_> = rows.iter().filter(is_cut).map(|row| row.id.clone()).collect();
    let filter = Filter { window, ..Filter::default() };
    let (parts, failed) =
        each(&cut, |id| Ok((id.clone(), replay(Sources { filter: &filter, ..sources }, id)?)));
    unreadable.extend(failed);
    let mut parts: HashMap<_, _> = parts.into_iter().collect();
    let in_window = |row: SessionRow| match is_cut(&&row) {
        true => parts.remove(&row.id).filter(|part| part.is_active),
        false => Some(row),
    };
    (rows.into_iter().filter_map(in_window).collect(), unreadable)
}

/// The rows of the wanted sessions. The cache keeps those of the others too.
fn whole_rows(
    sources: Sources,
    sessions: &[Session],
    is_wanted: impl Fn(&Session) -> bool,
) -> (Vec<SessionRow>, Unreadable) {
    let path = sources.folder.list_cache();
    let judged_by = format!("{} {:x}", env!("CARGO_PKG_VERSION"), sources.rules.fingerprint());
    let old = disk::read_start(&path, CACHE_LIMIT).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let old = old.filter(|old: &Cache| old.judged_by == judged_by).unwrap_or_default();
    let cached = old.sessions.len();
    let mut known: HashMap<_, _> =
        old.sessions.into_iter().map(|(key, row)| (row.id.clone(), (key, row))).collect();
    // The key is taken before the replay, so that a log that grows meanwhile is replayed again next time.
    let key_of = |Session { id, modified, bytes, .. }: &Session| CacheKey {
        modified: *modified,
        bytes: *bytes,
        opinion_bytes: Opinions::size(sources.folder, id),
    };
    let keys: Vec<_> = sessions.iter().map(key_of).collect();
    let is_due = |(session, key): &(&Session, &CacheKey)| {
        known.get(&session.id).is_none_or(|(old, _)| old != *key) && is_wanted(session)
    };
    let due: Vec<_> =
        sessions.iter().zip(&keys).filter(is_due).map(|(session, _)| session.id.clone()).collect();
    let (fresh, unreadable) = each(&due, |id| Ok((id.clone(), replay(sources, id)?)));
    let (has_changed, mut fresh) = (!fresh.is_empty(), fresh.into_iter().collect::<HashMap<_, _>>());
    let current = |(session, key): (&Session, CacheKey)| {
        let old = || known.remove(&session.id).filter(|(old, _)| *old == key).map(|(_, row)| row);
        fresh.remove(&session.id).or_else(old).map(|row| (key, row))
    };
    let new = Cache { judged_by, sessions: sessions.iter().zip(keys).filter_map(current).collect() };
    if has_changed || new.sessions.len() != cached {
        let _ = serde_json::to_vec(&new).map(|bytes| disk::replace(&path, &bytes));
    }
    let wanted: HashSet<_> =
        sessions.iter().filter(|session| is_wanted(session)).map(|session| &session.id).collect();
    (
        new.sessions.into_iter().map(|(_, row)| row).filter(|row| wanted.contains(&row.id)).collect(),
        unreadable,
    )
}

fn replay(sources: Sources, id: &SessionId) -> io::Result<SessionRow> {
    let mut report = Report::build(sources, id, |_, _| false)?;
    report.overview.damage.broken = audit::verify_for_reader(sources.folder, id).tampering();
    let cut = |group: &Group, text: &str| {
        text.chars().take(if group.finding.severity >= Severity::High { MAX_TEXT } else { 0 }).collect()
    };
    let finding = |(_, group): (_, &Group)| FindingRow {
        id: group.id.clone(),
        rule: group.finding.rule,
        severity: group.finding.severity,
        summary: cut(group, &group.finding.summary),
        call: cut(group, &format!("{}  {}", group.tool, report.overview.session_paths.short(&group.text))),
        count: group.count,
        last_seq: group.last.0,
        time: group.last.1,
        has_happened: group.has_happened(),
        was_stopped_by_pd: group.answers.denied > 0,
        is_dismissed: false,
    };
    let overview = &report.overview;
    let prompt = report.prompts.iter().find(|prompt| sources.filter.window.contains(prompt.time));
    Ok(SessionRow {
        id: id.clone(),
        client: overview.client,
        project: overview.session_paths.known_project().map(|project| project.to_string()),
        started: overview.started,
        ended: overview.ended,
        first_prompt: prompt
            .map(|prompt| prompt.text.clone())
            .filter(|text| !text.is_empty())
            .or(overview.first_prompt.clone()),
        calls: report.calls(),
        cost_usd: overview.cost_usd(),
        findings: report.findings().map(finding).collect(),
        secrets: overview.has_secrets.then(|| Secrets::of_session(sources, id)).transpose()?,
        damage: Some(overview.damage.to_string()).filter(|damage| !damage.is_empty()),
        is_active: report.calls() > 0 || prompt.is_some() || !overview.tokens.is_empty(),
    })
}
