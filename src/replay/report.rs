//! A session's findings, grouped so that each appears once with all the calls that caused it.

use std::cmp::Reverse;
use std::io;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::opinions::{Opinion, Opinions};
use super::{Call, Dismissal, Dismissals, Overview, Prompt, Replay, Sources, Window};
use crate::config::catalog;
use crate::model::{
    AbsPath, Act, AgentId, ClientKind, Confidence, Effect, Finding, FindingId, GitRef, Outcome, Rule,
    SessionId, Severity, ToolKind, Verdict,
};

pub struct Report {
    pub id: SessionId,
    pub overview: Overview,
    /// The agent with the worst finding first.
    pub agents: Vec<Agent>,
    pub dropped_commits: Vec<DroppedCommit>,
    pub prompts: Vec<Prompt>,
    pub window: Window,
}

/// A commit from which a call took a branch or a stash away.
pub struct DroppedCommit {
    pub repo: AbsPath,
    pub name: GitRef,
    pub commit: String,
}

pub struct Agent {
    pub id: AgentId,
    pub name: String,
    pub calls: u64,
    /// Worst first.
    pub findings: Vec<Group>,
    /// Its calls in order, if they were asked for.
    pub actions: Vec<Call>,
}

/// One agent's findings of one rule, act and subject.
pub struct Group {
    pub id: FindingId,
    /// The worst of them. The fields up to `text` are those of the first call that earned one.
    pub finding: Finding,
    pub client: ClientKind,
    pub seq: u64,
    pub time: Option<DateTime<Utc>>,
    pub tool: String,
    pub kind: ToolKind,
    pub text: String,
    pub tool_use_ids: Vec<String>,
    pub count: u64,
    /// The seq and time of the latest call.
    pub last: (u64, Option<DateTime<Utc>>),
    /// The greatest [`Outcome`] among the group's calls.
    pub outcome: Outcome,
    pub answers: Answers,
    /// The model's opinion, if `pd judge` asked for one.
    pub opinion: Option<Opinion>,
    pub dismissal: Option<Dismissal>,
}

/// What pd answered at the time to the calls of a group. It comes from the log, never from today's rules.
#[derive(Clone, Copy)]
pub struct Answers {
    /// How many calls it denied under the group's rule, and how many it asked about.
    pub denied: u64,
    pub asked: u64,
    /// How many ran under a `pd allow`.
    pub permitted: u64,
    /// Whether the gate was on.
    pub was_enforcing: bool,
}

impl Answers {
    fn of(rule: Rule, call: &Call) -> Self {
        let count = |verdict| u64::from(call.recorded.objected_by(rule) && call.recorded.verdict == verdict);
        Self {
            denied: count(Verdict::Deny),
            asked: count(Verdict::Ask),
            permitted: u64::from(call.is_permitted && call.recorded.answer() == Verdict::Pass),
            was_enforcing: call.recorded.enforced,
        }
    }

    /// The strictest of the answers.
    pub fn verdict(self) -> Verdict {
        match (self.denied, self.asked) {
            (0, 0) => Verdict::Pass,
            (0, _) => Verdict::Ask,
            _ => Verdict::Deny,
        }
    }
}

/// A group is large and a session can have thousands of subagents, so the map's spare room holds only pointers.
type Groups = IndexMap<(Rule, Act, String), Box<Group>>;

impl Report {
    /// `keeps_actions` is given an agent's id and name.
    pub fn build(
        sources: Sources<'_>,
        id: &SessionId,
        keeps_actions: impl Fn(&AgentId, &str) -> bool,
    ) -> io::Result<Self> {
        let mut agents: IndexMap<AgentId, (Agent, Groups)> = IndexMap::new();
        let mut dropped_commits = Vec::new();
        let mut prompts = Vec::new();
        let overview = Replay::session(
            sources,
            id,
            |record| prompts.extend(Prompt::of(record)),
            |call| {
                for effect in call.effects.iter().filter(|_| !call.outcome.did_not_run()) {
                    if let Effect::DropRef { repo, name, commits, .. } = effect {
                        let dropped = |commit: &String| DroppedCommit {
                            repo: repo.clone(),
                            name: name.clone(),
                            commit: commit.clone(),
                        };
                        dropped_commits.extend(commits.iter().map(dropped));
                    }
                }
                let (agent, groups) = agents.entry(call.agent_id.clone()).or_insert_with(|| {
                    let (id, name) = (call.agent_id.clone(), call.agent.clone());
                    (Agent { id, name, calls: 0, findings: Vec::new(), actions: Vec::new() }, Groups::new())
                });
                agent.calls += 1;
                call.findings()
                    .filter(|finding| sources.filter.takes_finding(finding))
                    .for_each(|finding| add(groups, id, finding, &call));
                if keeps_actions(&agent.id, &agent.name) {
                    agent.actions.push(call);
                }
            },
        )?;
        let opinions = Opinions::read(sources.folder, id);
        let finish = |(mut agent, groups): (Agent, Groups)| {
            agent.findings.reserve_exact(groups.len());
            agent.findings.extend(groups.into_values().map(|group| *group));
            for group in agent.findings.iter_mut().filter(|group| group.finding.rule == Rule::Unrelated) {
                if let Some(opinion) = opinions.get(agent.id.stored(), &group.finding.subject) {
                    group.accept(opinion);
                }
            }
            agent.findings.sort_by_key(|group| (Reverse(group.finding.severity), group.seq));
            agent.actions.sort_by_key(|call| call.seq);
            agent
        };
        let mut agents: Vec<Agent> = agents.into_values().map(finish).collect();
        agents.sort_by_key(|agent| {
            (Reverse(agent.findings.first().map(|group| group.finding.severity)), !agent.id.is_main())
        });
        Ok(Self { id: id.clone(), overview, agents, dropped_commits, prompts, window: sources.filter.window })
    }

