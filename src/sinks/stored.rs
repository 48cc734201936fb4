//! Compares logs with the entries in PostgreSQL. An entry's id is a hash of its record's seq and chain value, which
//! covers all earlier records. The store therefore confirms a log up to its last pushed call, at any `detail`.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use anyhow::ensure;
use chrono::{DateTime, Utc};

use super::comparison::{self, Coverage, note};
use super::postgres::{self, Postgres};
use super::{Cursors, Sink};
use crate::audit::{self, ChainKey, Note, Pruned, Verification};
use crate::config::{Detail, NamedSink};
use crate::model::{SessionId, count};
use crate::query::entry::Entry;
use crate::query::fleet::LastReport;
use crate::query::identifier::{Id, uuid};
use crate::query::{Exporter, Item, Minimal, exporter};
use crate::replay::{Ledger, Sources};

/// A postgres sink as a witness.
pub struct Stored<'a> {
    sources: Sources<'a>,
    store: Mutex<Postgres>,
    cursors: Cursors<'a>,
    detail: Detail,
}

pub struct OwnSessions {
    pub sessions: Vec<SessionId>,
    /// The store has nothing from this machine, and may have its former entries without a user and host.
    pub may_miss_a_wipe: bool,
}

/// What is compared of a row.
struct StoredRow {
    /// 0 at `detail: minimal`.
    seq: u64,
    time: DateTime<Utc>,
    digest: Id,
}

impl<'a> Stored<'a> {
    pub fn open(sources: Sources<'a>, keys: &NamedSink) -> anyhow::Result<Self> {
        Ok(Self {
            sources,
            store: Mutex::new(postgres::named(sources.rules, &keys.name)?),
            cursors: Cursors::new(sources.folder, Sink::Named(keys)),
            detail: keys.detail,
        })
    }

    /// This machine's sessions: those with a cursor, and those that the store has from it, also from before it was wiped.
    /// `wanted` is among them if the store has it and its entries name no machine.
    pub fn sessions(&self, wanted: Option<&str>) -> anyhow::Result<OwnSessions> {
        let folder = self.sources.folder;
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        let reports = store.last_reports()?;
        let made = folder.machine_id_made().map(DateTime::<Utc>::from);
        let own_id = made.and_then(|_| folder.machine_id().ok()).map(|id| Id::new(&id));
        let owner = (Some(exporter::user()), Some(exporter::host()));
        // Another id that has reported since this one was made belongs to a second audit folder, which is still there.
        let is_own = |LastReport { time, source }: &&LastReport| {
            source.machine == own_id
                || (source.user.clone(), source.host.clone()) == owner
                    && made.is_none_or(|made| *time <= made)
        };
        let machines: Vec<_> =
            reports.iter().filter(is_own).flat_map(|report| &report.source.machine).map(Id::as_str).collect();
        let key = ChainKey::from_env().unwrap_or_default();
        let stored = store.sessions_of(&machines)?.into_iter().map(|id| SessionId::new(&id));
        let is_due = |id: &SessionId| wanted.is_some() || audit::pruned(folder, id, &key).is_none();
        let mut sessions: Vec<_> = stored.filter(is_due).chain(self.cursors.sessions()).collect();
        let is_here = |id: &SessionId| sessions.contains(id) || folder.modified(id).is_some();
        if let Some(id) =
            wanted.filter(|wanted| !wanted.is_empty()).map(SessionId::new).filter(|id| !is_here(id))
        {
            let (mut is_stored, mut has_machine) = (false, false);
            store.each_of_session(&Id::new(id.as_str()), |entry| {
                is_stored |= entry.witness.chain.is_some() || postgres::is_minimal(&entry);
                has_machine |= entry.source.is_some_and(|source| source.machine.is_some());
            })?;
            ensure!(
                !has_machine,
                "another machine sent the session {id}; `pd verify --from` checks it without its log"
            );
            sessions.extend(is_stored.then_some(id));
        }
        let names_owner = |report: &LastReport| report.source.user.is_some() && report.source.host.is_some();
        let may_miss_a_wipe = sessions.is_empty() && (reports.is_empty() || !reports.iter().all(names_owner));
        Ok(OwnSessions { sessions, may_miss_a_wipe })
    }

    /// By the entry's id.
    fn rows(&self, id: &SessionId) -> anyhow::Result<HashMap<Id, StoredRow>> {
        let mut rows = HashMap::new();
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        store.each_of_session(&Id::new(id.as_str()), |entry| {
            // Skip rows that another tool wrote, and rows of agent-pd's unchained lines.
            if entry.witness.chain.is_some() || postgres::is_minimal(&entry) {
                let row = StoredRow { seq: entry.witness.seq, time: entry.timestamp, digest: digest(&entry) };
                rows.insert(entry.id, row);
            }
        })?;
        Ok(rows)
    }

