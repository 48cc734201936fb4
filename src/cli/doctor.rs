//! `pd doctor`.

use std::io::Write;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use serde_json::json;

use super::{Format, Global, Status, install, stdout};
use crate::audit;
use crate::clients::fields;
use crate::clients::setup::{Check, HookCommand, SettingsTarget};
use crate::config;
use crate::config::locations;
use crate::content::{Scanner, describe};
use crate::hook::background;
use crate::model::{Capture, Layer, Record, SessionId, Tag, count, short_id};
use crate::sys::{disk, parallel};
use crate::undo::Store;
use crate::view::doctor::Checklist;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub client: super::ClientFlag,
    /// Also read this settings file, as `claude --settings` does
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let home = disk::home();
    let named = args.settings.as_deref().map(disk::absolute);
    if let Some(file) = named.as_deref().filter(|file| !Path::new(file).exists()) {
        anyhow::bail!("there is no settings file {file}");
    }
    let installation = global.client().setup().installation(named.as_deref());
    let hook_option = |option| installation.hook()?.option(option).map(PathBuf::from);
    let audit_dir = hook_option("--audit-dir")
        .or_else(|| installation.variables().get("PD_AUDIT_DIR").map(PathBuf::from));
    let read = global.folder();
    let written =
        audit::AuditDir::new(locations::audit_dir(audit_dir.as_deref().or(global.audit_dir.as_deref())));
    let projects_dir = global.transcripts();
    let logged = written.verifiable().unwrap_or_default();
    let was_recorded = |id: &str| was_recorded(&written, id);
    // An imported log does not count, because the hook missed that session.
    let was_watched = |id: &str| {
        logged.binary_search(&SessionId::new(id)).is_ok()
            && first_record(&written, id).is_none_or(|record| !record.imported)
    };
    let only = global.rules.clone().or_else(|| hook_option("--rules"));
    let search = config::Search {
        only: only.as_deref(),
        home: &home,
        project: installation.project(),
        audit: written.path(),
    };

    let text: Box<dyn Write> =
        if args.format == Format::Text { Box::new(stdout()) } else { Box::new(std::io::sink()) };
    let mut report = Checklist::new(text);
    report.show(installation.check_hook(&projects_dir, &was_recorded))?;
    let loaded = config::load(search);
    report.show(check_rules(&loaded))?;
    report.show(search.misnamed().into_iter().map(|warning| Check::note("Rules", warning)))?;
    report.show([check_folder(written.path(), read.path())])?;
    report.show(installation.hook().map(|hook| check_undo(hook, written.path(), &loaded.rules)))?;
    background::clear_outdated_faults(&written, &loaded.rules);
    report.show(check_standing_faults(&written))?;
    report.show(check_old_logs(&written, &logged))?;
    report.show(installation.check_sessions(&projects_dir, &was_watched))?;
    report.show(installation.check_client())?;

    let is_well = report.finish()?;
    if args.format == Format::Json {
        let (hook, rules) = (installation.hook(), &loaded.rules);
        let mode = |flag, by_rules: bool| hook.is_some_and(|hook| by_rules || hook.has(flag));
        let managed_files = rules.files().filter(|(layer, _)| *layer == Layer::Organisation);
        let result = json!({
            "ok": is_well,
            "version": env!("CARGO_PKG_VERSION"),
            "client": global.client().profile().kind,
            "machine": written.machine_id().ok(),
            "hook": {
                "registered": hook.is_some(),
                "managed": install::registered(global.client(), SettingsTarget::Managed).is_some(),
                "enforce": mode("--enforce", rules.enforce),
                "redact": mode("--redact", rules.redact),
                "undo": mode("--undo", false) && rules.capture != Capture::Metadata,
            },
            "policy": {
                "hash": rules.policy.hash,
                "broken": rules.policy.is_broken,
                "files": managed_files.map(|(_, file)| file.to_string_lossy()).collect::<Vec<_>>(),
                "locked": rules.locked,
            },
            "checks": report.json(),
        });
        crate::view::json::pretty(&mut stdout(), &result)?;
    }
    Ok(Status::of_check(is_well))
}

fn first_record(folder: &audit::AuditDir, id: &str) -> Option<Record> {
    audit::Reader::open(folder, &SessionId::new(id)).ok()?.next()
}

/// Whether a pd hook began the log of this session.
pub fn was_recorded(folder: &audit::AuditDir, id: &str) -> bool {
    first_record(folder, id)
        .is_some_and(|record| !record.imported && !record.is_agent_pds() && record.reported.is_none())
}

