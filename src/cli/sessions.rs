//! What the commands that read logs have in common: choosing sessions, and replaying them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io;

use anyhow::bail;

use super::filters::{Filters, candidates};
use super::{Global, Status, warn};
use crate::audit::{AuditDir, Damage, Session};
use crate::config::Config;
use crate::model::{SessionId, SessionPaths, short_id};
use crate::replay::{self, Dismissals, Filter, FindingRow, SessionRow, Sources, Unreadable};
use crate::sys::disk;
use crate::view::style::count;

#[derive(clap::Args)]
pub struct Selection {
    /// A session's id, or the start of it [default: the latest]
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Every session
    #[arg(long, conflicts_with = "session")]
    pub all: bool,
}

impl Selection {
    /// Chooses from the sessions that have a log or a head file, and from `others`, which may have neither.
    pub fn among(&self, folder: &AuditDir, others: Vec<SessionId>) -> anyhow::Result<Vec<SessionId>> {
        let wanted = self.session.as_deref().filter(|wanted| !wanted.is_empty());
        let mut ids: BTreeSet<SessionId> = others.into_iter().collect();
        let matches = |id: &SessionId| id.as_str().starts_with(wanted.unwrap_or_default());
        ids.retain(matches);
        if !self.all && (ids.is_empty() || wanted.is_none() && !folder.sessions()?.is_empty()) {
            return Ok(vec![folder.find_verifiable(wanted)?]);
        }
        ids.extend(folder.verifiable()?.into_iter().filter(matches));
        match wanted {
            Some(wanted) if ids.iter().any(|id| id.as_str() == wanted) => {
                ids.retain(|id| id.as_str() == wanted)
            }
            Some(wanted) if ids.len() > 1 => bail!("{} sessions begin with {wanted:?}", ids.len()),
            _ => {}
        }
        Ok(ids.into_iter().collect())
    }
}

/// Which sessions a command reads, and which of their calls.
#[derive(clap::Args)]
pub struct Choice {
    /// A session's id, or the start of it [default: the latest]
    #[arg(value_name = "SESSION", conflicts_with_all = ["session", "all"])]
    bare: Option<String>,
    /// The same, as a flag
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Every session; a filter implies it
    #[arg(long, conflicts_with = "session")]
    all: bool,
    #[command(flatten)]
    pub filters: Filters,
}

impl Choice {
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref().or(self.bare.as_deref()).filter(|wanted| !wanted.is_empty())
    }

    pub fn is_many(&self) -> bool {
        self.all || (self.session().is_none() && self.filters.is_set())
    }
}

/// The sessions that a command is to read.
pub struct Chosen<T> {
    pub sessions: Vec<T>,
    /// What to say in place of a result, if there is no session.
    pub why_none: String,
    /// Whether a session could not be looked at, which has been said.
    pub status: Status,
}

impl<T> Chosen<T> {
    /// Output for programs has no place for a sentence, so a filter that matched nothing is named on standard error.
    pub fn warn_if_none(&self, filters: &Filters) {
        if self.sessions.is_empty() && filters.is_set() {
            warn(&self.why_none);
        }
    }
}

/// Shortens paths to `~`, where no session gives a project.
pub fn from_home() -> SessionPaths {
    SessionPaths { home: disk::home(), ..SessionPaths::default() }
}

pub struct Logs<'a> {
    pub folder: AuditDir,
    pub rules: Config,
    pub filter: Filter,
    pub global: &'a Global,
}

impl<'a> Logs<'a> {
    pub fn open(global: &'a Global) -> anyhow::Result<Self> {
        Ok(Self::with_rules(global, global.load_rules()?))
    }

    pub fn filtered(global: &'a Global, filters: &Filters) -> anyhow::Result<Self> {
        let logs = Self::open(global)?;
        let projects = || {
            let (rows, _) = replay::list(logs.sources(), &logs.folder.sessions()?, true);
            Ok(rows.into_iter().filter_map(|row| row.project).collect())
        };
        Ok(Self { filter: filters.resolve(projects)?, ..logs })
    }

    pub fn with_rules(global: &'a Global, rules: Config) -> Self {
        Self { folder: global.folder(), rules, filter: Filter::default(), global }
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources {
            folder: &self.folder,
            rules: &self.rules,
            projects_dir: self.global.projects_dir.as_deref(),
            filter: &self.filter,
        }
    }

    /// If the log of decisions is damaged, nothing counts as dismissed.
    pub fn dismissals(&self) -> Dismissals {
        Dismissals::read(&self.folder).unwrap_or_else(|error| {
            warn(&format!(
                "dismissals are ignored, since their log is not whole: {error}; run `pd verify --all`"
            ));
            Dismissals::default()
        })
    }

