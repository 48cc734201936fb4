//! `pd compact`

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Context;

use super::sessions::Logs;
use super::{Global, Status, stdout, warn};
use crate::log::{ChainKey, Compactor, Pruner, Session, Sizes};
use crate::model::SessionId;
use crate::view::safe;

#[derive(clap::Args)]
pub struct Args {
    /// A session's id, or a unique prefix of it [default: every session but the latest]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Then delete every compacted session that has been idle for this long [default: the rules'
    /// storage.retention_days, else never]
    #[arg(long, value_name = "DAYS")]
    prune_older_than: Option<u32>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::open(global)?;
    let named = args.session.as_deref().map(|wanted| logs.folder.find(Some(wanted))).transpose()?;
    let days = args.prune_older_than.or(logs.rules.retention_days);
    // A limit on file size is then an error like a full disk, and not a signal that kills.
    signal_hook::flag::register(libc::SIGXFSZ, Arc::default())?;

    // Taken before the sessions are listed, so that no other compaction outdates the list.
    let compactor = (!args.dry_run && logs.folder.path().exists()).then(|| Compactor::open(&logs.folder));
    let compactor = compactor.transpose().context("cannot compact, and nothing was changed")?;
    let sessions = logs.folder.sessions()?;
    let is_chosen = |session: &Session| match &named {
        Some(id) => session.id == *id,
        None => session.id != sessions[0].id,
    };

    let mut outcome = Outcome { said: false, status: Status::Success };
    let mut expired = Vec::new();
    for session in sessions.iter().rev() {
        let is_compacted =
            !session.has_plain || is_chosen(session) && outcome.compact(compactor.as_ref(), &session.id);
        if is_compacted && days.is_some_and(|days| is_idle(&logs, &session.id, days)) {
            expired.push(&session.id);
        }
    }
    if days.is_some() {
        outcome.prune(compactor.as_ref(), &logs, expired)?;
    }
    if !outcome.said {
        let why = if named.is_none() && !sessions.is_empty() {
            " (the latest session is left as it is)"
        } else {
            ""
        };
        writeln!(
            stdout(),
            "Nothing to compact in {}{why}.",
            safe::line(&logs.folder.path().to_string_lossy())
        )?;
    }
    Ok(outcome.status)
}

/// Asks the disk again, since the session may have gone on before it was compacted.
fn is_idle(logs: &Logs, id: &SessionId, days: u32) -> bool {
    let idle = logs.folder.modified(id).and_then(|time| SystemTime::now().duration_since(time).ok());
    idle.is_some_and(|idle| idle > Duration::from_secs(u64::from(days) * 24 * 60 * 60))
}

/// Does the steps and tells of them. Without a compactor, it only tells.
struct Outcome {
    said: bool,
    status: Status,
}

impl Outcome {
    /// Whether the session is now compacted, or would be.
    fn compact(&mut self, compactor: Option<&Compactor>, id: &SessionId) -> bool {
        match compactor.map(|compactor| compactor.compact(id)) {
            None => self.say(&format!("would compact {id}")),
            Some(Ok(Some(Sizes { before, after }))) => {
                self.say(&format!(
                    "compacted {id}: {} KiB to {} KiB",
                    before.div_ceil(1024),
                    after.div_ceil(1024)
                ));
            }
            Some(Ok(None)) => {}
            Some(Err(error)) => {
                self.fail("compact", id, &error);
                return false;
            }
        }
        true
    }

    fn prune(
        &mut self,
        compactor: Option<&Compactor>,
        logs: &Logs,
        mut ids: Vec<&SessionId>,
    ) -> io::Result<()> {
        ids.retain(|id| {
            let unsent = crate::export::has_unsent(&logs.folder, &logs.rules, id);
            if unsent {
                self.say(&format!("kept {id}: a sink has not received all of it (see `pd sink status`)"));
            }
            !unsent
        });
        let key = ChainKey::from_env()?;
        let pruner = compactor.map(|compactor| Pruner::open(compactor, &key)).transpose()?;
        for id in ids {
            match pruner.as_ref().map(|pruner| pruner.prune(id)) {
                None => self.say(&format!("would prune {id}")),
                Some(Ok(true)) => self.say(&format!("pruned {id}")),
                Some(Ok(false)) => self.say(&format!("kept {id}: it has just gone on")),
                Some(Err(error)) => self.fail("prune", id, &error),
            }
        }
        Ok(())
    }

    /// A closed pipe is no reason to stop half way.
    fn say(&mut self, line: &str) {
        self.said = true;
        let _ = writeln!(stdout(), "{}", safe::line(line));
    }

    fn fail(&mut self, step: &str, id: &SessionId, error: &io::Error) {
        (self.said, self.status) = (true, Status::Incomplete);
        warn(&format!("cannot {step} session {id}: {error}"));
    }
}
