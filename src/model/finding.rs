//! What the detectors conclude about a call.

use serde::{Deserialize, Serialize};

use super::{AbsPath, Rule, is_default, named_enum};

named_enum! {
    /// Ordered from the least to the most serious.
    Severity {
        Info = "info",
        Review = "review",
        Low = "low",
        High = "high",
        Critical = "critical",
    }
}

named_enum! {
    #[derive(Default)]
    Confidence {
        Low = "low",
        #[default]
        High = "high",
    }
}

named_enum! {
    /// Ordered so that the strictest is the greatest.
    #[derive(Default)]
    Verdict {
        #[default]
        Pass = "pass",
        Ask = "ask",
        Deny = "deny",
    }
}

named_enum! {
    /// The `outcome` field of a record. Readers combine it with `refusal` into an [`Outcome`](super::Outcome).
    StoredOutcome {
        Refused = "refused",
        Unknown = "unknown",
        Failed = "failed",
        Ran = "ran",
    }
}

named_enum! {
    /// The kind of effect that a finding is about.
    Act {
        List = "list",
        Read = "read",
        Write = "write",
        Delete = "delete",
        Send = "send",
        Run = "run",
    }
}

/// One rule broken by one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "is_default")]
    pub confidence: Confidence,
    pub verdict: Verdict,
    pub risk: u8,
    pub act: Act,
    /// What findings are grouped by: a path, a folder, a host or a command. Never stored.
    #[serde(skip)]
    pub subject: String,
    /// What happened, in a few words: "read .env". Never stored.
    #[serde(skip)]
    pub summary: String,
    /// The file and the host concerned, which exceptions are matched against. Never stored.
    #[serde(skip)]
    pub path: Option<AbsPath>,
    #[serde(skip)]
    pub host: Option<String>,
    /// Where the content of a leak came from. Never stored.
    #[serde(skip)]
    pub origin: Option<super::Origin>,
    /// What else an approval of this finding is limited to, such as the files that would be lost. Never stored.
    #[serde(skip)]
    pub approval: Approval,
    /// The layer of the `protect` entry that the finding comes from. Never stored.
    #[serde(skip)]
    pub protected_by: Option<Layer>,
    /// Whether the organisation's rules found it, so that the user cannot lift it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub locked: bool,
    /// The index of the step that earned it; `None` if it is about the whole call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// Stored when masking changed the subject, since a replay could then not decide the finding again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masked: Option<MaskedText>,
    /// A keyed hash of the subject, by which findings are grouped when the record holds no content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    /// The id that the gate gave the user. It is stored because a replay under other rules may not find the subject again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<super::FindingId>,
}

impl Finding {
    /// Whether `pd allow` can let a call with this finding through.
    pub fn can_be_allowed(&self) -> bool {
        self.rule != Rule::MaskWritten && !(self.locked && self.verdict != Verdict::Pass)
    }

    /// Whether an entry of `exceptions` can. It is matched against the real call, so it cannot quote a mask.
    pub fn can_be_excepted(&self) -> bool {
        !self.locked && self.can_be_allowed() && self.rule != Rule::Unanalysed && self.masked.is_none()
    }

    /// The texts that say what the finding is about.
    pub fn subjects(&self) -> impl Iterator<Item = &str> {
        [Some(self.subject.as_str()), self.path.as_deref(), self.host.as_deref()].into_iter().flatten()
    }
}

/// A finding's texts after masking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MaskedText {
    pub subject: String,
    pub summary: String,
}

/// Which later findings are covered when the user lets a call run that the gate asked about.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Approval {
    /// Those of the same rule and act, with the same path or subject, and the same host.
    #[default]
    SameSubject,
    /// Those of the same rule and act that have this text too.
    Same(String),
    /// None: the gate asks each time.
    Never,
}

/// What the user had allowed with `pd allow` when a call was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Permit {
    /// This very call, which had been stopped under these rules.
    Call(Vec<Rule>),
    /// Every call that the gate would only ask about.
    Pause,
}

impl Permit {
    pub fn covers(&self, finding: &Finding) -> bool {
        match self {
            // The call may follow others that were refused for the same reason.
            Self::Call(rules) => finding.rule == Rule::Workaround || rules.contains(&finding.rule),
            Self::Pause => finding.verdict == Verdict::Ask && finding.rule != Rule::Catastrophic,
        }
    }
}

named_enum! {
    /// Who wrote a rules file.
    Layer {
        Organisation = "organisation",
        User = "user",
        Project = "project",
    }
}

named_enum! {
    #[derive(Default)]
    PermissionLevel {
        #[default]
        Readonly = "readonly",
        ReadWrite = "read-write",
        Admin = "admin",
    }
}

named_enum! {
    /// The class of something that a call touched, which says nothing of its name.
    Resource {
        QuietFile = "quiet_file",
        ProjectFile = "project_file",
        Process = "process",
        LocalNetwork = "local_network",
        OutsideFile = "outside_file",
        ExternalNetwork = "external_network",
        ControlFile = "control_file",
        SensitiveFile = "sensitive_file",
    }
}

/// What was decided about a call when it was made. As stored, it holds no content.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Whether the agent was given the verdict, or it was only recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub enforced: bool,
    /// The verdict was to ask, and became a denial because the client cannot ask.
    #[serde(skip_serializing_if = "is_default")]
    pub could_not_ask: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub risk: u8,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    pub level: PermissionLevel,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Resource>,
    /// The tags of what the call sends or writes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<super::Tag>,
}

impl Judgement {
    /// The verdict that the client was sent.
    pub fn answer(&self) -> Verdict {
        if self.enforced { self.verdict } else { Verdict::Pass }
    }

    /// Whether the client was sent an objection under this rule.
    pub fn objected_by(&self, rule: Rule) -> bool {
        self.enforced
            && self.findings.iter().any(|finding| finding.rule == rule && finding.verdict != Verdict::Pass)
    }

    /// The findings that the gate's reply names.
    pub fn shown(&self) -> impl Iterator<Item = &Finding> {
        const MAX_SHOWN: usize = 3;
        self.findings.iter().filter(|finding| finding.verdict == self.verdict).take(MAX_SHOWN)
    }
}
