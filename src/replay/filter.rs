//! Which sessions, calls and findings a command is about.

use chrono::{DateTime, Utc};

use super::{Call, Overview};
use crate::model::{ClientKind, Finding, Rule, Severity, path};

/// A stretch of time. It includes `since` and ends just before `until`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Window {
    pub since: Option<DateTime<Utc>>,
    pub until: Option<DateTime<Utc>>,
}

impl Window {
    /// What has no time lies only in a window with no limits.
    pub fn contains(self, time: Option<DateTime<Utc>>) -> bool {
        self.overlaps(time, time)
    }

    pub fn overlaps(self, start: Option<DateTime<Utc>>, end: Option<DateTime<Utc>>) -> bool {
        end >= self.since && self.until.is_none_or(|until| start.is_some_and(|start| start < until))
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Filter {
    pub window: Window,
    /// The project's folder. Projects below it count too.
    pub project: Option<String>,
    pub client: Option<ClientKind>,
    /// The least severity.
    pub severity: Option<Severity>,
    /// Empty for every rule.
    pub rules: Vec<Rule>,
}

impl Filter {
    pub const NONE: &Self = &Self {
        window: Window { since: None, until: None },
        project: None,
        client: None,
        severity: None,
        rules: Vec::new(),
    };

    pub fn is_about_findings(&self) -> bool {
        self.severity.is_some() || !self.rules.is_empty()
    }

    pub fn takes_project(&self, project: Option<&str>) -> bool {
        self.project
            .as_ref()
            .is_none_or(|wanted| project.is_some_and(|project| path::within(wanted, project)))
    }

    pub fn takes_session(&self, overview: &Overview) -> bool {
        self.client.is_none_or(|client| client == overview.client)
            && self.takes_project(overview.session_paths.known_project().map(|project| project.as_str()))
    }

    pub fn takes(&self, rule: Rule, severity: Severity) -> bool {
        Some(severity) >= self.severity && (self.rules.is_empty() || self.rules.contains(&rule))
    }

    pub fn takes_finding(&self, finding: &Finding) -> bool {
        self.takes(finding.rule, finding.severity)
    }

    /// Whether the call has a finding of the kind that is asked for, if one is.
    pub fn takes_findings_of(&self, call: &Call) -> bool {
        !self.is_about_findings() || call.findings().any(|finding| self.takes_finding(finding))
    }

    pub fn takes_call(&self, call: &Call) -> bool {
        self.window.contains(call.time) && self.takes_findings_of(call)
    }
}
