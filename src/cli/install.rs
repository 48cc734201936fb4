//! `pd install-hook` and `pd uninstall-hook`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use owo_colors::OwoColorize;

use super::{Global, Modes, Status, stdout};
use crate::audit;
use crate::clients::Client;
use crate::clients::setup::{HookCommand, SettingsEdit, SettingsTarget, for_shell};
use crate::config;
use crate::config::locations;
use crate::model::{AbsPath, ClientKind};
use crate::sys::{disk, sharing};
use crate::view::{safe, style};

pub const REDACTION_LIMITS: &str = "Secrets in tools' output are masked, but that is no guarantee. A failed command's output, \
    long output that the client saves, an edited file that changes on disk and another hook can each get round it. \
    `pd secrets` shows what reached the model.";

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    pub target: UninstallArgs,
    #[command(flatten)]
    modes: Modes,
}

#[derive(clap::Args)]
pub struct UninstallArgs {
    #[command(flatten)]
    pub client: super::ClientFlag,
    /// The settings file to change [default: the user's, such as ~/.claude/settings.json]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Only for this project: change its own file, such as .claude/settings.local.json
    #[arg(long, conflicts_with = "settings")]
    project: bool,
    /// For every user of this machine: change the managed settings of each client, or of --client
    #[arg(long, conflicts_with_all = ["settings", "project"])]
    managed: bool,
    /// Print the new settings and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl UninstallArgs {
    pub fn edit(&self, global: &Global, hook: Option<&HookCommand>) -> anyhow::Result<SettingsEdit> {
        let target = match &self.settings {
            Some(file) => SettingsTarget::File(disk::absolute(file)),
            None if self.managed => SettingsTarget::Managed,
            None if self.project => SettingsTarget::Project,
            None => SettingsTarget::User,
        };
        global
            .client()
            .setup()
            .edit_hooks(target, hook)
            .map_err(|error| anyhow!("{error:#}. It was left untouched."))
    }

    /// Saves the file or, in a dry run, prints it. Returns the backup.
    pub fn finish(&self, edit: &SettingsEdit) -> anyhow::Result<Option<PathBuf>> {
        if !self.dry_run {
            return edit.save();
        }
        write!(stdout(), "{}", edit.text)?;
        super::warn(&format!("dry run: {} was not changed", edit.path.display()));
        Ok(None)
    }
}

/// The pd hook in one of a client's files. A file that cannot be read has none here; registering in it says why.
pub fn registered(client: &dyn Client, target: SettingsTarget) -> Option<HookCommand> {
    client.setup().edit_hooks(target, None).ok()?.former_hooks.into_iter().next()
}

pub fn barrier_note(path: &Path) -> String {
    format!(
        "Other users cannot run this pd: only its owner can open {}. Install it elsewhere.",
        path.display()
    )
}

/// The command that the client is to run.
pub fn hook_command(args: Modes, global: &Global) -> anyhow::Result<HookCommand> {
    let folder = global.folder();
    let rules_file = global.rules.as_deref().map(disk::absolute);
    if let Some(rules_file) = &rules_file {
        config::File::open(Path::new(rules_file))?.validate_and_merge(&config::Config::default())?;
    }

    let mut hook = HookCommand { program: own_path()?.into(), args: vec!["hook".into()] };
    let client = global.client.filter(|kind| *kind != ClientKind::default());
    hook.args.extend(client.into_iter().flat_map(|kind| ["--client".into(), kind.name().into()]));
    hook.args.extend(args.enforce.then(|| "--enforce".into()));
    hook.args.extend(args.undo.then(|| "--undo".into()));
    hook.args.extend(args.redact.then(|| "--redact".into()));
    // Store absolute paths in the command, because the client may start without this shell's variables and folder.
    if global.audit_dir.is_some() || std::env::var_os("PD_AUDIT_DIR").is_some_and(|dir| !dir.is_empty()) {
        hook.args.extend(["--audit-dir".into(), disk::absolute(folder.path()).into()]);
    }
    hook.args.extend(rules_file.into_iter().flat_map(|file| ["--rules".into(), file.into()]));
    Ok(hook)
}

