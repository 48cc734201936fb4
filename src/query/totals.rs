//! An archived session's daily totals. They are stored beside its log, so that `cost` and `outcomes` need not unpack
//! it.

use std::collections::BTreeMap;
use std::io;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::audit::{AuditDir, Compactor, TOTALS};
use crate::model::{Record, SessionId, is_default};
use crate::query::answer::Totals;
use crate::query::identifier::Id;
use crate::query::item::Item;
use crate::query::spending::TurnSpending;
use crate::replay::{Ledger, Sources, is_long_idle};
use crate::sys::disk;

const SIZE_LIMIT: u64 = 64 << 20;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Group {
    /// In UTC.
    pub day: NaiveDate,
    pub agent_id: Id,
    /// Whether the hook had `AGENT_ID`. If not, the querying process's `AGENT_ID` names the agent, as it does for
    /// entries.
    pub labelled: bool,
    pub action_name: Id,
    /// The calls might still have been running when the session was archived. They count once it is long idle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open: bool,
    /// The row holds the tokens of requests, and no calls of its own. Format 1 has no such rows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of_requests: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub group: Group,
    #[serde(flatten)]
    pub totals: Totals,
}

/// Writes the totals. The compactor's lock is required: a concurrent compaction would make stale totals look current.
pub fn archive(sources: Sources<'_>, _: &Compactor, id: &SessionId) -> io::Result<()> {
    let mut groups: BTreeMap<Group, Totals> = BTreeMap::new();
    let (mut spending, mut requests) =
        (TurnSpending::new(id, &sources.rules.prices, None), BTreeMap::<_, Totals>::new());
    let seen = |record: &Record| {
        spending.take(record, |labels, totals| {
            let group = Group {
                day: labels.time.date_naive(),
                agent_id: labels.agent.clone(),
                labelled: record.agent_label.is_some(),
                action_name: Id::new("request"),
                open: false,
                of_requests: true,
            };
            requests.entry(group).or_default().add(totals);
        })
    };
    let overview = Ledger::session_with_records(sources, id, seen, |call| {
        let open = call.end.is_none();
        let call = if open { call.into_never_ended() } else { call };
        let Some(Item { entry, .. }) = Item::new(id, &call, &super::Exporter::default()) else { return };
        let totals = Totals::of(&entry);
        let group = Group {
            day: entry.timestamp.date_naive(),
            agent_id: entry.agent.id,
            labelled: call.agent_label.is_some(),
            action_name: entry.action.name,
            open,
            of_requests: false,
        };
        groups.entry(group).or_default().add(totals);
    })?;
    if overview.damage.newer > 0 || overview.damage.unreadable.is_some() {
        return Err(io::Error::other(overview.damage.to_string()));
    }
    let rows: Vec<_> =
        groups.into_iter().chain(requests).map(|(group, totals)| Row { group, totals }).collect();
    disk::replace(&sources.folder.file(id, TOTALS), &serde_json::to_vec(&rows)?)
}

/// `None` unless the session is archived and its totals can be read.
pub fn read(folder: &AuditDir, id: &SessionId) -> Option<Vec<Row>> {
    folder.is_archived(id).then_some(())?;
    let mut rows: Vec<Row> =
        serde_json::from_str(&disk::read_text(&folder.file(id, TOTALS), SIZE_LIMIT).ok()??).ok()?;
    rows.retain(|row| !row.group.open || is_long_idle(folder, id));
    rows.iter().all(|row| row.totals.is_plausible()).then_some(rows)
}