    /// The sessions that pass the filters, newest first. Archived ones count with `--since` or `with_archived`.
    pub fn rows(&self, filters: &Filters, with_archived: bool) -> anyhow::Result<Chosen<SessionRow>> {
        let sessions = self.folder.sessions()?;
        let (mut rows, unreadable) =
            replay::list(self.sources(), &sessions, with_archived || filters.since.is_some());
        let dismissals = self.dismissals();
        rows.iter_mut().for_each(|row| row.mark_dismissed(&dismissals));
        let why_none = filters.narrow(&self.filter, &mut rows).filter(|_| !sessions.is_empty());
        let why_none = why_none.unwrap_or_else(|| empty_message(&sessions).into());
        Ok(Chosen { sessions: rows, why_none, status: warn_of_unreadable(&unreadable) })
    }

    pub fn choose(&self, choice: &Choice, with_archived: bool) -> anyhow::Result<Chosen<SessionId>> {
        if !choice.is_many() && !choice.filters.is_set() {
            let sessions = vec![self.folder.find(choice.session())?];
            return Ok(Chosen { sessions, why_none: String::new(), status: Status::Success });
        }
        self.choose_among_all(choice.session(), &choice.filters, with_archived)
    }

    /// With no `session` and no filter, every session is chosen.
    pub fn choose_among_all(
        &self,
        session: Option<&str>,
        filters: &Filters,
        with_archived: bool,
    ) -> anyhow::Result<Chosen<SessionId>> {
        let only = session.map(|wanted| self.folder.find(Some(wanted))).transpose()?;
        let with_archived = with_archived || only.is_some();
        let mut chosen = if filters.is_set() {
            let Chosen { sessions, why_none, status } = self.rows(filters, with_archived)?;
            Chosen { sessions: sessions.into_iter().map(|row| row.id).collect(), why_none, status }
        } else {
            let all = self.folder.sessions()?;
            let sessions = all
                .iter()
                .filter(|session| with_archived || !session.archived)
                .map(|session| session.id.clone());
            Chosen {
                sessions: sessions.collect(),
                why_none: empty_message(&all).into(),
                status: Status::Success,
            }
        };
        if let Some(only) = only {
            chosen.sessions.retain(|id| *id == only);
            chosen.why_none = format!("Session {only} does not match{}.", filters.flags());
        }
        Ok(chosen)
    }
}

/// What to say when `--all` finds nothing.
fn empty_message(sessions: &[Session]) -> &'static str {
    match sessions {
        [] => super::NO_SESSIONS,
        _ => "Every session is archived. `pd verify --all` names them, and --session still finds each.",
    }
}

/// The finding whose id starts with `typed`.
pub fn find_finding<'r>(
    rows: &'r [SessionRow],
    typed: &str,
) -> anyhow::Result<(&'r SessionRow, &'r FindingRow)> {
    let wanted = typed.trim().to_lowercase();
    let all = || rows.iter().flat_map(|row| row.findings.iter().map(move |finding| (row, finding)));
    let describe = |(row, finding): (&SessionRow, &FindingRow)| {
        format!("{} ({}, session {})", finding.id, finding.rule, short_id(row.id.as_str()))
    };
    let mut found: Vec<_> = all().filter(|(_, finding)| finding.id.as_str().starts_with(&wanted)).collect();
    found.dedup_by_key(|(row, finding)| (&row.id, &finding.id));
    match found[..] {
        [only] if !wanted.is_empty() => Ok(only),
        [] if all().next().is_none() => bail!("no finding has the id {typed:?}: there are no findings"),
        [] => {
            let mut near: Vec<_> = all().collect();
            near.sort_by_cached_key(|(_, finding)| {
                (strsim::levenshtein(finding.id.as_str(), &wanted).min(3), Reverse(finding.time))
            });
            bail!(
                "no finding has the id {typed:?}; the nearest or latest are {}",
                candidates(near.into_iter().take(3).map(describe))
            )
        }
        _ => bail!(
            "{typed:?} could be {}; give more of the id, or --session",
            candidates(found.into_iter().map(describe))
        ),
    }
}

/// Processes sessions in parallel. An unreadable session causes a warning and does not stop the others.
pub fn each<T: Send>(
    ids: &[SessionId],
    work: impl Fn(&SessionId) -> io::Result<T> + Sync,
) -> (Vec<T>, Status) {
    let (done, unreadable) = replay::each(ids, work);
    (done, warn_of_unreadable(&unreadable))
}

/// Warns of a session that could not be read.
pub fn unreadable(id: &SessionId, error: &io::Error) -> Status {
    warn(&format!("cannot read session {id}: {error}"));
    Status::Incomplete
}

pub fn warn_of_unreadable(sessions: &Unreadable) -> Status {
    sessions.iter().fold(Status::Success, |_, (id, error)| unreadable(id, error))
}

/// Warns of what had to be skipped in a session that could be read.
pub fn warn_of_damage(id: &SessionId, damage: &Damage) {
    if !damage.is_empty() {
        warn(&format!("{id}: {damage}; run `pd verify`"));
    }
}

/// Warns of the rows of a store that could not be read.
pub fn warn_of_bad_rows(unreadable: u64) -> Status {
    if unreadable == 0 {
        return Status::Success;
    }
    warn(&format!("left out {} of the table that held no entry", count(unreadable, "row")));
    Status::Incomplete
}
