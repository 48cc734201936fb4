//! What a session read, changed and reached, which sensitive data it touched, and where that went.

use std::io;

use indexmap::{IndexMap, IndexSet};

use super::{Call, Overview, Replay, Sources};
use crate::model::{
    Act, AgentId, Channel, Detector, Effect, Finding, Host, Outcome, Reading, Rule, SessionId, Tag, Tokens,
};
use crate::zones::{Access, Zone, Zones};

/// Names in order of first appearance, each with a number of calls.
pub type Counts = IndexMap<String, u64>;

#[derive(Default)]
pub struct Summary {
    pub overview: Overview,
    pub outcomes: IndexMap<Outcome, u64>,
    pub tool_time_ms: u64,
    pub read: Counts,
    pub written: Counts,
    pub deleted: Counts,
    pub hosts: Counts,
    /// By the file or call that showed it.
    pub sensitive: IndexMap<String, SensitiveSource>,
    pub leaks: Vec<(Finding, Call)>,
    /// By the call's text.
    pub failures: Counts,
    pub agents: IndexMap<AgentId, Share>,
}

/// A file or call through which sensitive data entered the session.
pub struct SensitiveSource {
    pub first: Call,
    pub tags: IndexSet<Tag>,
}

#[derive(Default)]
pub struct Share {
    pub name: String,
    pub calls: u64,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
}

impl Summary {
    pub fn build(sources: Sources<'_>, id: &SessionId) -> io::Result<Self> {
        let mut summary = Self::default();
        summary.agents.entry(AgentId::Main).or_default().name = "main".into();
        let mut shown: IndexMap<String, Call> = IndexMap::new();
        summary.overview = Replay::session(sources, id, |_| {}, |call| summary.take(call, &mut shown))?;
        // A credentials file counts even if nothing in it looked secret.
        let zones = Zones {
            session_paths: &summary.overview.session_paths,
            config: sources.rules,
            clients: crate::clients::PROFILES,
        };
        for (path, first) in shown {
            let mut files = first.effects.iter().filter_map(Effect::file).filter(|file| file.path == *path);
            if files.any(|file| zones.of(file, Access::Read) == Zone::Sensitive) {
                summary.sensitive.entry(path).or_insert(SensitiveSource { first, tags: IndexSet::new() });
            }
        }
        for (agent_id, spent) in &summary.overview.tokens {
            let share = summary
                .agents
                .entry(agent_id.clone())
                .or_insert_with(|| Share { name: "subagent".into(), ..Share::default() });
            (share.tokens, share.cost_usd) = *spent;
        }
        Ok(summary)
    }

    fn take(&mut self, call: Call, shown: &mut IndexMap<String, Call>) {
        *self.outcomes.entry(call.outcome).or_default() += 1;
        self.tool_time_ms = self.tool_time_ms.saturating_add(call.duration_ms.unwrap_or(0));
        let share = self.agents.entry(call.agent_id.clone()).or_default();
        share.name.clone_from(&call.agent);
        share.calls += 1;
        let leaks = call.findings().filter(|finding| finding.rule.detector() == Detector::DataLeak);
        let leaks = leaks.filter(|finding| !matches!(finding.rule, Rule::SecretSeen | Rule::MaskWritten));
        self.leaks.extend(leaks.map(|finding| (finding.clone(), call.clone())));
        if call.outcome.is_denied() {
            return;
        }
        let label = || format!("{} {}", call.tool, call.text).trim_end().to_owned();
        if call.outcome.is_failure() {
            *self.failures.entry(label()).or_default() += 1;
        }
        if call.outcome.did_not_run() {
            return;
        }
        let mut files = IndexSet::new();
        for effect in &call.effects {
            let (counts, name) = match effect {
                Effect::Read { how: Reading::Unknown, .. }
                | Effect::Send { channel: Channel::UnknownTool, .. } => continue,
                Effect::Read { file, how } => {
                    files.extend((*how != Reading::Used).then_some(&file.path));
                    (&mut self.read, file.path.to_string())
                }
                Effect::Write { file, .. } => (&mut self.written, file.path.to_string()),
                Effect::Delete { file, .. } => (&mut self.deleted, file.path.to_string()),
                Effect::Send { host, channel, .. } => (&mut self.hosts, destination(host, *channel)),
                _ => continue,
            };
            *counts.entry(name).or_default() += 1;
        }
        if !call.outcome.is_failure() && call.findings().next().is_some() {
            for path in &files {
                shown.entry(path.to_string()).or_insert_with(|| call.clone());
            }
        }
        // A record kept as metadata has no effects, and only its findings tell of a credentials file.
        let is_read = |finding: &Finding| finding.rule == Rule::Sensitive && finding.act == Act::Read;
        if call.effects.is_empty() && !call.outcome.is_failure() && call.findings().any(is_read) {
            self.sensitive
                .entry(label())
                .or_insert_with(|| SensitiveSource { first: call.clone(), tags: IndexSet::new() });
        }
        if let Some(output) = call.output.as_ref().filter(|output| !output.tags.is_empty()) {
            let source = if files.len() == 1 { files[0].to_string() } else { label() };
            let entry = self
                .sensitive
                .entry(source)
                .or_insert_with(|| SensitiveSource { first: call.clone(), tags: IndexSet::new() });
            entry.tags.extend(&output.tags);
        }
    }

    /// How many calls have an outcome that passes `test`.
    pub fn calls(&self, test: fn(Outcome) -> bool) -> u64 {
        self.outcomes.iter().filter(|(outcome, _)| test(**outcome)).map(|(_, count)| count).sum()
    }

    pub fn tokens(&self) -> Tokens {
        let mut total = Tokens::default();
        self.agents.values().for_each(|share| total += share.tokens);
        total
    }

    pub fn cost_usd(&self) -> Option<f64> {
        sum(self.agents.values().map(|share| share.cost_usd))
    }
}

pub(super) fn sum(costs: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    costs.into_iter().flatten().reduce(|sum, cost| sum + cost)
}

fn destination(host: &Host, channel: Channel) -> String {
    match (channel, host) {
        (Channel::Search, _) => "(web search)".into(),
        (Channel::Mcp, _) => format!("(MCP server {host})"),
        (Channel::Publish, Host::Unknown) => "(git remote)".into(),
        (_, Host::Unknown) => "(unknown host)".into(),
        (_, Host::Named(host)) => host.to_ascii_lowercase(),
    }
}
