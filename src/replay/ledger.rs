//! Calls as they were judged at the time, with their share of the tokens.
//!
//! The record that ends a call repeats its judgement, so a ledger can start anywhere in a log and gives the same
//! call each time.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::{Call, Overview, Replay, Sources};
use crate::audit::{AuditDir, Reader};
use crate::config::Prices;
use crate::model::{AgentId, EventKind, Record, SessionId, Spending};

/// The most calls to hold until their turn ends and their tokens are known. A log may have no turn-end events.
const MAX_WAITING: usize = 4096;
/// A killed session records no SessionEnd, so a session that is silent for this long also counts as over.
const MAX_IDLE: Duration = Duration::from_secs(24 * 60 * 60);

/// Whether the session's log has not been written to for [`MAX_IDLE`].
pub fn is_long_idle(folder: &AuditDir, id: &SessionId) -> bool {
    folder.modified(id).and_then(|time| time.elapsed().ok()).is_some_and(|idle| idle > MAX_IDLE)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// Cached input included.
    pub input: u64,
    pub output: u64,
    /// `None` when no model's price is known.
    pub cost_usd: Option<f64>,
}

impl Spend {
    pub fn add(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.output = self.output.saturating_add(other.output);
        self.cost_usd = self.cost_usd.into_iter().chain(other.cost_usd).reduce(|sum, cost| sum + cost);
    }
}

pub struct Ledger<'a> {
    replay: Replay<'a>,
    prices: &'a Prices,
    /// In the order in which they ended, each with whether its turn is over.
    waiting: VecDeque<(Call, bool)>,
    /// The token shares of calls that are still open when their turn ends, as one that starts a subagent may be.
    open_call_shares: HashMap<String, Spend>,
    latest_time: Option<DateTime<Utc>>,
    closed_seq: u64,
}

impl<'a> Ledger<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Self {
            replay: Replay::as_recorded(sources),
            prices: &sources.rules.prices,
            waiting: VecDeque::new(),
            open_call_shares: HashMap::new(),
            latest_time: None,
            closed_seq: 0,
        }
    }

    /// Reads a whole session. A call with no outcome is closed as never ended once the session is over, or when the
    /// replay stops tracking it. Until then it may be running, and is given with no `end`.
    pub fn session(sources: Sources<'a>, id: &SessionId, ended: impl FnMut(Call)) -> io::Result<Overview> {
        Self::session_with_records(sources, id, |_| {}, ended)
    }

    /// The same, which also shows each record to `seen`.
    pub fn session_with_records(
        sources: Sources<'a>,
        id: &SessionId,
        mut seen: impl FnMut(&Record),
        mut ended: impl FnMut(Call),
    ) -> io::Result<Overview> {
        let mut reader = Reader::open(sources.folder, id)?;
        let mut ledger = Self::new(sources);
        let mut close_through = |seq: u64, call: Call| {
            ended(if call.end.is_none() && call.seq <= seq { call.into_never_ended() } else { call });
        };
        reader.show_each(&mut |record| {
            seen(record);
            ledger.take(record, &mut |call| close_through(u64::MAX, call));
        });
        let closed_seq = if is_long_idle(sources.folder, id) { u64::MAX } else { ledger.closed_seq };
        Ok(Overview { damage: reader.damage(), ..ledger.finish(&mut |call| close_through(closed_seq, call)) })
    }

    /// The seq of the latest record after which the session was over: a SessionEnd, or the last before a silence of
    /// [`MAX_IDLE`]. The session may have been resumed since.
    pub fn closed_seq(&self) -> u64 {
        self.closed_seq
    }

    fn track_closing(&mut self, record: &Record) {
        let time = record.time();
        let silence = time.zip(self.latest_time).and_then(|(time, latest)| (time - latest).to_std().ok());
        if record.kind() == Some(EventKind::SessionEnd) {
            self.closed_seq = record.seq;
        } else if silence.is_some_and(|silence| silence > MAX_IDLE) {
            self.closed_seq = record.seq.saturating_sub(1);
        }
        self.latest_time = self.latest_time.max(time);
    }

    /// Takes in the next record. Calls come out in the order in which they ended, once their turn is over.
    pub fn take(&mut self, record: &Record, ended: &mut dyn FnMut(Call)) {
        self.track_closing(record);
        let kind = record.kind();
        if matches!(kind, Some(EventKind::TurnEnd | EventKind::SubagentStop | EventKind::SessionEnd)) {
            let mut shares: HashMap<&str, Spend> =
                record.spending.iter().flat_map(|spending| shares(spending, self.prices)).collect();
            let counted =
                |agent_id: &AgentId| record.spending.iter().any(|spending| spending.agent_id == *agent_id);
            for (call, over) in self.waiting.iter_mut().filter(|(_, over)| !over) {
                call.spend = call.tool_use_id.as_deref().and_then(|id| shares.remove(id)).or(call.spend);
                *over = kind != Some(EventKind::SubagentStop)
                    || call.agent_id == record.agent_id
                    || counted(&call.agent_id);
            }
            // An open call keeps its share in case it never ends.
            for call in self.replay.open_calls() {
                call.spend =
                    call.tool_use_id.as_deref().and_then(|id| shares.get(id).copied()).or(call.spend);
            }
            self.open_call_shares = shares.into_iter().map(|(id, share)| (id.to_owned(), share)).collect();
        }
        self.waiting.extend(Call::reported(record).map(|call| (call, false)));
        self.replay.take(record, &mut |mut call| {
            if call.end.is_some() {
                call.spend = call.tool_use_id.as_ref().and_then(|id| self.open_call_shares.remove(id));
            }
            self.waiting.push_back((call, false));
        });
        while self.waiting.front().is_some_and(|(_, over)| *over) || self.waiting.len() > MAX_WAITING {
            self.waiting.pop_front().into_iter().for_each(|(call, _)| ended(call));
        }
    }

    /// Gives the calls whose turn is not over, and then those that never ended.
    pub fn finish(self, ended: &mut dyn FnMut(Call)) -> Overview {
        self.waiting.into_iter().for_each(|(call, _)| ended(call));
        self.replay.finish(ended)
    }
}

/// Each request's tokens, shared among its calls. Those of a request with none go to the nearest call.
fn shares<'s>(spending: &'s Spending, prices: &Prices) -> Vec<(&'s str, Spend)> {
    let mut shares: Vec<(&str, Spend)> = Vec::new();
    let mut unclaimed = Spend::default();
    for request in &spending.requests {
        let cost_usd = prices.cost(request);
        unclaimed.add(Spend { input: request.tokens.all_input(), output: request.tokens.output, cost_usd });
        let count = request.calls.len() as u64;
        if count == 0 {
            continue;
        }
        let whole = std::mem::take(&mut unclaimed);
        for (index, call) in (0..).zip(&request.calls) {
            let part = |tokens: u64| tokens / count + u64::from(index < tokens % count);
            let cost_usd = whole.cost_usd.map(|cost| cost / count as f64);
            shares.push((call, Spend { input: part(whole.input), output: part(whole.output), cost_usd }));
        }
    }
    if let Some((_, last)) = shares.last_mut() {
        last.add(unclaimed);
    }
    shares
}