    /// Adds each disagreement between the log and the store to `result`.
    pub fn compare(&self, key: &ChainKey, result: &mut Verification) -> anyhow::Result<Coverage> {
        if comparison::is_only_a_head(result) {
            return Ok(Coverage::default());
        }
        let (folder, id) = (self.sources.folder, result.session.clone());
        // Read the cursor, then the store, then the log, so that a concurrent push cannot make one seem ahead of the
        // next.
        let cursor = self.cursors.read(&id).unwrap_or_default();
        let mut rows = self.rows(&id)?;
        // A log that cannot be read has been reported.
        let Ok(last) = audit::last_seq(folder, &id) else { return Ok(Coverage::default()) };
        if let Some(pruned) = audit::pruned(folder, &id, key) {
            remove_pruned(&mut rows, &pruned, result);
        }
        let is_unknown = rows.is_empty();
        let sent = rows.values().map(|row| row.seq).fold(cursor.forwarded_seq, u64::max);
        let stored_seqs: HashSet<u64> = rows.values().map(|row| row.seq).collect();
        let was_sent = |item: &Item| {
            (1..=if item.never_ended { cursor.never_ended_seq } else { sent }).contains(&item.seq())
        };

        let (mut agreed, mut lacking) = (Vec::new(), Vec::new());
        let mut take = |item: Item, is_required: bool| match rows.get(&item.entry.id) {
            Some(row) if row.digest == digest(&item.entry) => {
                rows.remove(&item.entry.id);
                agreed.push(item.seq());
            }
            None if is_required && was_sent(&item) && self.is_for_the_store(&item) => {
                lacking.push(item.seq())
            }
            _ => {}
        };
        if last > 0 {
            Ledger::session(self.sources, &id, |call| {
                Item::new(&id, &call, &Exporter::default()).into_iter().for_each(|item| take(item, true));
                // The call may have been pushed as never ended, before its session was resumed.
                if stored_seqs.contains(&call.seq) && call.end.as_ref().is_none_or(|end| end.seq != call.seq)
                {
                    Item::new(&id, &call.into_never_ended(), &Exporter::default())
                        .into_iter()
                        .for_each(|item| take(item, false));
                }
            })?;
        }

        // What is left was sent, and is no longer in the log as it was then.
        let differing: Vec<_> = rows.values().map(|row| row.seq).filter(|&seq| seq <= last).collect();
        let first = differing.iter().copied().filter(|&seq| seq > 0).min();
        let confirmed =
            agreed.into_iter().filter(|&seq| first.is_none_or(|first| seq < first)).max().unwrap_or(0);
        let Verification { problems, warnings, .. } = result;
        problems.extend(missing_tail(sent, last));
        if last == 0 && sent == 0 && !differing.is_empty() {
            let message = format!("the log was deleted: the store has {}", count(differing.len(), "call"));
            problems.push(note("log_deleted", None, message));
        } else if last > 0 && !differing.is_empty() {
            let message =
                format!("the log was rewritten: the store differs in {}", count(differing.len(), "call"));
            // The change may be in any record since the last call that agrees.
            problems.push(note("rewritten", Some(confirmed + 1), message));
        } else if !lacking.is_empty() {
            let message = format!("the store lacks {}", count(lacking.len(), "call"));
            warnings.push(note("not_witnessed", lacking.iter().copied().min(), message));
        } else if is_unknown && last > 0 {
            warnings.push(note("not_witnessed", None, "the store has no call of this session".into()));
        }
        Ok(Coverage { confirmed, records: last })
    }

    fn is_for_the_store(&self, item: &Item) -> bool {
        self.detail != Detail::Minimal || matches!(item.minimal(), Minimal::Fields(_))
    }
}

/// A hash of the fields that every `detail` has and that the rules do not affect. It is compared as well as the id,
/// because a stripped record's old chain value cannot be recomputed.
fn digest(Entry { timestamp, action, outcome, resources, .. }: &Entry) -> Id {
    let numbers = format!("{} {:?}", timestamp.timestamp_millis(), resources.duration_ms);
    uuid(&[&numbers, action.name.as_str(), action.call_id().map_or("", Id::as_str), outcome.status.name()])
}

/// Removes the rows from before a prune, because a session that continues after one starts again at seq 1.
fn remove_pruned(rows: &mut HashMap<Id, StoredRow>, pruned: &Pruned, result: &mut Verification) {
    let time = DateTime::parse_from_rfc3339(&pruned.ts).unwrap_or_default();
    let gone = rows.extract_if(|_, row| row.time <= time);
    // The prune note must not hide a cut that was made before the prune.
    let sent = gone.map(|(_, row)| (row.time, row.seq)).max().map_or(0, |(_, seq)| seq);
    result.problems.extend(missing_tail(sent, pruned.seq));
    result.warnings.push(comparison::was_pruned(pruned));
}

fn missing_tail(sent: u64, last: u64) -> Option<Note> {
    comparison::missing_tail(sent, last, "it had when it was pushed")
}
