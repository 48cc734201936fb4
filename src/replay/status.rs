//! What needs the user's attention across sessions, and what each project has cost.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::Hash;

use indexmap::IndexMap;

use super::summary::sum;
use super::{FindingRow, Secret, Secrets, SessionRow, Window};
use crate::model::{Rule, Severity};

pub struct Standing<'a> {
    pub sessions: &'a [SessionRow],
    /// The open findings of `high` and above whose calls ran, the worst and latest first.
    pub happened: Vec<(&'a SessionRow, &'a FindingRow)>,
    /// Those whose calls failed or were stopped.
    pub averted: Vec<(&'a SessionRow, &'a FindingRow)>,
    pub keys: Vec<Key<'a>>,
    /// The dearest first.
    pub projects: Vec<ProjectTotals<'a>>,
}

/// A secret to rotate, and the findings that report it. It is left out once those are dismissed.
pub struct Key<'a> {
    pub secret: Secret,
    pub findings: Vec<&'a FindingRow>,
}

#[derive(Default)]
pub struct ProjectTotals<'a> {
    pub project: Option<&'a str>,
    pub sessions: u64,
    pub calls: u64,
    pub cost_usd: Option<f64>,
}

/// Findings that are shown as one. The first is the worst and latest.
pub struct Concern<'a>(pub Vec<(&'a SessionRow, &'a FindingRow)>);

impl Concern<'_> {
    pub fn sessions(&self) -> usize {
        self.0.iter().map(|(session, _)| &session.id).collect::<HashSet<_>>().len()
    }

    pub fn calls(&self) -> u64 {
        self.0.iter().map(|(_, finding)| finding.count).sum()
    }
}

impl<'a> Standing<'a> {
    /// Findings below `least` need no attention.
    pub fn of(sessions: &'a [SessionRow], window: Window, least: Severity) -> Self {
        let all = || {
            sessions.iter().flat_map(|session| session.findings.iter().map(move |finding| (session, finding)))
        };
        let seen: Vec<_> =
            all().map(|(_, finding)| finding).filter(|finding| finding.rule == Rule::SecretSeen).collect();
        let mut secrets = Secrets::join(sessions.iter().filter_map(|session| session.secrets.clone()));
        secrets.retain(|secret| {
            secret.needs_rotation()
                && !secret.seen.is_example
                && window.overlaps(secret.first_seen, secret.last_seen)
        });
        secrets.sort_by_key(|secret| Reverse((!secret.sent_to.is_empty(), secret.last_seen)));
        let key = |secret: Secret| {
            let digits = format!("({})", secret.seen.fingerprint.digits());
            let (dismissed, findings): (Vec<&FindingRow>, _) = seen
                .iter()
                .filter(|finding| finding.summary.contains(&digits))
                .partition(|finding| finding.is_dismissed);
            (dismissed.is_empty() || !findings.is_empty()).then_some(Key { secret, findings })
        };
        let keys: Vec<_> = secrets.into_iter().filter_map(key).collect();

        let of_keys: HashSet<_> =
            keys.iter().flat_map(|key| &key.findings).map(|finding| &finding.id).collect();
        let mut open: Vec<_> = all()
            .filter(|(_, finding)| {
                !finding.is_dismissed && finding.severity >= least && !of_keys.contains(&finding.id)
            })
            .collect();
        open.sort_by_key(|(_, finding)| Reverse((finding.severity, finding.time)));
        let (happened, averted) = open.into_iter().partition(|(_, finding)| finding.has_happened);

        let mut projects: IndexMap<_, ProjectTotals> = IndexMap::new();
        for session in sessions {
            let totals = projects.entry(&session.project).or_default();
            totals.project = session.project.as_deref();
            totals.sessions += 1;
            totals.calls += session.calls;
            totals.cost_usd = sum([totals.cost_usd, session.cost_usd]);
        }
        let mut projects: Vec<_> = projects.into_values().collect();
        projects.sort_by(|a, b| {
            b.cost_usd.unwrap_or(0.0).total_cmp(&a.cost_usd.unwrap_or(0.0)).then(b.calls.cmp(&a.calls))
        });
        Self { sessions, happened, averted, keys, projects }
    }

    pub fn cost_usd(&self) -> Option<f64> {
        sum(self.sessions.iter().map(|session| session.cost_usd))
    }

    /// Groups findings that say the same or, if that gives more than `room` groups, those of one rule.
    pub fn concerns(findings: &[(&'a SessionRow, &'a FindingRow)], room: usize) -> Vec<Concern<'a>> {
        let alike = grouped(findings, |finding| (finding.rule, &finding.summary));
        if alike.len() <= room { alike } else { grouped(findings, |finding| finding.rule) }
    }
}

fn grouped<'a, K: Hash + Eq>(
    findings: &[(&'a SessionRow, &'a FindingRow)],
    key: impl Fn(&'a FindingRow) -> K,
) -> Vec<Concern<'a>> {
    let mut groups: IndexMap<K, Vec<_>> = IndexMap::new();
    findings.iter().for_each(|pair| groups.entry(key(pair.1)).or_default().push(*pair));
    groups.into_values().map(Concern).collect()
}
