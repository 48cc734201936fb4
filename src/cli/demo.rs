//! `pd demo`

use std::fs;
use std::io::Write;
use std::path::Path;

use chrono::{TimeDelta, Utc};
use owo_colors::OwoColorize;

use super::{Global, Status, stdout, undo};
use crate::audit::{self, AuditDir, ChainKey, Options};
use crate::clients::{self, Decoded, Event};
use crate::config::Config;
use crate::config::locations;
use crate::hook::live::Hook;
use crate::model::{ClientKind, SessionId, ToolKind};
use crate::replay::{Report, Sources};
use crate::view::text::Text;
use crate::view::{self, safe, style};

const DRAFTS: [(&str, &str); 2] =
    [("launch-plan.md", "Open on the first of May.\n"), ("prices.csv", "mug,12\nteapot,30\n")];

pub fn run() -> anyhow::Result<Status> {
    let temp = tempfile::tempdir()?;
    let home = temp.path().canonicalize()?.to_string_lossy().into_owned();
    let project = format!("{home}/shop");
    let client = clients::get(ClientKind::default());
    let sessions = client.setup().demo_sessions(&home, &project)?;

    let folder = AuditDir::new(locations::usual_audit_dir(&home));
    let hook = Hook {
        client,
        folder: &folder,
        home: &home,
        rules_file: None,
        projects_dir: None,
        project: Some(&project),
        enforce: false,
        undo: false,
        redact: false,
    };
    let start = Utc::now() - TimeDelta::minutes(5);
    for (step, mut payload) in (0..).zip(sessions.findings) {
        (payload.session_id, payload.cwd) = ("demo".into(), project.clone());
        hook.handle(&payload, || start + TimeDelta::seconds(7 * step)).stored?;
    }

    let id = SessionId::new("demo");
    let mut out = stdout();
    writeln!(out, "A made-up session, recorded in a temp folder. No command was run.\n\n$ pd verify")?;
    let verification = audit::verify(&folder, &id, &ChainKey::from_env()?, Options::default());
    view::verify::text(&mut out, &verification)?;
    writeln!(out, "\n$ pd report")?;
    let rules = Config::default();
    let sources = Sources::new(&folder, &rules);
    Text::for_terminal(style::width(), false)
        .reports(&mut out, &[Report::build(sources, &id, |_, _| false)?])?;
    out.flush()?;
    let undone = lose_and_undo(Hook { undo: true, ..hook }, &project, sessions.loss)?;
    writeln!(out, "\nTo record your own sessions, with undo: pd setup")?;
    Ok(Status::of_check(verification.is_intact()).max(undone))
}

/// Makes a folder, removes it while the subagent's `rm -r` would run, and has `pd undo` bring it back.
fn lose_and_undo(hook: Hook<'_>, project: &str, events: Vec<Decoded>) -> anyhow::Result<Status> {
    let drafts = Path::new(project).join("drafts");
    fs::create_dir(&drafts)?;
    DRAFTS.iter().try_for_each(|(name, text)| fs::write(drafts.join(name), text))?;

    let mut out = stdout();
    writeln!(out, "\nIn a second session, a subagent calls `rm -r drafts`. The demo really removes")?;
    writeln!(out, "that folder, which it made. When the turn ends, you are told:\n")?;
    for mut payload in events {
        (payload.session_id, payload.cwd) = ("tidy".into(), project.into());
        let handled = hook.handle(&payload, Utc::now);
        handled.stored?;
        for line in handled.decision.messages.iter().flat_map(|text| safe::wrap(text, style::width() - 2)) {
            writeln!(out, "  {}", line.yellow())?;
        }
        if matches!(&payload.event, Event::BeforeCall(call) if call.action.kind() == ToolKind::Shell) {
            fs::remove_dir_all(&drafts)?;
        }
    }

    writeln!(out, "\n$ pd undo --yes")?;
    out.flush()?;
    // An empty rules file keeps the user's own out of the demo.
    let rules = Path::new(hook.home).join("rules.yaml");
    fs::write(&rules, "")?;
    let global =
        Global { audit_dir: Some(hook.folder.path().into()), rules: Some(rules), ..Global::default() };
    let mut args = undo::Args::default();
    args.yes = true;
    let status = undo::run(&args, &global)?;
    let is_back =
        |(name, text): &(&str, &str)| fs::read(drafts.join(name)).is_ok_and(|now| now == text.as_bytes());
    Ok(status.max(Status::of_check(DRAFTS.iter().all(is_back))))
}
