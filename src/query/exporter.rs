//! What an entry gets from the machine that exports it, and not from the log's record.

use super::Id;
use super::entry::{NO_POLICY, Source};
use crate::audit::{AuditDir, Reader};
use crate::config::Identifier;
use crate::model::SessionId;
use crate::replay::Call;
use crate::sys::process;

/// A session's paths are on its first prompt or call, which only a few other events can precede.
const RECORDS_BEFORE_PATHS: usize = 64;

#[derive(Clone, Default)]
pub struct Exporter {
    /// The name of this machine's agent, for records whose hook was not given one.
    pub agent_id: Option<String>,
    machine: Option<Id>,
    user: Option<Id>,
    host: Option<Id>,
    /// `Some` if the project is to be named. It holds the name that the start of the log gives.
    project: Option<Option<Id>>,
}

impl Exporter {
    /// For entries that stay on this machine, and so need no machine id.
    pub fn local() -> Self {
        Self { agent_id: super::agent_id(), ..Self::default() }
    }

    /// For the entries of a session that leave the machine.
    pub fn new(folder: &AuditDir, session: &SessionId, identify: &[Identifier]) -> Self {
        let first_project = || {
            let mut records = Reader::open(folder, session).ok()?.take(RECORDS_BEFORE_PATHS);
            records.find_map(|record| record.session_paths?.project_name().map(Id::of_name))
        };
        Self {
            machine: folder.machine_id().ok().map(|id| Id::new(&id)),
            user: identify.contains(&Identifier::User).then(user),
            host: identify.contains(&Identifier::Host).then(host),
            project: identify.contains(&Identifier::Project).then(first_project),
            ..Self::local()
        }
    }

    pub(super) fn source(&self, call: &Call) -> Source {
        let known = call.provenance.as_ref();
        let recorded_project = known.and_then(|known| known.project.as_deref()).map(Id::of_name);
        Source {
            machine: self.machine.clone(),
            version: Some(Id::of_name(known.map_or(env!("CARGO_PKG_VERSION"), |known| &known.version))),
            enforce: known.map_or(call.recorded.enforced, |known| known.enforce),
            policy: known.map(|known| Id::new(known.policy.hash.as_deref().unwrap_or(NO_POLICY))),
            policy_broken: known.is_some_and(|known| known.policy.is_broken),
            imported: call.is_imported,
            user: self.user.clone(),
            host: self.host.clone(),
            project: self.project.clone().and_then(|first| recorded_project.or(first)),
        }
    }
}

pub fn user() -> Id {
    Id::of_name(&process::user_name())
}

pub fn host() -> Id {
    Id::of_name(&gethostname::gethostname().to_string_lossy())
}
