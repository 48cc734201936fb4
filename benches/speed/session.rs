//! Long logs, made quickly: a sample goes through the real hook, and is then copied and chained anew.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::home::{Home, pd};
use crate::measure;

const SESSION: &str = "sample";
const TURNS: usize = 12;
/// The time of a copy's first record; the rest follow a second apart.
const START: i64 = 1_750_000_000;

/// The records of a few hundred varied events.
pub struct Sample {
    records: Vec<Value>,
    /// When a session that is written begins, in seconds since 1970.
    pub start: i64,
}

impl Sample {
    pub fn record(home: &Home) -> Result<Self> {
        for payload in (0..TURNS).flat_map(|n| turn(home, n)) {
            home.record(&payload)?;
        }
        let log = fs::read_to_string(home.audit_file(SESSION, "jsonl"))?;
        Ok(Self { records: log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?, start: START })
    }

    /// How many records, in whole copies, hold this many calls.
    pub fn events_for(&self, calls: usize) -> usize {
        let in_a_copy = self.records.iter().filter(|record| record["event"] == "PostToolUse").count();
        calls.div_ceil(in_a_copy) * self.records.len()
    }

    /// Writes a session of `events` records, which `pd verify` must accept.
    pub fn replicate(&self, home: &Home, session: &str, events: usize) -> Result<()> {
        self.write(home, session, events)?;
        measure::run(home.command(&pd()).args(["verify", "--session", session]), "").map(drop)
    }

    pub fn write(&self, home: &Home, session: &str, events: usize) -> Result<()> {
        let mut log = BufWriter::new(File::create(home.audit_file(session, "jsonl"))?);
        let first_seq = self.records[0]["seq"].as_u64().context("a record has no seq")?;
        let (mut chain, mut seq) = (String::new(), first_seq);
        for (n, record) in self.records.iter().cycle().take(events).enumerate() {
            let mut record = renamed(record, n / self.records.len());
            let time = DateTime::from_timestamp(self.start + n as i64, 0).context("time out of range")?;
            seq = first_seq + n as u64;
            record["seq"] = json!(seq);
            record["session_id"] = json!(session);
            record["ts"] = json!(time.to_rfc3339_opts(SecondsFormat::Millis, true));
            record.as_object_mut().context("a record is not an object")?.remove("chain");
            // serde_json sorts keys and the sample is ASCII, so this is the canonical form.
            let canonical = record.to_string();
            chain = sha256(&(chain + &canonical));
            writeln!(log, r#"{},"chain":"{chain}"}}"#, &canonical[..canonical.len() - 1])?;
        }
        log.flush()?;
        let head = json!({"seq": seq, "chain": chain, "v": 1});
        Ok(fs::write(home.audit_file(session, "head.json"), head.to_string())?)
    }
}

/// A record whose ids and digest are those of copy number `copy`: ids equal within a copy stay equal.
fn renamed(record: &Value, copy: usize) -> Value {
    let mut record = record.clone();
    for field in ["tool_use_id", "prompt_id", "agent_id", "digest"] {
        if let Some(Value::String(id)) = record.get_mut(field) {
            *id = sha256(&format!("{copy} {id}")).chars().take(id.len()).collect();
        }
    }
    record
}

pub fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// The payloads of one prompt's work: the main agent's calls, then a subagent's, with some findings.
fn turn(home: &Home, n: usize) -> Vec<String> {
    let file = home.project.join(format!("src/cart_{n}.rs"));
    let bash = |command: &str| ("Bash", json!({"command": command, "description": "Check the cart"}));
    let read = ("Read", json!({"file_path": file}));
    let grep = ("Grep", json!({"pattern": format!("total_{n}"), "path": "src"}));
    let prompt = format!("Review the rounding of the total in src/cart_{n}.rs.");
    let main = [
        read.clone(),
        grep.clone(),
        ("Glob", json!({"pattern": format!("tests/**/cart_{n}*.rs")})),
        ("Edit", json!({"file_path": file, "old_string": "sum(items)", "new_string": "round(sum(items))"})),
        (
            "Write",
            json!({"file_path": file.with_extension("md"), "content": "Totals round up.\n".repeat(40)}),
        ),
        bash(&format!("cargo test cart_{n} 2>&1 | tail -20")),
        bash(&format!("for f in src/*.rs; do grep -c total_{n} \"$f\"; done > counts.txt")),
        bash(&format!("git add -A && git commit -m 'Round total {n}' && git status --short")),
        bash(["cat .env", "ls src", "cat ~/.ssh/config", "git log -3"][n % 4]),
        ("Agent", json!({"description": "Review", "prompt": prompt, "subagent_type": "reviewer"})),
    ];
    let reviewer = [read, grep, ("Read", json!({"file_path": home.path.join(format!("Documents/{n}.txt"))}))];

    let mut payloads = vec![home.payload(SESSION, "UserPromptSubmit", json!({"prompt": prompt}))];
    let agent = json!({"agent_id": format!("a{n:016}"), "agent_type": "reviewer"});
    let calls =
        main.map(|call| (json!({}), call)).into_iter().chain(reviewer.map(|call| (agent.clone(), call)));
    for (index, (mut fields, (tool, input))) in calls.enumerate() {
        fields["tool_name"] = json!(tool);
        fields["tool_input"] = input;
        fields["tool_use_id"] = json!(format!("toolu_{n:012}{index:012}"));
        payloads.extend(home.call(
            SESSION,
            fields,
            json!({"stdout": "let total = sum(items);\n".repeat(30)}),
        ));
    }
    payloads.push(home.payload(SESSION, "SubagentStop", agent));
    payloads.push(home.payload(SESSION, "Stop", json!({})));
    payloads
}
