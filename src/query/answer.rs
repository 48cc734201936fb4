//! Answers a question by a fold over entries, so that every store gives the same answer.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry::Entry;
use super::questions::{Labels, SourcePart};
use super::{By, FEW_CALLS, Id, Query, Question, Table};
use crate::model::{Status, timestamp};
use crate::replay::Spend;

/// Details of a call that are in the local log and not in its entry.
pub struct Local {
    /// What it did to the file or host that was asked about.
    pub did: Option<&'static str>,
    pub call: String,
    /// Whether the agent was given the verdict.
    pub enforced: bool,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    calls: u64,
    successes: u64,
    tokens_input: u64,
    tokens_output: u64,
    microdollars: Option<u64>,
}

impl Totals {
    pub fn of(entry: &Entry) -> Self {
        Self {
            calls: 1,
            successes: u64::from(entry.outcome.status == Status::Success),
            tokens_input: entry.resources.tokens_input.unwrap_or(0),
            tokens_output: entry.resources.tokens_output.unwrap_or(0),
            microdollars: entry.resources.cost_usd.map(|cost| (cost * 1e6).round() as u64),
        }
    }

    pub fn of_request(calls: u64, spend: Spend) -> Self {
        let microdollars = spend.cost_usd.map(|cost| (cost * 1e6).round() as u64);
        Self { calls, successes: 0, tokens_input: spend.input, tokens_output: spend.output, microdollars }
    }

    pub fn has_tokens(&self) -> bool {
        self.tokens_input > 0 || self.tokens_output > 0
    }

    /// Whether counts that were read from a file are consistent, and small enough to add without overflow.
    pub fn is_plausible(&self) -> bool {
        self.successes <= self.calls && self.calls <= u32::MAX.into()
    }

    pub fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.successes += other.successes;
        self.tokens_input = self.tokens_input.saturating_add(other.tokens_input);
        self.tokens_output = self.tokens_output.saturating_add(other.tokens_output);
        self.microdollars =
            self.microdollars.into_iter().chain(other.microdollars).reduce(u64::saturating_add);
    }
}

/// The answer so far.
pub struct Answer<'a> {
    query: &'a Query,
    /// Whether tokens are counted from the requests that are given to [`Self::count`], and not from the calls' shares.
    pub(super) has_requests: bool,
    /// For `--by model`: how many calls there are, and how many of them a request names. The rest have no known model.
    all_calls: u64,
    calls_in_requests: u64,
    calls: Vec<(Entry, Option<Local>)>,
    /// By the keys of `--by`; without it by day and agent, or by agent and action.
    totals: BTreeMap<Vec<String>, Totals>,
}

