//! `pd show`

use std::io::Write;

use super::sessions::{self, Choice, Logs};
use super::{Global, Status, stdout};
use crate::replay::Report;
use crate::view::story::Story;
use crate::view::{outline, safe, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Only the calls and prompts that hold this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// A line for each turn, without its calls
    #[arg(long)]
    brief: bool,
    /// Show prompts and commands in full
    #[arg(short, long)]
    verbose: bool,
}

pub fn run(args: &Args, global: &Global) -> anyhow::Result<Status> {
    let logs = Logs::filtered(global, &args.choice.filters)?;
    let (chosen, dismissals) = (logs.choose(&args.choice, args.grep.is_some())?, logs.dismissals());
    let grep = args.grep.as_ref().map(|text| text.to_lowercase());
    let story = Story {
        filter: &logs.filter,
        grep,
        is_brief: args.brief,
        verbose: args.verbose,
        width: style::width(),
    };
    // Each session is rendered as it is read, so that only the text is kept.
    let (stories, status) = sessions::each(&chosen.sessions, |id| {
        let (mut report, mut text) = (Report::build(logs.sources(), id, |_, _| true)?, Vec::new());
        report.mark_dismissed(&dismissals);
        if !story.write(&mut text, &report)? {
            sessions::warn_of_damage(id, &report.overview.damage);
        }
        Ok((report.overview, text))
    });
    let mut shown: Vec<_> = stories.iter().filter(|(_, text)| !text.is_empty()).collect();
    shown.sort_by_key(|(overview, _)| overview.started);
    let mut out = stdout();
    for (index, (_, text)) in shown.iter().enumerate() {
        write!(out, "{}", if index > 0 { "\n" } else { "" })?;
        out.write_all(text)?;
    }
    match (&args.grep, args.choice.is_many()) {
        _ if !shown.is_empty() => {}
        _ if chosen.sessions.is_empty() => writeln!(out, "{}", chosen.why_none)?,
        (Some(text), true) => writeln!(out, "No call or prompt matches --grep {}.", safe::line(text))?,
        (Some(text), false) => writeln!(
            out,
            "No call or prompt of this session matches --grep {}; --all searches every one.",
            safe::line(text)
        )?,
        (None, _) => writeln!(out, "There is no prompt or call to show.")?,
    }
    // A session that holds no content could not be searched, and that has to be said even if it is not shown.
    let is_noted = |(overview, text): &&(crate::replay::Overview, Vec<u8>)| {
        !text.is_empty() || overview.metadata_records > 0
    };
    outline::write_ending(
        &mut out,
        Vec::new(),
        &Vec::from_iter(stories.iter().filter(is_noted).map(|(overview, _)| overview)),
        story.width,
    )?;
    Ok(status.max(chosen.status))
}
