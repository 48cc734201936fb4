//! `pd setup`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use owo_colors::OwoColorize;

use super::install::{self, REDACTION_LIMITS};
use super::{Global, Modes, Status, doctor, import, sessions, status, stdout, warn};
use crate::clients::setup::{Health, SettingsTarget};
use crate::clients::{self, Client};
use crate::config::locations;
use crate::model::ClientKind;
use crate::sys::disk;
use crate::view::doctor::Checklist;
use crate::view::{safe, style};

/// This file in the audit folder remembers `--no-undo`, which the hook's command cannot tell from an older install.
const NO_UNDO: &str = "no-undo";

#[derive(clap::Args)]
pub struct Args {
    /// Also stop, or ask about, dangerous calls before they run
    #[arg(long)]
    enforce: bool,
    /// Replace the secrets in tools' output by masks before the model sees them
    #[arg(long)]
    redact: bool,
    /// Save no files for `pd diff` and `pd undo`
    #[arg(long)]
    no_undo: bool,
    /// Save files for `pd diff` and `pd undo` again, after an earlier --no-undo
    #[arg(long, conflicts_with = "no_undo")]
    undo: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Whether the client's program is on PATH, or its folder holds more than pd's own files.
fn is_installed(client: &dyn Client) -> bool {
    let entries = Path::new(&client.folders(&disk::home()).config).read_dir().into_iter().flatten().flatten();
    let folders = std::env::var_os("PATH").unwrap_or_default();
    entries.into_iter().any(|entry| !entry.file_name().to_string_lossy().starts_with("pd"))
        || std::env::split_paths(&folders).any(|folder| folder.join(client.profile().kind.name()).is_file())
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let mut out = stdout();
    let mut found: Vec<_> = ClientKind::ALL
        .iter()
        .map(|kind| clients::get(*kind))
        .filter(|client| is_installed(*client))
        .collect();
    if found.is_empty() {
        found.push(global.client());
        let note = format!("No client was found, so pd is set up for {}.", global.client().profile().title);
        writeln!(out, "{}", style::notice(&note))?;
    }
    let former: Vec<_> =
        found.iter().map(|client| install::registered(*client, SettingsTarget::User)).collect();
    let kept = |option| former.iter().flatten().find_map(|hook| hook.option(option)).map(PathBuf::from);
    let is_named =
        global.audit_dir.is_some() || std::env::var_os("PD_AUDIT_DIR").is_some_and(|dir| !dir.is_empty());
    let audit_dir = if is_named { global.audit_dir.clone() } else { kept("--audit-dir") };
    let global =
        &Global { audit_dir, rules: global.rules.clone().or_else(|| kept("--rules")), ..global.clone() };
    let (folder, paths) = (global.folder(), sessions::from_home());
    let declined = folder.path().join(NO_UNDO);

    let (mut status, mut notes, mut all_modes) = (Status::Success, Vec::new(), Vec::new());
    for (client, own) in found.iter().zip(&former) {
        // A second hook would record each event twice.
        if own.is_none() && install::registered(*client, SettingsTarget::Managed).is_some() {
            writeln!(
                out,
                "{} {:<12} hook registered by your organisation",
                "✓".green(),
                client.profile().title.bold()
            )?;
            continue;
        }
        // A client that is new to pd gets what the user chose for the others.
        let had = |flag| {
            own.as_ref().map_or(former.iter().flatten().any(|hook| hook.has(flag)), |hook| hook.has(flag))
        };
        let modes = Modes {
            enforce: args.enforce || had("--enforce"),
            redact: args.redact || had("--redact"),
            undo: !args.no_undo && (args.undo || had("--undo") || !declined.exists()),
        };
        let hook = install::hook_command(modes, &global.for_client(client.profile().kind))?;
        let register = || {
            let edit = client.setup().edit_hooks(SettingsTarget::User, Some(&hook))?;
            if edit.is_changed && !args.dry_run {
                edit.save()?;
            }
            anyhow::Ok(edit)
        };
        let title = client.profile().title;
        match register() {
            Ok(edit) => {
                let done = match (edit.is_changed, args.dry_run) {
                    (false, _) => "already in",
                    (true, true) => "would go into",
                    (true, false) => "registered in",
                };
                let file = safe::line(&paths.short(&edit.path.to_string_lossy()));
                writeln!(out, "{} {:<12} hook {done} {file}", "✓".green(), title.bold())?;
                notes.extend(edit.client_note.filter(|_| edit.is_changed));
                all_modes.push((client.profile().kind, modes));
            }
            Err(error) => {
                warn(&format!("{title} was left untouched: {error:#}"));
                status = Status::Incomplete;
            }
        }
    }
    notes.extend(args.redact.then(|| REDACTION_LIMITS.into()));
    for note in notes {
        writeln!(out, "{}", style::notice(&note))?;
    }
    if args.dry_run {
        writeln!(out, "Past sessions would be imported. This was a dry run, so nothing was changed.")?;
        return Ok(status);
    }
    if args.no_undo {
        folder.create().and_then(|()| disk::replace(&declined, b"")).context("cannot remember --no-undo")?;
    }

    if found.iter().any(|client| client.setup().transcripts_folder().exists())
        || global.projects_dir.is_some()
    {
        status = status.max(import::import(&import::Args::default(), global)?.0);
    }
    let mut checklist = Checklist::new(stdout());
    for (kind, _) in &all_modes {
        let global = global.for_client(*kind);
        let checks = global
            .client()
            .setup()
            .installation(None)
            .check_hook(&global.transcripts(), &|id| doctor::was_recorded(&folder, id));
        let faults: Vec<_> =
            checks.into_iter().filter(|check| matches!(check.health, Health::Fault { .. })).collect();
        status = status.max(Status::of_check(faults.is_empty()));
        checklist.show(faults)?;
    }

    let mut row = |label: &str, text: String| {
        writeln!(
            out,
            "  {:<9} {}",
            label.dimmed(),
            safe::wrap(&text, style::width() - 12).join(&format!("\n{:12}", ""))
        )
    };
    let place = |folder: &Path| paths.short(&folder.to_string_lossy());
    row(
        "Logs",
        format!(
            "commands, paths, URLs and prompts, with secrets masked and no tool output, in {}",
            place(folder.path())
        ),
    )?;
    if all_modes.iter().any(|(_, modes)| modes.undo) {
        row(
            "Undo",
            format!("unmasked copies of changed files, in {}", place(&locations::undo_dir(folder.path()))),
        )?;
    }
    let removals: Vec<_> =
        all_modes.iter().map(|(kind, _)| format!("pd uninstall-hook --client {kind}")).collect();
    if !removals.is_empty() {
        row("Removal", format!("run {}; then delete those folders", removals.join("; ")))?;
    }
    writeln!(out)?;
    Ok(status.max(status::run(&status::Args::default(), global)?))
}
