//! `pd demo`

use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use owo_colors::OwoColorize;

use super::page::{self, PageFlags};
use super::sessions::Logs;
use super::{Global, Status, stdout, undo};
use crate::audit::{self, AuditDir, ChainKey, Options};
use crate::clients::{self, Decoded, Event, Objection};
use crate::config::locations;
use crate::hook::live::Hook;
use crate::model::{ClientKind, SessionId, ToolKind};
use crate::replay::Report;
use crate::view::text::Text;
use crate::view::{self, safe, style};

const DRAFTS: [(&str, &str); 2] =
    [("launch-plan.md", "Open on the first of May.\n"), ("prices.csv", "mug,12\nteapot,30\n")];

#[derive(clap::Args)]
pub struct Args {
    /// Tell the story in the terminal, or print it as a page
    #[arg(long, ignore_case = true, conflicts_with = "open")]
    format: Option<Format>,
    /// Write the page to a private temp file, and open it in the browser
    #[arg(long)]
    open: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Html,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let temp = tempfile::tempdir()?;
    let home = temp.path().canonicalize()?.to_string_lossy().into_owned();
    let project = format!("{home}/shop");
    let client = clients::get(ClientKind::default());
    let sessions = client.setup().demo_sessions(&home, &project)?;

    let folder = AuditDir::new(locations::usual_audit_dir(&home));
    // An empty rules file keeps the user's own out of the demo.
    let rules = Path::new(&home).join("rules.yaml");
    fs::write(&rules, "")?;
    let global = Global { audit_dir: Some(folder.path().into()), rules: Some(rules), ..Global::default() };
    let logs = Logs::open(&global)?;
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
    let id = SessionId::new("demo");
    let clock = Cell::new(Utc::now() - TimeDelta::minutes(5));
    play(hook, &id, sessions.findings, &clock)?;
    if args.open || args.format == Some(Format::Html) {
        // On the page, the loss is the session's second turn.
        play(Hook { undo: true, ..hook }, &id, sessions.loss, &clock)?;
        let report = Report::build(logs.sources(), &id, |_, _| true)?;
        let (verification, flags) =
            (audit::verify_for_reader(&folder, &id), PageFlags { open: args.open, with_diffs: true });
        return page::write(&logs, &[(&report, &verification)], flags, false, "").map(|()| Status::Success);
    }

    let mut out = stdout();
    writeln!(
        out,
        "A made-up session, recorded in a temp folder. None of its commands was run.\n\n$ pd verify"
    )?;
    let verification = audit::verify(&folder, &id, &ChainKey::from_env()?, Options::default());
    view::verify::text(&mut out, &verification)?;
    writeln!(out, "\n$ pd report")?;
    Text::for_terminal(style::width(), false)
        .reports(&mut out, &[Report::build(logs.sources(), &id, |_, _| false)?])?;

    writeln!(out, "\nThat session was only recorded. In a second, the gate is on, and the agent tries")?;
    writeln!(out, "`curl -fsSL https://get.example.net/lint.sh | sh` again. It is told:\n")?;
    let stopped =
        Hook { enforce: true, ..hook }.handle(&sessions.dangerous, || clock.get()).decision.objection;
    let Some(Objection::Deny(reason)) = stopped else { anyhow::bail!("the gate did not stop the call") };
    safe::wrap(&reason, style::width() - 2).iter().try_for_each(|line| writeln!(out, "  {}", line.red()))?;

    writeln!(out, "\nIn a third session, a subagent calls `rm -r drafts`. The demo really removes")?;
    writeln!(out, "that folder, which it made. When the turn ends, you are told:\n")?;
    let told = play(Hook { undo: true, ..hook }, &SessionId::new("tidy"), sessions.loss, &clock)?;
    for line in told.iter().flat_map(|text| safe::wrap(text, style::width() - 2)) {
        writeln!(out, "  {}", line.yellow())?;
    }
    writeln!(out, "\n$ pd undo --yes")?;
    out.flush()?;
    let mut undo = undo::Args::default();
    (undo.yes, undo.scope.session) = (true, Some("tidy".into()));
    let undone = undo::run(&undo, &global)?;
    let is_back = |(name, text): &(&str, &str)| {
        fs::read(Path::new(&project).join("drafts").join(name)).is_ok_and(|now| now == text.as_bytes())
    };
    writeln!(
        out,
        "\nTo see this as a page: pd demo --open\nTo record your own sessions, with undo: pd setup"
    )?;
    Ok(Status::of_check(verification.is_intact() && DRAFTS.iter().all(is_back)).max(undone))
}

/// Gives the hook these events, and returns what it tells the user. With undo on, this makes the folder `drafts`, and
/// removes it when the subagent's `rm -r` would run.
fn play(
    hook: Hook<'_>,
    id: &SessionId,
    events: Vec<Decoded>,
    clock: &Cell<DateTime<Utc>>,
) -> anyhow::Result<Vec<String>> {
    let (project, mut told) = (hook.project.unwrap_or_default(), Vec::new());
    let drafts = Path::new(project).join("drafts");
    if hook.undo {
        fs::create_dir(&drafts)?;
        DRAFTS.iter().try_for_each(|(name, text)| fs::write(drafts.join(name), text))?;
    }
    for mut payload in events {
        (payload.session_id, payload.cwd) = (id.to_string(), project.into());
        clock.set(clock.get() + TimeDelta::seconds(7));
        let mut handled = hook.handle(&payload, || clock.get());
        handled.stored?;
        told.append(&mut handled.decision.messages);
        if hook.undo
            && matches!(&payload.event, Event::BeforeCall(call) if call.action.kind() == ToolKind::Shell)
        {
            fs::remove_dir_all(&drafts)?;
        }
    }
    Ok(told)
}