impl<'a> Answer<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self {
            query,
            has_requests: false,
            all_calls: 0,
            calls_in_requests: 0,
            calls: Vec::new(),
            totals: BTreeMap::new(),
        }
    }

    pub fn take(&mut self, entry: Entry, project: Option<&str>, local: Option<Local>) {
        let labels = Labels {
            time: entry.timestamp,
            agent: &entry.agent.id,
            action: Some(&entry.action.name),
            session: entry.agent.session_id.as_str(),
            client: entry.client,
            project,
            model: None,
            source: entry.source.as_ref(),
        };
        let rules = &self.query.filter.rules;
        if !rules.is_empty() && !entry.security.rules.iter().any(|rule| rules.contains(rule)) {
            return;
        }
        let is_listed = match self.query.question {
            Question::Recent => true,
            Question::Failed => entry.outcome.status == Status::Failure,
            Question::Security => entry.security.sensitive_data_accessed,
            // No request holds the tokens that an agent reports of itself.
            Question::Cost | Question::Outcomes if entry.self_reported => {
                return self.add(&labels, Totals::of(&entry));
            }
            Question::Cost | Question::Outcomes => return self.count(&labels, Totals::of(&entry)),
        };
        if is_listed && self.query.by.is_some() {
            self.add(&labels, Totals::of(&entry));
        } else if is_listed && self.query.is_about(&labels) {
            self.calls.push((entry, local));
        }
    }

    /// Takes in calls or requests. Both tell of calls and of tokens, so only one side of each is counted.
    pub(super) fn count(&mut self, labels: &Labels<'_>, totals: Totals) {
        let is_by_model = self.query.by == Some(By::Model);
        match (labels.action, self.has_requests) {
            (Some(_), false) => self.add(labels, totals),
            (None, false) => {}
            _ if !self.query.is_about(labels) => {}
            (Some(_), true) if is_by_model => self.all_calls += totals.calls,
            (None, true) if is_by_model => {
                self.calls_in_requests += totals.calls;
                self.add(labels, totals)
            }
            (Some(_), true) => self.add(labels, Totals { calls: totals.calls, ..Totals::default() }),
            (None, true) => self.add(labels, Totals { calls: 0, ..totals }),
        }
    }

    fn add(&mut self, labels: &Labels<'_>, totals: Totals) {
        let group = match (self.query.question, self.query.by) {
            (_, Some(by)) => by.keys(labels),
            (Question::Cost, None) => vec![labels.time.date_naive().to_string(), labels.agent.to_string()],
            _ => vec![labels.agent.to_string(), labels.action.map(Id::to_string).unwrap_or_default()],
        };
        if self.query.is_about(labels) {
            self.totals.entry(group).or_default().add(totals);
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        self.calls.append(&mut other.calls);
        self.all_calls += other.all_calls;
        self.calls_in_requests += other.calls_in_requests;
        other
            .totals
            .into_iter()
            .for_each(|(group, totals)| self.totals.entry(group).or_default().add(totals));
    }

    pub fn table(self) -> Table {
        match self.query.question {
            Question::Cost => self.cost(),
            Question::Outcomes => self.outcomes(),
            _ if self.query.by.is_some() => self.counts(),
            Question::Recent => self.list(&["status", "duration_ms"], |entry| {
                vec![json!(entry.outcome.status), json!(entry.resources.duration_ms)]
            }),
            Question::Failed => self.list(&["error", "exit_code"], |Entry { outcome, .. }| {
                vec![json!(outcome.error.as_ref().map(|error| &error.code)), json!(outcome.result.exit_code)]
            }),
            Question::Security => self.list(
                &["status", "tags", "rules", "risk", "verdict"],
                |Entry { outcome, security, .. }| {
                    vec![
                        json!(outcome.status),
                        json!(security.tags),
                        json!(security.rules),
                        json!(security.risk),
                        json!(security.verdict),
                    ]
                },
            ),
        }
    }

    fn list(mut self, more: &[&'static str], cells: impl Fn(&Entry) -> Vec<Value>) -> Table {
        self.calls.sort_by(|(a, _), (b, _)| {
            (b.timestamp, &b.agent.session_id, b.witness.seq).cmp(&(
                a.timestamp,
                &a.agent.session_id,
                a.witness.seq,
            ))
        });
        let mut columns = [&["timestamp", "session_id", "agent_id", "action_name", "call_id"], more].concat();
        // A column for each identifier that some sink has added.
        let whose: [(&str, SourcePart); 2] =
            [("user", |source| &source.user), ("project", |source| &source.project)];
        let sources = || self.calls.iter().filter_map(|(entry, _)| entry.source.as_ref());
        let whose = Vec::from_iter(
            whose.into_iter().filter(|(_, part)| sources().any(|source| part(source).is_some())),
        );
        columns.extend(whose.iter().map(|(name, _)| *name));
        if let Some((_, Some(local))) = self.calls.first() {
            columns.extend(local.did.map(|_| "did").into_iter().chain(["enforced", "call"]));
        }
        let row = |(entry, local): (Entry, Option<Local>)| {
            let Entry { agent, action, .. } = &entry;
            let mut row = vec![
                json!(timestamp(entry.timestamp)),
                json!(agent.session_id),
                json!(agent.id),
                json!(action.name),
                json!(action.call_id()),
            ];
            row.extend(cells(&entry));
            row.extend(whose.iter().map(|(_, part)| json!(entry.source.as_ref().map(part))));
            row.extend(local.into_iter().flat_map(|Local { did, call, enforced }| {
                did.map(Value::from).into_iter().chain([enforced.into(), call.into()])
            }));
            row
        };
        Table { columns, rows: self.calls.into_iter().map(row).collect() }
    }

    /// The groups in the order of `rank`, each with its keys and then `cells`. `names` are the keys' columns without `--by`.
    fn groups<K: Ord>(
        self,
        names: &[&'static str],
        more: &[&'static str],
        rank: impl Fn(&[String], &Totals) -> K,
        cells: impl Fn(Totals) -> Vec<Value>,
    ) -> Table {
        let names = self.query.by.map_or(names.into(), By::columns);
        let mut groups: Vec<_> = self.totals.into_iter().collect();
        groups.sort_by_cached_key(|(keys, totals)| rank(keys, totals));
        let row = |(keys, totals): (Vec<String>, Totals)| {
            let keys = keys.into_iter().map(|key| json!(Some(key).filter(|key| !key.is_empty())));
            keys.chain(cells(totals)).collect()
        };
        Table { columns: [&names, more].concat(), rows: groups.into_iter().map(row).collect() }
    }

    /// How many calls a list would have in each group, the most first.
    fn counts(self) -> Table {
        self.groups(&[], &["calls"], |_, totals| Reverse(totals.calls), |totals| vec![json!(totals.calls)])
    }

    /// The latest day first, and otherwise the most expensive.
    fn cost(mut self) -> Table {
        if let calls @ 1.. = self.all_calls.saturating_sub(self.calls_in_requests) {
            self.totals.entry(vec![String::new()]).or_default().calls += calls;
        }
        let is_by_day = self.query.by.is_none_or(|by| by == By::Day);
        self.groups(
            &["day", "agent_id"],
            &["calls", "tokens_input", "tokens_output", "cost_usd"],
            |keys, totals| Reverse((is_by_day.then(|| keys[0].clone()), totals.microdollars)),
            |totals| {
                let cost = totals.microdollars.map(|cost| cost as f64 / 1e6);
                vec![
                    json!(totals.calls),
                    json!(totals.tokens_input),
                    json!(totals.tokens_output),
                    json!(cost),
                ]
            },
        )
    }

    fn outcomes(mut self) -> Table {
        let permille = |totals: &Totals| totals.successes * 1000 / totals.calls;
        self.totals.retain(|_, totals| totals.calls > FEW_CALLS);
        self.groups(
            &["agent_id", "action_name"],
            &["calls", "successes", "success_rate"],
            |_, totals| permille(totals),
            |totals| {
                vec![json!(totals.calls), json!(totals.successes), json!(permille(&totals) as f64 / 1000.0)]
            },
        )
    }
}