pub fn install(InstallArgs { target, modes: args }: &InstallArgs, global: &Global) -> anyhow::Result<Status> {
    if target.managed {
        return super::managed::change(target, Some(*args), global);
    }
    let (folder, hook) = (global.folder(), hook_command(*args, global)?);
    let edit = target.edit(global, Some(&hook))?;
    let backup = if edit.is_changed || target.dry_run { target.finish(&edit)? } else { None };
    if target.dry_run {
        edit.client_note.iter().for_each(|note| super::warn(note));
        return Ok(Status::Success);
    }
    // An earlier release may have left the same entries in a private file.
    edit.share()?;

    let mut out = stdout();
    let headline = if edit.is_changed { "pd is installed" } else { "pd is already installed" };
    writeln!(out, "{} {}, for {} events.\n", "✓".green(), headline.bold(), edit.event_count)?;
    row(&mut out, "Settings", &edit.path.to_string_lossy())?;
    backup.iter().try_for_each(|backup| row(&mut out, "Backup", &backup.to_string_lossy()))?;
    row(&mut out, "Command", &hook.to_string())?;
    for old in edit.former_hooks.iter().filter(|old| **old != hook) {
        row(&mut out, "Replaced", &old.to_string())?;
    }
    row(&mut out, "Logs", &folder.path().to_string_lossy())?;
    let rules = global.search_rules(config::load).rules;
    let mode = match (args.enforce || rules.enforce, args.redact || rules.redact) {
        (true, true) => "enforce and redact",
        (true, false) => "enforce",
        (false, true) => "redact: only a call that carries a mask is stopped (see --enforce)",
        (false, false) => "record only: no call is ever stopped (see --enforce)",
    };
    row(&mut out, "Mode", mode)?;
    let store =
        format!("copies of changed files, unmasked, in {}", locations::undo_dir(folder.path()).display());
    row(&mut out, "Undo", if args.undo { &store } else { "off: no file is saved (see --undo)" })?;
    writeln!(
        out,
        "\nBy default the logs keep commands, paths, URLs and prompts, with secrets and\n\
         personal data masked, and never a tool's output. To keep none of that text,\n\
         put {} in {}.\n",
        "capture: metadata".bold(),
        locations::USER_RULES
    )?;
    let barrier =
        sharing::barrier(Path::new(&hook.program)).filter(|_| !edit.shared.is_empty()).map(barrier_note);
    let had = |flag: &&str| !hook.has(flag) && edit.former_hooks.iter().any(|old| old.has(flag));
    let dropped = Vec::from_iter(["--enforce", "--undo", "--redact"].into_iter().filter(had));
    let dropped = (!dropped.is_empty()).then(|| {
        format!(
            "This turned off {}. To keep a mode, repeat its flag, or use `pd setup`.",
            dropped.join(" and ")
        )
    });
    let limits = args.redact.then(|| REDACTION_LIMITS.to_owned());
    for note in dropped.iter().chain(&edit.client_note).chain(&barrier).chain(&limits) {
        writeln!(out, "{}\n", style::notice(note))?;
    }
    warn_of_other_files(&mut out, &edit, global)?;
    let doctor = global
        .client
        .filter(|kind| *kind != ClientKind::default())
        .map_or("pd doctor".into(), |kind| format!("pd doctor --client {kind}"));
    let (report, doctor) = ("pd report".bold(), doctor.bold());
    writeln!(out, "Next: {doctor} checks the setup; after a new session, run {report}.")?;
    writeln!(out, "For the sessions from before today, run {}.", "pd import".bold())?;
    Ok(Status::Success)
}

pub fn uninstall(args: &UninstallArgs, global: &Global) -> anyhow::Result<Status> {
    if args.managed {
        return super::managed::change(args, None, global);
    }
    let edit = args.edit(global, None)?;
    let mut out = stdout();
    if edit.is_changed {
        let backup = args.finish(&edit)?;
        if args.dry_run {
            return Ok(Status::Success);
        }
        let registered = edit.former_hooks.iter().find_map(|old| old.option("--audit-dir")).map(Path::new);
        let folder = audit::AuditDir::new(locations::audit_dir(registered.or(global.audit_dir.as_deref())));
        let headline =
            if edit.other_files.is_empty() { "pd is uninstalled." } else { "pd is removed from this file." };
        writeln!(out, "{} {}\n", "✓".green(), headline.bold())?;
        row(&mut out, "Settings", &edit.path.to_string_lossy())?;
        backup.iter().try_for_each(|backup| row(&mut out, "Backup", &backup.to_string_lossy()))?;
        row(&mut out, "Logs", &format!("kept in {}", folder.path().display()))?;
        let store = locations::undo_dir(folder.path());
        if store.exists() {
            let option = registered.or(global.audit_dir.as_deref());
            let option = option.map(|dir| format!(" --audit-dir {}", for_shell(&dir.to_string_lossy())));
            row(&mut out, "Undo", &format!("unmasked copies of files are kept in {}", store.display()))?;
            row(&mut out, "", &format!("to delete them: pd undo --purge{}", option.unwrap_or_default()))?;
        }
    } else {
        writeln!(
            out,
            "pd is not registered in {}; nothing to remove.",
            safe::line(&edit.path.to_string_lossy())
        )?;
    }
    warn_of_other_files(&mut out, &edit, global)?;
    if let Some(command) = edit.plugin_removal {
        writeln!(out, "{}", style::notice("The plugin is still recording. To remove it:"))?;
        writeln!(out, "  {command}")?;
    }
    Ok(Status::Success)
}

/// The path by which this binary was started, or its resolved path if that names another file. A package manager's
/// link survives an upgrade, while the versioned file behind it is removed.
pub fn own_path() -> anyhow::Result<AbsPath> {
    let binary = std::env::current_exe().and_then(|binary| binary.canonicalize());
    let binary = binary.context("cannot tell where this binary is")?;
    let started_as = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let candidates = if started_as.components().count() > 1 {
        vec![started_as]
    } else {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&folders).map(|folder| folder.join(&started_as)).collect()
    };
    let is_binary = |file: &AbsPath| Path::new(file).canonicalize().is_ok_and(|file| file == binary);
    Ok(candidates
        .iter()
        .map(|file| disk::absolute(file))
        .find(is_binary)
        .unwrap_or_else(|| disk::absolute(&binary)))
}

fn row(out: &mut impl Write, label: &str, value: &str) -> io::Result<()> {
    writeln!(out, "  {:<9} {}", label.dimmed(), safe::line(value))
}

fn warn_of_other_files(out: &mut impl Write, edit: &SettingsEdit, global: &Global) -> io::Result<()> {
    let client = global.client.map(|kind| format!(" --client {kind}")).unwrap_or_default();
    for other in &edit.other_files {
        let path = safe::line(&other.to_string_lossy());
        writeln!(out, "{}", style::notice("Another settings file runs a pd hook. To remove it:"))?;
        writeln!(out, "  pd uninstall-hook{client} --settings {}\n", for_shell(&path))?;
    }
    Ok(())
}
