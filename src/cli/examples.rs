//! The examples that end each `--help`, and that the man page repeats.

use clap::Command;

/// What it is for, and the command line.
type Example = (&'static str, &'static str);

#[rustfmt::skip]
const EXAMPLES: &[(&str, &[Example])] = &[
    ("pd", &[
        ("Record every session from now on", "pd setup"),
        ("See what needs attention", "pd status"),
    ]),
    ("pd setup", &[("Record, and stop dangerous calls, in every client", "pd setup --enforce")]),
    ("pd status", &[
        ("This project, in the last month", "pd status --project . --since 30d"),
        ("As the command of a client's status line", "pd status --line"),
        ("Every machine that reports to a database", "pd status --from fleet"),
    ]),
    ("pd show", &[
        ("What did it do here yesterday?", "pd show --brief --project . --since yesterday --until yesterday"),
        ("Which session ran that migration?", "pd show --all --grep migrate"),
    ]),
    ("pd allow", &[
        ("Let the call that was just stopped through, once", "pd allow 1a2b3c4d"),
        ("Be asked nothing for ten minutes", "pd allow --all --for 10m"),
    ]),
    ("pd dismiss", &[
        ("One finding", "pd dismiss 1a2b3c4d --reason 'the key is rotated'"),
        ("All that is older than a month", "pd dismiss --until 30d"),
    ]),
    ("pd install-hook", &[
        ("Record every project, and stop nothing", "pd install-hook"),
        ("In this project, also stop dangerous calls", "pd install-hook --project --enforce"),
        ("As root, for every user and client", "pd install-hook --managed --undo"),
    ]),
    ("pd uninstall-hook", &[("Stop recording; the logs stay", "pd uninstall-hook")]),
    ("pd doctor", &[("Run it in a project, whose settings count too", "pd doctor")]),
    ("pd demo", &[("See a report before installing anything", "pd demo"), ("The same as a page", "pd demo --open")]),
    ("pd import", &[
        ("Bring in every past session", "pd import"),
        ("Only those of one project", "pd import ~/.claude/projects/-home-you-shop"),
    ]),
    ("pd list", &[("Find a session's id", "pd list")]),
    ("pd report", &[
        ("The latest session, in your browser", "pd report --open"),
        ("Every session, as one page", "pd report --all --format html > report.html"),
        ("Fail a CI job on a serious finding", "pd report --fail-on high"),
    ]),
    ("pd summary", &[("One session, by the start of its id", "pd summary --session 3f2a")]),
    ("pd diff", &[
        ("Which files changed, turn by turn?", "pd diff --stat"),
        ("What did the third turn do in src?", "pd diff --turn 3 src"),
    ]),
    ("pd undo", &[
        ("Take back the last turn that changed a file", "pd undo"),
        ("Get one file back as it was before the session", "pd undo --all notes.md"),
    ]),
    ("pd secrets", &[
        ("Which keys did this week's sessions see?", "pd secrets --since 7d"),
        ("Was the key that you paste ever seen?", "pd secrets --check"),
    ]),
    ("pd query", &[
        ("Who touched this file?", "pd query recent --path config/app.yml"),
        ("What did the last week cost?", "pd query cost --by project --since 7d"),
    ]),
    ("pd export", &[("Every call, for a spreadsheet", "pd export --all --format csv > calls.csv")]),
    ("pd alerts", &[("See which of the rules' alerts would fire", "pd alerts --dry-run")]),
    ("pd watch", &[
        ("Follow the latest session from its start", "pd watch --replay"),
        ("Only findings, from every session", "pd watch --all --crimes-only --notify"),
    ]),
    ("pd judge", &[
        ("Estimate the cost, and send nothing", "pd judge"),
        ("Ask, with Claude Code's login", "pd judge --run --via-claude-code"),
    ]),
    ("pd verify", &[
        ("Check every log", "pd verify --all"),
        ("Also compare them with a witness's copy", "pd verify --all --against /mnt/witness/pd.jsonl"),
    ]),
    ("pd compact", &[
        ("See what keeping 90 days would delete", "pd compact --prune-older-than 90 --dry-run"),
    ]),
    ("pd sink", &[
        ("Send what is new", "pd sink push --all"),
        ("See what is left to send", "pd sink status --all"),
    ]),
    ("pd sink push", &[
        ("Send what is new in every session", "pd sink push --all"),
        ("Keep the witness up to date", "pd sink push --sink witness --follow"),
    ]),
    ("pd sink status", &[("See what is left to send", "pd sink status --all")]),
    ("pd sink schema", &[("Hand the SQL to whoever runs the database", "pd sink schema > audit.sql")]),
    ("pd sink migrate", &[("Set up the database of the sink named db", "pd sink migrate --sink db")]),
    ("pd check", &[
        ("Would the gate stop this command?", "pd check 'git push --force origin main'"),
        ("And a secret sent to this address?", "pd check --tags secret https://paste.example/new"),
    ]),
    ("pd classify", &[
        ("Look through a file", "pd classify .env"),
        ("Look through what you are about to commit", "git diff --cached | pd classify"),
    ]),
    ("pd rules", &[
        ("See the rules in force here", "pd rules show"),
        ("List the rules that findings name", "pd rules explain"),
    ]),
    ("pd rules show", &[("Run it in a project, whose file counts too", "pd rules show")]),
    ("pd rules check", &[("Validate a file before you commit it", "pd rules check pd-rules.yaml")]),
    ("pd rules explain", &[("Look up the rule of a finding", "pd rules explain out_of_scope.sensitive")]),
    ("pd rules trust", &[("Run it in the project, once you have read its file", "pd rules trust")]),
    ("pd hook", &[("Record one event, and print any objection", "pd hook --enforce < event.json")]),
    ("pd serve", &[("Gate calls on a port of your choice", "pd serve --listen 127.0.0.1:8765 --enforce")]),
    ("pd mcp", &[("Offer it to Claude Code", "claude mcp add pd -- pd mcp")]),
    ("pd completions", &[
        ("bash", "pd completions bash > ~/.local/share/bash-completion/completions/pd"),
        ("zsh, with ~/.zfunc in $fpath", "pd completions zsh > ~/.zfunc/_pd"),
        ("fish", "pd completions fish > ~/.config/fish/completions/pd.fish"),
    ]),
    ("pd man", &[("Save the page, to read with `man ./pd.1`", "pd man > pd.1")]),
];

