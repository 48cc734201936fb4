//! One event, as the log holds it. Fields that agent-pd also has keep its names.

use chrono::{DateTime, Local, NaiveDateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    AgentId, CallSummary, ClientKind, Facts, Fingerprint, Judgement, Output, Refusal, SessionPaths,
    StoredOutcome, Subagent, is_default, named_enum, optional_text,
};

pub const FORMAT_VERSION: u32 = 2;

/// A time as records and JSON give it.
pub fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

/// The large fields that few records have are boxed, because a replay moves every record several times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// 0 in agent-pd's records.
    pub v: u32,
    /// 0 in agent-pd's unchained lines. The log sets `seq`, `chain` and `nonce` when it appends.
    pub seq: u64,
    #[serde(skip_serializing)]
    pub chain: String,
    pub nonce: String,
    /// RFC 3339 in UTC; local and zoneless in agent-pd's records.
    pub ts: String,
    pub event: String,
    pub session_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub client: ClientKind,
    pub agent_id: AgentId,
    /// Empty for the main agent.
    pub agent_type: String,
    /// `AGENT_ID` from the hook's environment, which names the agent in a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_label: Option<String>,
    pub tool_name: String,
    pub tool_input: Value,
    /// `"deny"` for a refused call.
    pub decision: Option<String>,
    pub reason: Option<String>,
    pub cwd: String,
    pub permission_mode: Option<String>,
    pub transcript_path: String,
    #[serde(skip_serializing_if = "Option::is_none", with = "optional_text")]
    pub tool_use_id: Option<String>,
    /// The call in terms that hold for every client. Format 1 lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<CallSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub prompt_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "place")]
    pub session_paths: Option<Box<SessionPaths>>,
    /// Names the key of the session's fingerprints, so that a change of key is noticed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
    /// A keyed hash of the tool and its input, which tells the same call from another.
    #[serde(skip_serializing_if = "is_default")]
    pub digest: String,
    /// On the first record of a call, and again if its input was changed before it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<Facts>,
    /// On a subagent's first call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Box<Subagent>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permit: Option<super::Permit>,
    /// On each record that has a judgement, if the hook wrote it.
    #[serde(rename = "pd", skip_serializing_if = "Option::is_none")]
    pub provenance: Option<super::Provenance>,
    /// How many of the session's calls have ended, the one that this record ends included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_number: Option<u64>,
    /// On the record that ends a call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<StoredOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// What entered the session: a call's output, or a prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Output>,
    /// At the end of a turn, the tokens that it took.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spending: Vec<super::Spending>,
    /// What the agent said of itself, in a record that no hook made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported: Option<Box<super::Reported>>,
    /// The values first masked in this record's own text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub masked: Vec<Fingerprint>,
    /// The secrets in the output or the prompt, and the tokens that the agent typed without having been shown them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<super::SeenSecret>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// Made from a transcript by `pd import`, not seen by the hook.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Written where it differs from the default.
    #[serde(skip_serializing_if = "is_default")]
    pub capture: Capture,
    /// The payload's fields that pd does not know, by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown_fields: Vec<String>,
    /// What agent-pd kept of the payload's other fields.
    #[serde(rename = "_extra", skip_serializing)]
    pub extra: Value,
    /// Damage that the writer found and repaired before it appended this record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repairs: Vec<Repair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stripped: Option<Stripped>,
}

/// Says that retention took a record's content out, and chained it anew.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stripped {
    /// When that was first done.
    pub ts: String,
    /// The record's chain as it was written; empty if it had none.
    pub chain: String,
}

impl Record {
    /// The record's chain before any stripping. Sinks identify the record by it.
    pub fn original_chain(&self) -> &str {
        self.stripped.as_ref().map_or(&self.chain, |stripped| &stripped.chain)
    }

    /// Whether the record can change what `pd status` says needs attention.
    pub fn needs_attention(&self) -> bool {
        let mut findings = self.judgement.iter().flat_map(|judgement| &judgement.findings);
        !self.secrets.is_empty() || findings.any(|finding| finding.severity >= super::Severity::High)
    }

    /// How many events were lost between the previous record and this one.
    pub fn lost_before(&self) -> u64 {
        let events =
            |repair: &Repair| if let Repair::Lost { events } = *repair { Some(events) } else { None };
        self.repairs.iter().find_map(events).unwrap_or(0)
    }

