//! What the detectors conclude about a call.

use serde::{Deserialize, Serialize};

use super::{Rule, is_default, named_enum};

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
    /// Ordered so that, of several calls, the one that got furthest is the greatest.
    Outcome {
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
    pub path: Option<String>,
    #[serde(skip)]
    pub host: Option<String>,
    /// Where the content of a leak came from. Never stored.
    #[serde(skip)]
    pub origin: Option<super::Origin>,
    /// Stands in for the subject in a record that may hold no content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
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
