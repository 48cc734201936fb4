//! A session's summary, for a terminal or as JSON.

use std::io::{self, Write};
use std::time::Duration;

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::{json, safe, style};
use crate::config::catalog;
use crate::model::{Finding, Outcome, SessionId, Tokens};
use crate::replay::{Counts, Summary};

/// How many lines of each list are shown without `-v`.
const SHOWN: usize = 8;

pub struct Page<'a> {
    pub id: &'a SessionId,
    pub summary: &'a Summary,
    pub width: usize,
    pub verbose: bool,
}

impl Page<'_> {
    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let summary = self.summary;
        let overview = &summary.overview;
        writeln!(out, "{}", safe::fit(&style::title(self.id, &overview.session_paths), self.width).bold())?;
        let mut facts = vec![
            style::span(overview.started, overview.ended),
            style::count(summary.outcomes.values().sum::<u64>(), "call"),
        ];
        let bad =
            [(summary.calls(Outcome::is_failure), "failed"), (summary.calls(Outcome::is_denied), "refused")];
        facts.extend(
            bad.iter().filter(|(count, _)| *count > 0).map(|(count, outcome)| format!("{count} {outcome}")),
        );
        let seconds = summary.tool_time_ms / 1000;
        facts.extend(
            (seconds > 0)
                .then(|| format!("{} in tools", humantime::format_duration(Duration::from_secs(seconds)))),
        );
        facts.push(overview.client.to_string());
        safe::wrap(&facts.join(" · "), self.width)
            .iter()
            .try_for_each(|line| writeln!(out, "{}", line.dimmed()))?;

        style::write_damage(out, overview, self.width)?;
        self.sensitive(out)?;
        let lists = [
            ("Read", &summary.read),
            ("Written", &summary.written),
            ("Deleted", &summary.deleted),
            ("Reached", &summary.hosts),
            ("Failed", &summary.failures),
        ];
        lists.into_iter().try_for_each(|(title, counts)| self.list(out, title, counts))?;
        self.spending(out)
    }

    fn sensitive(&self, out: &mut impl Write) -> io::Result<()> {
        let summary = self.summary;
        if summary.sensitive.is_empty() && summary.leaks.is_empty() {
            return writeln!(out, "\n{}", "No sensitive data was read.".green());
        }
        writeln!(out, "\n{} {}", "Sensitive data".bold(), summary.sensitive.len().dimmed())?;
        for (source, sighting) in summary.sensitive.iter().take(self.limit()) {
            let tags: Vec<_> = sighting.tags.iter().map(|tag| tag.noun()).collect();
            let what = if tags.is_empty() { "a credentials file".into() } else { tags.join(", ") };
            let line = format!(
                "{}: {what}, read by {}",
                safe::fit(&summary.overview.session_paths.short(source), self.width / 2),
                sighting.first.agent
            );
            writeln!(
                out,
                "  {}  {}",
                style::clock(sighting.first.time).dimmed(),
                safe::fit(&line, self.width - 12).yellow()
            )?;
        }
        self.more(out, summary.sensitive.len())?;
        if summary.leaks.is_empty() {
            return writeln!(out, "  {}", "pd saw none of it leave.".green());
        }
        writeln!(out, "\n{} {}", "Where it went".bold(), summary.leaks.len().dimmed())?;
        for (finding, call) in summary.leaks.iter().take(self.limit()) {
            let text = format!("{} {} ({})", call.agent, describe(finding), call.outcome);
            for (index, line) in
                safe::wrap(&safe::fit(&text, self.width * 3), self.width - 12).iter().enumerate()
            {
                let time = if index == 0 { style::clock(call.time) } else { " ".repeat(8) };
                let colour = if call.outcome.is_denied() {
                    style::outcome(call.outcome)
                } else {
                    style::severity(finding.severity)
                };
                writeln!(out, "  {}  {}", time.dimmed(), line.style(colour))?;
            }
        }
        self.more(out, summary.leaks.len())
    }

    fn list(&self, out: &mut impl Write, title: &str, counts: &Counts) -> io::Result<()> {
        if counts.is_empty() {
            return Ok(());
        }
        writeln!(out, "\n{} {}", title.bold(), counts.len().dimmed())?;
        let mut sorted: Vec<_> = counts.iter().collect();
        sorted.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        for (name, count) in sorted.into_iter().take(self.limit()) {
            let name = safe::fit(&self.summary.overview.session_paths.short(name), self.width - 12);
            writeln!(out, "  {}  {name}", format!("{count:>7}×").dimmed())?;
        }
        self.more(out, counts.len())
    }

    fn spending(&self, out: &mut impl Write) -> io::Result<()> {
        let summary = self.summary;
        let room = self.width.min(80) - 38;
        writeln!(
            out,
            "\n{}{}",
            safe::pad("Agents", room + 2).bold(),
            format!("{:>6}{:>11}{:>9}{:>10}", "calls", "tokens in", "out", "cost").dimmed()
        )?;
        let mut row = |name: &str, calls: u64, tokens: Tokens, cost: Option<f64>| {
            let [input, output] = [tokens.all_input(), tokens.output]
                .map(|count| if count == 0 { "-".into() } else { count.to_string() });
            let cost = style::dollars(cost);
            writeln!(out, "  {}{calls:>6}{input:>11}{output:>9}{cost:>10}", safe::pad(name, room))
        };
        for (id, share) in &summary.agents {
            row(&style::agent_label(id, &share.name), share.calls, share.tokens, share.cost_usd)?;
        }
        if summary.agents.len() > 1 {
            row("in all", summary.outcomes.values().sum(), summary.tokens(), summary.cost_usd())?;
        }
        Ok(())
    }

    fn limit(&self) -> usize {
        if self.verbose { usize::MAX } else { SHOWN }
    }

    fn more(&self, out: &mut impl Write, count: usize) -> io::Result<()> {
        match count.saturating_sub(self.limit()) {
            0 => Ok(()),
            more => writeln!(out, "{:12}{}", "", format!("and {more} more; -v shows them").dimmed()),
        }
    }

    pub fn json(&self) -> Value {
        let summary = self.summary;
        let overview = &summary.overview;
        let named = |key: &str, counts: &Counts| -> Vec<Value> {
            counts.iter().map(|(name, calls)| json!({key: name, "calls": calls})).collect()
        };
        let tokens = |tokens: Tokens| json!({"input": tokens.input, "output": tokens.output, "cache_read": tokens.cache_read, "cache_write": tokens.cache_write});
        let sensitive = summary.sensitive.iter().map(|(source, sighting)| {
            let call = &sighting.first;
            json!({"source": source, "tags": Vec::from_iter(&sighting.tags), "agent_id": call.agent_id, "agent_type": call.agent, "seq": call.seq, "ts": call.time.map(json::timestamp)})
        });
        let leaks = summary.leaks.iter().map(|(finding, call)| {
            let source = finding.origin.as_ref().and_then(|origin| origin.file.as_ref()).or(finding.path.as_ref());
            json!({"rule": finding.rule, "source": source, "destination": finding.subject, "summary": describe(finding), "outcome": call.outcome,
                "agent_id": call.agent_id, "agent_type": call.agent, "seq": call.seq, "ts": call.time.map(json::timestamp)})
        });
        let agents = summary.agents.iter().map(|(id, share)| {
            json!({"agent_id": id, "agent_type": share.name, "calls": share.calls, "tokens": tokens(share.tokens), "cost_usd": share.cost_usd})
        });
        json!({
            "session_id": self.id.as_str(),
            "client": overview.client,
            "project": overview.session_paths.known_project(),
            "started": overview.started.map(json::timestamp),
            "ended": overview.ended.map(json::timestamp),
            "calls": summary.outcomes.values().sum::<u64>(),
            "failed": summary.calls(Outcome::is_failure),
            "refused": summary.calls(Outcome::is_denied),
            "tool_time_ms": summary.tool_time_ms,
            "read": named("path", &summary.read),
            "written": named("path", &summary.written),
            "deleted": named("path", &summary.deleted),
            "hosts": named("host", &summary.hosts),
            "failures": named("call", &summary.failures),
            "sensitive": sensitive.collect::<Vec<_>>(),
            "leaks": leaks.collect::<Vec<_>>(),
            "agents": agents.collect::<Vec<_>>(),
            "tokens": tokens(summary.tokens()),
            "cost_usd": summary.cost_usd(),
        })
    }
}

/// Under `capture: metadata` a finding has only its rule.
fn describe(finding: &Finding) -> &str {
    if finding.summary.is_empty() { catalog::entry(finding.rule).title } else { &finding.summary }
}