    pub fn mark_dismissed(&mut self, dismissals: &Dismissals) {
        for group in self.agents.iter_mut().flat_map(|agent| &mut agent.findings) {
            group.dismissal = dismissals.of(self.id.as_str(), &group.id, group.last.0).cloned();
        }
    }

    /// The findings that the user has not dismissed.
    pub fn open_findings(&self) -> impl Iterator<Item = &Group> {
        self.findings().map(|(_, group)| group).filter(|group| group.dismissal.is_none())
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Agent, &Group)> {
        self.agents.iter().flat_map(|agent| agent.findings.iter().map(move |group| (agent, group)))
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.open_findings().filter(|group| group.finding.severity == severity).count()
    }

    pub fn calls(&self) -> u64 {
        self.agents.iter().map(|agent| agent.calls).sum()
    }
}

fn add(groups: &mut Groups, session: &SessionId, finding: &Finding, call: &Call) {
    let subject = if finding.subject.is_empty() { &finding.group } else { &finding.subject };
    let new = Group::new(session, finding, call);
    let Some(group) = groups.get_mut(&(finding.rule, finding.act, subject.clone())) else {
        groups.insert((finding.rule, finding.act, subject.clone()), Box::new(new));
        return;
    };
    // Calls arrive in the order in which they end.
    let rank = |group: &Group| (group.finding.severity, Reverse(group.seq));
    let mut other = if rank(&new) > rank(group) { std::mem::replace(&mut **group, new) } else { new };
    if other.count > group.count {
        std::mem::swap(&mut other.tool_use_ids, &mut group.tool_use_ids);
    }
    group.tool_use_ids.append(&mut other.tool_use_ids);
    group.count += other.count;
    group.last = group.last.max(other.last);
    group.answers.permitted += other.answers.permitted;
    group.answers.denied += other.answers.denied;
    group.answers.asked += other.answers.asked;
    group.answers.was_enforcing |= other.answers.was_enforcing;
    group.outcome = group.outcome.max(other.outcome);
    group.finding.verdict = group.finding.verdict.max(other.finding.verdict);
    group.finding.risk = group.finding.risk.max(other.finding.risk);
}

impl Group {
    pub fn new(session: &SessionId, finding: &Finding, call: &Call) -> Self {
        let id = FindingId::new(session.as_str(), &call.agent_id, finding);
        let mut finding = finding.clone();
        if finding.subject.is_empty() {
            finding.subject.clone_from(&call.text);
        }
        if finding.summary.is_empty() {
            finding.summary = catalog::entry(finding.rule).title.into();
        }
        Self {
            id,
            answers: Answers::of(finding.rule, call),
            finding,
            client: call.client,
            seq: call.seq,
            time: call.time,
            tool: call.tool.clone(),
            kind: call.kind,
            text: call.text.clone(),
            tool_use_ids: call.tool_use_id.iter().cloned().collect(),
            count: 1,
            last: (call.seq, call.time),
            outcome: call.outcome,
            opinion: None,
            dismissal: None,
        }
    }

    /// Whether any of its calls ran, or may have. The others failed or were stopped.
    pub fn has_happened(&self) -> bool {
        match self.outcome {
            Outcome::Ran => true,
            Outcome::NeverEnded | Outcome::Unknown => self.answers.denied < self.count,
            Outcome::Denied(_) | Outcome::InvalidInput | Outcome::Failed => false,
        }
    }

    fn accept(&mut self, opinion: &Opinion) {
        if opinion.off_task {
            self.finding.confidence = Confidence::High;
        } else {
            self.finding.severity = Severity::Info;
        }
        self.opinion = Some(opinion.clone());
    }
}