fn check_rules(loaded: &config::Loaded) -> Vec<Check> {
    let fault = |problem: &config::Problem| match problem.is_organisations {
        true => Check::fault("Policy", problem.for_user(), "An administrator has to correct the file."),
        false => {
            Check::fault("Rules", problem.to_string(), "Correct the file: until then pd goes on without it.")
        }
    };
    let mut checks: Vec<_> = loaded.problems.iter().map(fault).collect();
    checks.extend(loaded.withheld.iter().map(|withheld| Check::note("Rules", withheld.to_string())));
    let rules = &loaded.rules;
    if checks.is_empty() {
        let files: Vec<_> = rules.files().map(|(_, file)| file.to_string_lossy()).collect();
        checks.push(Check::good(
            "Rules",
            if files.is_empty() { "the defaults".into() } else { files.join(", ") },
        ));
    }
    if let Some(hash) = rules.policy.hash.as_ref().filter(|_| !rules.policy.is_broken) {
        let gate = if rules.enforce { "the gate is on whatever the hook's flags, and " } else { "" };
        checks.push(Check::good(
            "Policy",
            format!("{hash}: {gate}it locks {}", count(rules.locked.len(), "rule")),
        ));
    }
    checks.extend(loaded.without_effect().into_iter().map(|note| Check::note("Rules", note)));
    checks
}

fn check_undo(hook: &HookCommand, audit: &Path, rules: &config::Config) -> Check {
    let store = Store::beside(audit, &rules.undo);
    let (size, place) = (ByteSize(store.size()), store.path().display());
    let used = size.display().si();
    let left = if size.0 > 0 { format!("; {used} of earlier copies are in {place}") } else { String::new() };
    if !hook.has("--undo") {
        Check::good("Undo", format!("off (see `pd install-hook --undo`){left}"))
    } else if rules.capture == Capture::Metadata {
        Check::note("Undo", format!("turned off by `capture: metadata`{left}"))
    } else {
        Check::good(
            "Undo",
            format!("on; {used} of {} used in {place}", ByteSize(rules.undo.max_size).display().si()),
        )
    }
}

/// The faults that the hook and the background jobs have noted.
fn check_standing_faults(folder: &audit::AuditDir) -> Vec<Check> {
    let check = |(name, fault): (String, audit::health::StandingFault)| {
        let topic = match name.as_str() {
            "chain-key" => "Key",
            "retention" => "Retention",
            _ => "Sink",
        };
        Check::fault(topic, fault.what, fault.fix)
    };
    match audit::health::list(folder) {
        Ok(faults) => faults.into_iter().map(check).collect(),
        Err(error) => vec![Check::note("Logs", format!("cannot read the notes of faults: {error}"))],
    }
}

/// agent-pd keeps tools' input and output in clear.
fn check_old_logs(folder: &audit::AuditDir, sessions: &[SessionId]) -> Option<Check> {
    let holds_secret = |record: Record| {
        let text = fields::all_text(&record.extra) + "\n" + &fields::all_text(&record.tool_input);
        Scanner::default()
            .scan(&text)
            .iter()
            .any(|hit| hit.tag == Tag::Secret && !describe::is_example(&text, hit, None, false))
    };
    let is_exposed = |id: &SessionId| {
        audit::Reader::open(folder, id)
            .is_ok_and(|log| log.take_while(Record::is_agent_pds).any(holds_secret))
    };
    let exposed = parallel::map(sessions, is_exposed);
    let ids: Vec<_> = sessions
        .iter()
        .zip(exposed)
        .filter(|(_, is_exposed)| *is_exposed)
        .map(|(id, _)| short_id(id.as_str()))
        .collect();
    let text = format!(
        "agent-pd's logs of {} hold secrets in clear: {}. Rotate them. Then strip those logs to metadata with \
         `retention: {{pii_retention: 1d}}` in your rules, or delete them with `pd compact --prune-older-than DAYS`.",
        count(ids.len(), "session"),
        ids[..ids.len().min(5)].join(", ")
    );
    (!ids.is_empty()).then(|| Check::note("Secrets", text))
}

/// Whether the hook can write its folder, and `pd report` will look there.
fn check_folder(written: &Path, read: &Path) -> Check {
    let name = written.display();
    let nearest = written.ancestors().find(|folder| folder.exists()).unwrap_or(written);
    match tempfile::tempfile_in(nearest).and_then(|mut file| file.write_all(b"\n")) {
        Err(error) => Check::fault(
            "Logs",
            format!("cannot write to {name}: {error}"),
            "Make it writable, or run `pd install-hook --audit-dir DIR`.",
        ),
        Ok(()) if written != read => {
            Check::note("Logs", format!("kept in {name}; to read them, give --audit-dir or set PD_AUDIT_DIR"))
        }
        Ok(()) => Check::good("Logs", format!("kept in {name}")),
    }
}