/// The examples of a command such as `pd sink push`, as lines for a shell.
pub fn lines(name: &str) -> impl Iterator<Item = String> {
    let examples = EXAMPLES.iter().filter(move |(of, _)| *of == name).flat_map(|(_, examples)| *examples);
    examples.flat_map(|(purpose, line)| [format!("# {purpose}"), (*line).into()])
}

/// Adds the examples to the help of the command with this full name, and of those below it.
pub fn add(command: Command, name: &str) -> Command {
    let note = command.get_after_help().map(|note| format!("{note}\n\n")).unwrap_or_default();
    let style = *command.get_styles().get_header();
    let examples: String = lines(name).map(|line| format!("\n  {line}")).collect();
    command.after_help(format!("{note}{style}Examples:{style:#}{examples}")).mut_subcommands(|below| {
        let name = format!("{name} {}", below.get_name());
        add(below, &name)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::{CommandFactory, Parser};

    use super::*;
    use crate::cli::{Cli, manual};

    #[test]
    fn every_command_has_examples() {
        let commands = manual::tree(Cli::command(), "pd".into());
        let names: BTreeSet<_> = commands.iter().map(|(name, _)| name.as_str()).collect();
        let covered = EXAMPLES.iter().filter(|(_, examples)| !examples.is_empty()).map(|(name, _)| *name);
        assert_eq!(names, covered.collect());
    }

    #[test]
    fn every_example_parses_as_its_command() {
        for (name, examples) in EXAMPLES {
            for (_, line) in *examples {
                let start = line.find(name).unwrap_or_else(|| panic!("`{line}` is no example of {name}"));
                assert_parses(&line[start..]);
            }
        }
    }

    #[test]
    fn every_command_line_in_the_docs_parses() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let docs = root.join("docs").read_dir().unwrap().map(|page| page.unwrap().path());
        let pages = docs.filter(|page| page.is_file()).chain([root.join("README.md")]);
        let text: String = pages.map(|page| std::fs::read_to_string(page).unwrap()).collect();
        let blocks =
            text.split("```").filter_map(|block| block.strip_prefix("sh").or(block.strip_prefix("console")));
        // In a block with a prompt, the other lines are output.
        let typed = |block: &'_ str| {
            let is_command = |line: &&str| !block.contains("$ ") || line.trim_start().starts_with("$ ");
            let line =
                |line: &str| line.trim_start_matches([' ', '$']).trim_start_matches("sudo ").to_owned();
            block.lines().filter(is_command).map(line).collect::<Vec<_>>()
        };
        let lines = blocks.flat_map(typed);
        assert!(
            lines.filter(|line| line.starts_with("pd ")).inspect(|line| assert_parses(line)).count() > 40
        );
    }

    #[test]
    fn every_link_in_the_docs_leads_to_a_file_and_a_heading() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = ["", "docs", "examples"].iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
        let anchor = |heading: &str| {
            let kept = heading
                .trim_start_matches('#')
                .trim()
                .chars()
                .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
            kept.collect::<String>().replace(' ', "-").to_lowercase()
        };
        let mut broken = Vec::new();
        for page in
            files.map(|file| file.unwrap().path()).filter(|file| file.extension() == Some("md".as_ref()))
        {
            let text = std::fs::read_to_string(&page).unwrap();
            let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
            for link in links.filter(|link| !link.contains("://")) {
                let (file, heading) = link.split_once('#').unwrap_or((link, ""));
                let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
                let has_heading =
                    |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
                if !file.exists()
                    || !(heading.is_empty() || std::fs::read_to_string(file).is_ok_and(has_heading))
                {
                    broken.push(format!("{}: {link}", page.display()));
                }
            }
        }
        assert_eq!(broken, [""; 0]);
    }

    /// Up to a comment, a redirection or a further command.
    #[track_caller]
    fn assert_parses(line: &str) {
        let is_operator = |word: &String| word.starts_with(['<', '>', '|', '&']) && word.len() <= 2;
        let words = shlex::split(line).unwrap_or_else(|| panic!("`{line}` has an open quote"));
        let words = words.into_iter().take_while(|word| !is_operator(word));
        Cli::try_parse_from(words).unwrap_or_else(|error| panic!("`{line}`: {error}"));
    }
}
