//! The result of checking a store's entries with no log.

use std::io::{self, Write};

use owo_colors::OwoColorize;
use serde_json::{Value, json};

use super::fleet::{machine_id, owner};
use super::safe;
use super::style::{self, count};
use crate::query::entry::Source;
use crate::query::histories::{History, LIMITS};

/// The result of `pd verify --from`. It keeps only the sessions about which there is something to say.
#[derive(Default)]
pub struct Audit {
    pub sessions: u64,
    entries: u64,
    unnumbered: u64,
    remarks: Vec<Remarks>,
}

struct Remarks {
    session: String,
    source: Source,
    problems: Vec<Remark>,
    warnings: Vec<Remark>,
}

#[derive(serde::Serialize)]
struct Remark {
    kind: &'static str,
    /// How many entries are absent.
    missing: Option<u64>,
    message: String,
}

impl Audit {
    pub fn add(&mut self, history: History) {
        self.sessions += 1;
        self.entries += history.entries;
        self.unnumbered += history.unnumbered;
        let gaps = history.gaps().into_iter().map(|gap| {
            let (first, last) = gap.into_inner();
            let which = if first == last {
                format!("call {first} is")
            } else {
                format!("calls {first} to {last} are")
            };
            Remark {
                kind: "missing",
                missing: Some(last - first + 1),
                message: format!("{which} missing from the middle"),
            }
        });
        // Each import chains a transcript anew.
        let (is_imported, fork) = (history.imported == history.entries, history.fork());
        let again = fork.filter(|_| is_imported).map(|_| Remark {
            kind: "imported_again",
            missing: None,
            message: "it was imported more than once, so its calls are counted more than once".into(),
        });
        let fork = fork.filter(|_| !is_imported).map(|seq| Remark {
            kind: "two_histories",
            missing: None,
            message: format!(
                "two histories from seq {seq}: the log was rewritten or restored, and sent again"
            ),
        });
        let start = Some(history.absent_at_start()).filter(|absent| *absent > 0).map(|absent| Remark {
            kind: "start_missing",
            missing: Some(absent),
            message: format!(
                "the store lacks {} at the start, as it would after old rows were dropped",
                count(absent, "call")
            ),
        });
        let (problems, warnings) =
            (Vec::from_iter(fork.into_iter().chain(gaps)), Vec::from_iter(again.into_iter().chain(start)));
        if !problems.is_empty() || !warnings.is_empty() {
            let source = history.source.unwrap_or_default();
            self.remarks.push(Remarks { session: history.session, source, problems, warnings });
        }
    }

    fn broken(&self) -> usize {
        self.remarks.iter().filter(|remarks| !remarks.problems.is_empty()).count()
    }

    pub fn is_intact(&self) -> bool {
        self.broken() == 0
    }

    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        for Remarks { session, source, problems, warnings } in &self.remarks {
            let sign = if problems.is_empty() { "!".yellow().to_string() } else { "✗".red().to_string() };
            writeln!(out, "{sign} {}, from {} ({})", safe::line(session), machine_id(source), owner(source))?;
            problems.iter().chain(warnings).try_for_each(|remark| writeln!(out, "  {}", remark.message))?;
        }
        let all = format!("{} with {}", count(self.sessions, "session"), count(self.entries, "call"));
        match self.broken() {
            0 if self.entries == self.unnumbered => {
                writeln!(out, "{} {all}: none has a call number, so no gap would show.", "!".yellow())
            }
            0 => writeln!(out, "{} {all}: none has a gap or two histories.", "✓".green()),
            broken => writeln!(out, "\n{} of {all}.", format!("{broken} BROKEN").red().bold()),
        }?;
        if (1..self.entries).contains(&self.unnumbered) {
            writeln!(out, "No gap would show among {} with no call number.", count(self.unnumbered, "call"))?;
        }
        writeln!(out, "\nThe database alone cannot prove")?;
        LIMITS.iter().try_for_each(|limit| {
            writeln!(out, "  - {}", safe::wrap(limit, style::width() - 4).join("\n    "))
        })
    }

    pub fn json(&self) -> Value {
        let session = |Remarks { session, source, problems, warnings }: &Remarks| {
            json!({
                "session_id": session,
                "intact": problems.is_empty(),
                "machine": source.machine,
                "user": source.user,
                "host": source.host,
                "problems": problems,
                "warnings": warnings,
            })
        };
        json!({
            "intact": self.is_intact(),
            "checked": {"sessions": self.sessions, "entries": self.entries, "unnumbered": self.unnumbered},
            "sessions": self.remarks.iter().map(session).collect::<Value>(),
            "cannot_prove": LIMITS,
        })
    }
}
