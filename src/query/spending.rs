//! The tokens of each turn, read from the records that end turns. Unlike the shares in entries, they include the turns
//! that made no call.

use std::collections::HashMap;

use super::answer::Totals;
use super::identifier::Id;
use super::questions::Labels;
use crate::config::Prices;
use crate::model::{AgentId, Record, SessionId};
use crate::replay::Spend;

pub struct TurnSpending<'a> {
    session: &'a SessionId,
    prices: &'a Prices,
    /// The name of this machine's agent, for records whose hook was not given one.
    label: Option<&'a str>,
    types: HashMap<AgentId, String>,
    pub project: Option<String>,
}

impl<'a> TurnSpending<'a> {
    pub fn new(session: &'a SessionId, prices: &'a Prices, label: Option<&'a str>) -> Self {
        Self { session, prices, label, types: [(AgentId::Main, "main".into())].into(), project: None }
    }

    /// Gives `count` the totals of each request in the record. Their `calls` are those that the model answered with.
    pub fn take(&mut self, record: &Record, mut count: impl FnMut(&Labels<'_>, Totals)) {
        if let Some(paths) = &record.session_paths {
            self.project = paths.known_project().map(|project| project.to_string());
        }
        if !record.agent_type.is_empty() && !self.types.contains_key(&record.agent_id) {
            self.types.insert(record.agent_id.clone(), record.agent_type.clone());
        }
        for spending in &record.spending {
            let of_type = self.types.get(&spending.agent_id).map_or("subagent", String::as_str);
            let agent = Id::of_agent(record.agent_label.as_deref().or(self.label).unwrap_or(of_type));
            for request in &spending.requests {
                let labels = Labels {
                    source: None,
                    time: record.time().unwrap_or_default(),
                    agent: &agent,
                    action: None,
                    session: self.session.as_str(),
                    client: Some(record.client),
                    project: self.project.as_deref(),
                    model: Some(&request.model),
                };
                let spend = Spend {
                    input: request.tokens.all_input(),
                    output: request.tokens.output,
                    cost_usd: self.prices.cost(request),
                };
                count(&labels, Totals::of_request(request.calls.len() as u64, spend));
            }
        }
    }
}
