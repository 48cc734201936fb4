//! `pd sink`

use std::io::Write;

use anyhow::bail;

use super::sessions::{Logs, Selection};
use super::{Global, NO_SESSIONS, Status, stdout, warn};
use crate::export::{self, Cursors, Pushed, Round};
use crate::log::{self, ChainKey, Folder, Options};
use crate::model::SessionId;
use crate::view;

const NO_SINK: &str = "no sink is configured: set PD_SINK_TYPE to file or http, with PD_SINK_PATH or PD_SINK_URL, or `sink` in the rules";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send the records that the witness does not have yet
    Push {
        #[command(flatten)]
        selection: Selection,
        /// Go on sending until interrupted; without --session, for every session
        #[arg(long)]
        follow: bool,
    },
    /// Show how much has been sent
    Status {
        #[command(flatten)]
        selection: Selection,
    },
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let Logs { folder, rules, .. } = Logs::open(global)?;
    let mut sinks = export::sinks(&folder, &rules)?;
    if sinks.is_empty() {
        if matches!(args.action, Action::Push { follow: true, .. }) {
            bail!(NO_SINK);
        }
        warn(NO_SINK);
    }
    // Errors in printing are ignored: a closed pipe must neither stop a push nor hide that it failed.
    let mut all_well = true;
    match &args.action {
        Action::Push { selection, follow: true } => {
            let only = selection.session.as_deref().map(|wanted| folder.find(Some(wanted))).transpose()?;
            export::follow(&folder, &mut sinks, only.as_ref(), |id, pushed| {
                if pushed.sent > 0 || !pushed.is_well() {
                    report(id, pushed);
                }
            })?;
        }
        Action::Push { selection, follow: false } => {
            for sink in &mut sinks {
                let ids = select(&folder, &Cursors::new(&folder, sink.cursor_suffix()), selection)?;
                let mut round = Round::new(&folder, sink.as_mut());
                for id in &ids {
                    let pushed = round.push(id);
                    report(id, &pushed);
                    all_well &= pushed.is_well();
                }
            }
        }
        Action::Status { selection } => {
            let cursors = export::witness_cursors(&folder);
            for id in &select(&folder, &cursors, selection)? {
                let progress = cursors.progress(id);
                all_well &= progress.as_ref().is_ok_and(|progress| progress.missing() == 0);
                match progress {
                    Ok(progress) => _ = view::sink::status(&mut stdout(), id, progress),
                    Err(error) => warn(&format!("cannot read session {id}: {error}")),
                }
            }
        }
    }
    Ok(if all_well { Status::Success } else { Status::CheckFailed })
}

/// A session of which only the cursor is left counts too: its log was deleted after it was sent.
fn select(folder: &Folder, cursors: &Cursors, selection: &Selection) -> anyhow::Result<Vec<SessionId>> {
    let (known, with_head) = (cursors.sessions(), folder.verifiable()?);
    if selection.session.is_none() && known.is_empty() && with_head.is_empty() {
        let _ = writeln!(stdout(), "{NO_SESSIONS}");
        return Ok(Vec::new());
    }
    // agent-pd's prune leaves the cursor and the head behind, and so may one of ours that is killed.
    let key = ChainKey::from_env().unwrap_or_default();
    let was_pruned = |id: &SessionId| {
        folder.modified(id).is_none()
            && with_head.binary_search(id).is_ok()
            && log::verify(folder, id, &key, Options::default()).is_intact()
    };
    let mut ids = selection.among(folder, known)?;
    ids.retain(|id| !was_pruned(id));
    Ok(ids)
}

fn report(id: &SessionId, pushed: &Pushed) {
    let _ = view::sink::pushed(&mut stdout(), id, pushed);
}