    /// Whether agent-pd wrote this record. A line that pd stripped can lack `v` too, so `stripped` is checked as well.
    pub fn is_agent_pds(&self) -> bool {
        self.v == 0 && self.stripped.is_none()
    }

    /// `None` for an event that pd only records.
    pub fn kind(&self) -> Option<EventKind> {
        EventKind::named(&self.event)
    }

    pub fn time(&self) -> Option<DateTime<Utc>> {
        let local = || self.ts.parse::<NaiveDateTime>().ok()?.and_local_timezone(Local).earliest();
        DateTime::parse_from_rfc3339(&self.ts)
            .map(|time| time.to_utc())
            .ok()
            .or_else(|| Some(local()?.to_utc()))
    }

    /// The agent's name in reports: its type, or `main`.
    pub fn agent_name(&self) -> &str {
        match (&self.agent_id, self.agent_type.as_str()) {
            (AgentId::Main, _) => "main",
            (_, "") => "subagent",
            (_, name) => name,
        }
    }
}

named_enum! {
    /// The events that have a meaning to pd, with their names in the log. Every client's events are stored under these.
    EventKind {
        BeforeCall = "PreToolUse",
        AfterCall = "PostToolUse",
        CallFailed = "PostToolUseFailure",
        CallsEnded = "PostToolBatch",
        BeforeSkillCommand = "PreSkillShellCommand",
        CallDenied = "PermissionDenied",
        Prompt = "UserPromptSubmit",
        Interrupt = "Interrupt",
        SessionStart = "SessionStart",
        SubagentStart = "SubagentStart",
        SubagentStop = "SubagentStop",
        SettingsChange = "ConfigChange",
        TurnEnd = "Stop",
        SessionEnd = "SessionEnd",
    }
}

/// A payload that could not be read whole.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub bytes: u64,
}

named_enum! {
    FaultKind {
        Empty = "empty",
        NotJson = "not_json",
        TooDeep = "too_deep",
        TooLarge = "too_large",
        WrongTypes = "wrong_types",
    }
}

impl FaultKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Empty => "the payload is empty",
            Self::NotJson => "the payload is not a JSON object",
            Self::TooDeep => "the payload is nested more than 128 deep",
            Self::TooLarge => "the payload is larger than 64 MiB, or has a field of more than 500,000 values",
            Self::WrongTypes => "a field of the payload has the wrong type",
        }
    }
}

named_enum! {
    /// Something that weakened the recorder, which a report must mention.
    Notice {
        StateLost = "state_lost",
        MemoryFull = "memory_full",
        RulesBroken = "rules_broken",
        KeyUnreadable = "key_unreadable",
        UnknownEvent = "unknown_event",
        KeyMissing = "key_missing",
        FingerprintKeyChanged = "fingerprint_key_changed",
        FingerprintKeyUnusable = "fingerprint_key_unusable",
        NotRedacted = "not_redacted",
    }
}

impl Notice {
    pub fn describe(self) -> &'static str {
        match self {
            Self::StateLost => {
                "what pd remembered of the session was lost, and the log could not bring it all back"
            }
            Self::MemoryFull => {
                "the session saw more sensitive values than pd remembers; later ones are not tracked"
            }
            Self::RulesBroken => "a rules file had an error, and the hook went on without the broken part",
            Self::UnknownEvent => "an event that pd does not know carried a tool call, which was not checked",
            Self::NotRedacted => {
                "a secret in a tool's output could not be redacted, and reached the model; see `pd secrets`"
            }
            Self::KeyMissing => "the hook no longer had the chain's key, so records were chained without it",
            Self::FingerprintKeyChanged => {
                "fingerprint.key was lost or replaced, so secrets that the session saw before are no longer recognised"
            }
            Self::FingerprintKeyUnusable => {
                "fingerprint.key could not be read or created, so secrets were not followed from call to call"
            }
            Self::KeyUnreadable => {
                "PD_AUDIT_KEY_FILE could not be read, so records were chained without the key"
            }
        }
    }
}

named_enum! {
    /// How much content a record holds.
    #[derive(Default)]
    Capture {
        Metadata = "metadata",
        #[default]
        Evidence = "evidence",
        Full = "full",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    /// A write was cut short. Its fragment is a line of its own before this record.
    Fragment { bytes: u64, sha256: String },
    /// The head file was missing or unreadable, so a tail cut off before now would not show.
    HeadLost,
    /// At least this many events before this record are not in the log. The hook could not write them, or the log was
    /// put back to an earlier state.
    Lost { events: u64 },
}
