//! The standing of each machine that has reported to a store.

use std::cmp::Reverse;
use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::Id;
use super::entry::{NO_POLICY, Source};
use crate::model::named_enum;

/// A machine's latest entry.
pub struct LastReport {
    pub time: DateTime<Utc>,
    pub source: Source,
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
        self.concerns.iter().all(|concern| matches!(concern, Concern::Wiped | Concern::Silent))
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
        own_policy: Option<Id>,
        silent_since: DateTime<Utc>,
    ) -> Self {
        let is_own_policy = own_policy.is_some();
        let policy = own_policy.or_else(|| most_reported(&reports));
        let owner = |report: &LastReport| report.source.user.clone().zip(report.source.host.clone());
        let mut latest = HashMap::new();
        for (owner, time) in reports.iter().filter_map(|report| Some((owner(report)?, report.time))) {
            latest.entry(owner).and_modify(|latest| *latest = time.max(*latest)).or_insert(time);
        }
        let judge = |last: LastReport| {
            let Source { machine, enforce, policy_broken, .. } = &last.source;
            let has_policy = has_policy(&last.source);
            let concerns = [
                (Concern::Wiped, owner(&last).is_some_and(|owner| latest[&owner] > last.time)),
                (Concern::Silent, last.time < silent_since),
                (Concern::GateOff, !enforce),
                (Concern::NoPolicy, policy.is_some() && !has_policy),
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
