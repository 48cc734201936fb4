//! `pd install-hook --managed` and `pd uninstall-hook --managed`

use std::io::Write;
use std::path::Path;

use anyhow::anyhow;
use owo_colors::OwoColorize;

use super::install::{REDACTION_LIMITS, UninstallArgs, barrier_note, hook_command, own_path};
use super::{Global, Modes, Status, stdout};
use crate::model::ClientKind;
use crate::sys::sharing;
use crate::view::{safe, style};

/// Registers the hook with `modes` in the clients' managed settings, or with `None` removes it.
pub fn change(args: &UninstallArgs, modes: Option<Modes>, global: &Global) -> anyhow::Result<Status> {
    let (mut out, mut status, mut notes) = (stdout(), Status::Success, Vec::new());
    let barrier = sharing::barrier(Path::new(&own_path()?)).filter(|_| modes.is_some()).map(barrier_note);
    for &kind in ClientKind::ALL.iter().filter(|kind| global.client.is_none_or(|named| named == **kind)) {
        let global = &global.for_client(kind);
        let change = || {
            let mut hook = modes.map(|modes| hook_command(modes, global)).transpose()?;
            // The administrator's own PD_AUDIT_DIR is no place for other users' logs.
            if let Some(hook) = hook.as_mut().filter(|_| global.audit_dir.is_none())
                && let Some(at) = hook.args.iter().position(|arg| arg == "--audit-dir")
            {
                hook.args.drain(at..at + 2);
            }
            let edit = args.edit(global, hook.as_ref())?;
            if edit.is_changed || args.dry_run {
                args.finish(&edit).map_err(|error| anyhow!("{error:#}. A managed install needs root."))?;
            } else if hook.is_some() {
                edit.share()?;
            }
            anyhow::Ok(edit)
        };
        let title = global.client().profile().title;
        match change() {
            Ok(_) if args.dry_run => {}
            Ok(edit) => {
                let done = match (modes.is_some(), edit.is_changed) {
                    (true, true) => "registered in",
                    (true, false) => "already in",
                    (false, true) => "removed from",
                    (false, false) => "not in",
                };
                writeln!(
                    out,
                    "{} {:<12} {done} {}",
                    "✓".green(),
                    title.bold(),
                    safe::line(&edit.path.to_string_lossy())
                )?;
                notes.extend(edit.client_note.filter(|_| modes.is_some() && edit.is_changed));
            }
            Err(error) => {
                super::warn(&format!("{title}: {error:#}"));
                status = Status::Incomplete;
            }
        }
    }
    notes.extend(
        barrier.into_iter().chain(modes.filter(|modes| modes.redact).map(|_| REDACTION_LIMITS.into())),
    );
    for note in notes.iter().filter(|_| !args.dry_run) {
        writeln!(out, "{}", style::notice(note))?;
    }
    Ok(status)
}
