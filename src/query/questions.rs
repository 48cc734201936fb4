//! The five questions, and what they can be narrowed and summed by.

use chrono::{DateTime, Local, TimeDelta, Utc};

use super::entry::Source;
use super::identifier::Id;
use crate::model::{ClientKind, named_enum};
use crate::replay::Filter;

/// An action with this many calls or fewer has no meaningful rate.
pub const FEW_CALLS: u64 = 10;

named_enum! {
    Question {
        Recent = "recent",
        Failed = "failed",
        Cost = "cost",
        Security = "security",
        Outcomes = "outcomes",
    }
}

named_enum! {
    /// What an answer can be summed by.
    By {
        Project = "project",
        Session = "session",
        Model = "model",
        Client = "client",
        Day = "day",
        User = "user",
        Machine = "machine",
    }
}

/// What some calls or tokens can be grouped and filtered by.
pub struct Labels<'a> {
    pub time: DateTime<Utc>,
    pub agent: &'a Id,
    /// The tool; `None` for the tokens of a request.
    pub action: Option<&'a Id>,
    pub session: &'a str,
    pub client: Option<ClientKind>,
    pub project: Option<&'a str>,
    pub model: Option<&'a str>,
    pub source: Option<&'a Source>,
}

/// Narrows a store's entries by their `source`. Letter case does not matter.
#[derive(Clone, Default)]
pub struct Whose {
    pub user: Option<String>,
    /// The start of a machine's id, or its host's name.
    pub machine: Option<String>,
    pub project: Option<String>,
}

impl Whose {
    pub fn is_set(&self) -> bool {
        self.user.is_some() || self.machine.is_some() || self.project.is_some()
    }

    pub fn takes(&self, source: Option<&Source>) -> bool {
        let Some(source) = source else { return !self.is_set() };
        let is = |wanted: &str, id: &Option<Id>| {
            id.as_ref()
                .is_some_and(|id| Id::of_name(wanted.trim()).as_str().eq_ignore_ascii_case(id.as_str()))
        };
        let is_machine = |wanted: &str| {
            let start = wanted.trim().to_ascii_lowercase();
            is(wanted, &source.host)
                || source.machine.as_ref().is_some_and(|id| id.as_str().starts_with(&start))
        };
        self.user.as_deref().is_none_or(|user| is(user, &source.user))
            && self.project.as_deref().is_none_or(|project| is(project, &source.project))
            && self.machine.as_deref().is_none_or(is_machine)
    }
}

pub(super) type SourcePart = fn(&Source) -> &Option<Id>;

impl By {
    pub(super) fn columns(self) -> Vec<&'static str> {
        match self {
            Self::Session => vec!["session_id"],
            Self::Machine => vec!["machine", "host"],
            _ => vec![self.name()],
        }
    }

    /// A value for each column. It is empty if it is not known.
    pub(super) fn keys(self, labels: &Labels<'_>) -> Vec<String> {
        let of_source = |part: SourcePart| {
            labels.source.and_then(|source| part(source).as_ref()).map(Id::to_string).unwrap_or_default()
        };
        vec![match self {
            Self::Project => labels.project.map_or_else(|| of_source(|source| &source.project), String::from),
            Self::Session => labels.session.into(),
            Self::Model => labels.model.unwrap_or_default().into(),
            Self::Client => labels.client.map_or("", ClientKind::name).into(),
            Self::Day => labels.time.with_timezone(&Local).date_naive().to_string(),
            Self::User => of_source(|source| &source.user),
            Self::Machine => {
                return vec![of_source(|source| &source.machine), of_source(|source| &source.host)];
            }
        }]
    }
}

impl Question {
    pub fn default_window(self) -> TimeDelta {
        match self {
            Self::Recent => TimeDelta::hours(1),
            Self::Failed => TimeDelta::hours(24),
            Self::Security => TimeDelta::days(7),
            Self::Cost | Self::Outcomes => TimeDelta::days(30),
        }
    }
}

#[derive(Clone)]
pub struct Query {
    pub question: Question,
    pub filter: Filter,
    pub by: Option<By>,
    pub agent: Option<String>,
    pub tool: Option<String>,
    pub whose: Whose,
}

impl Query {
    pub(super) fn is_about(&self, labels: &Labels<'_>) -> bool {
        let is = |wanted: &Option<String>, id: Option<&Id>| {
            wanted.as_ref().is_none_or(|wanted| id.is_some_and(|id| wanted.eq_ignore_ascii_case(id.as_str())))
        };
        is(&self.agent, Some(labels.agent))
            && is(&self.tool, labels.action)
            && self.whose.takes(labels.source)
            && self.filter.client.is_none_or(|client| labels.client == Some(client))
            && self.filter.window.contains(Some(labels.time))
    }
}
