//! The standing of each machine that has reported to a store.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};

use super::Id;
use super::entry::{NO_POLICY, Source};
use crate::model::named_enum;

/// A machine's latest entry.
pub struct LastReport {
    pub time: DateTime<Utc>,
    pub source: Source,
}

impl LastReport {
    fn owner(&self) -> Option<(&Id, &Id)> {
        self.source.user.as_ref().zip(self.source.host.as_ref())
    }
}

/// The machines whose user and host another machine has too.
pub fn sharing_an_owner(reports: &[LastReport]) -> Vec<&LastReport> {
    let mut counts: HashMap<_, u64> = HashMap::new();
    reports.iter().filter_map(LastReport::owner).for_each(|owner| *counts.entry(owner).or_default() += 1);
    reports.iter().filter(|report| report.owner().is_some_and(|owner| counts[&owner] > 1)).collect()
}

/// The machines that had sent their last entry before another id of the same user and host sent its first.
pub fn wiped(sharing: &[&LastReport], first_reports: &HashMap<Id, DateTime<Utc>>) -> HashSet<Id> {
    let is_wiped = |old: &&&LastReport| {
        let successors = sharing.iter().filter(|new| new.owner() == old.owner());
        successors
            .filter_map(|new| first_reports.get(new.source.machine.as_ref()?))
            .any(|first| *first > old.time)
    };
    sharing.iter().filter(is_wiped).filter_map(|old| old.source.machine.clone()).collect()
}

/// A machine's calls that had a finding of `high` or worse, or a verdict other than pass.
#[derive(Clone, Copy, Default)]
pub struct Findings {
    pub calls: u64,
    /// Those among them that the gate kept from running.
    pub stopped: u64,
}

named_enum! {
    /// A way in which a machine is out of line, the worst first.
    Concern {
        Wiped = "wiped",
        Silent = "silent",
        ClockAhead = "clock_ahead",
        Unwatched = "unwatched",
        GateOff = "gate_off",
        NoPolicy = "no_policy",
        BrokenPolicy = "broken_policy",
        OtherPolicy = "other_policy",
    }
}

pub struct Machine {
    pub last: LastReport,
    pub findings: Findings,
    pub concerns: Vec<Concern>,
}

impl Machine {
    pub fn enforces_policy(&self) -> bool {
        self.concerns
            .iter()
            .all(|concern| matches!(concern, Concern::Wiped | Concern::Silent | Concern::ClockAhead))
    }
}

pub struct Fleet {
    /// Those with a concern come first.
    pub machines: Vec<Machine>,
    /// The hash of the current policy; `None` if no machine has one.
    pub policy: Option<Id>,
    /// Whether that is the policy of the machine that asks, and not the one that most machines report.
    pub is_own_policy: bool,
    /// A machine with no entry since then is silent.
    pub silent_since: DateTime<Utc>,
}

impl Fleet {
    pub fn new(
        reports: Vec<LastReport>,
        findings: &HashMap<Id, Findings>,
        wiped: &HashSet<Id>,
        own_policy: Option<Id>,
        silent_since: DateTime<Utc>,
    ) -> Self {
        let is_own_policy = own_policy.is_some();
        let policy = own_policy.or_else(|| most_reported(&reports));
        let judge = |last: LastReport| {
            let Source { machine, enforce, policy_broken, .. } = &last.source;
            let (is_watched, has_policy) = (last.source.policy.is_some(), has_policy(&last.source));
            let concerns = [
                (Concern::Wiped, machine.as_ref().is_some_and(|id| wiped.contains(id))),
                (Concern::Silent, last.time < silent_since),
                (Concern::ClockAhead, last.time > Utc::now() + TimeDelta::hours(1)),
                (Concern::Unwatched, !is_watched),
                (Concern::GateOff, is_watched && !enforce),
                (Concern::NoPolicy, is_watched && policy.is_some() && !has_policy),
                (Concern::BrokenPolicy, *policy_broken),
                (Concern::OtherPolicy, has_policy && !policy_broken && last.source.policy != policy),
            ];
            Machine {
                findings: machine.as_ref().and_then(|id| findings.get(id)).copied().unwrap_or_default(),
                concerns: concerns
                    .into_iter()
                    .filter_map(|(concern, holds)| holds.then_some(concern))
                    .collect(),
                last,
            }
        };
        let mut machines: Vec<_> = reports.into_iter().map(judge).collect();
        machines.sort_by_key(|Machine { last, findings, concerns }| {
            (concerns.is_empty(), concerns.first().copied(), Reverse(findings.calls), last.time)
        });
        Self { machines, policy, is_own_policy, silent_since }
    }
}

fn has_policy(source: &Source) -> bool {
    source.policy.as_ref().is_some_and(|hash| hash.as_str() != NO_POLICY)
}

/// The valid policy that most machines have, or of several the one that was reported last.
fn most_reported(reports: &[LastReport]) -> Option<Id> {
    let mut tally: HashMap<_, (u64, DateTime<Utc>)> = HashMap::new();
    for report in reports.iter().filter(|report| has_policy(&report.source) && !report.source.policy_broken) {
        let (count, latest) = tally.entry(&report.source.policy).or_default();
        (*count, *latest) = (*count + 1, report.time.max(*latest));
    }
    tally.into_iter().max_by_key(|(hash, votes)| (*votes, *hash))?.0.clone()
}
