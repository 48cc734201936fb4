//! The list of commands in `pd --help`, grouped by task.

use clap::Command;

use crate::view::{safe, style};

const GROUPS: &[(&str, &str)] = &[
    ("Every day", "status show report list watch secrets"),
    ("Put things right", "diff undo allow dismiss"),
    ("Look deeper", "summary query export judge"),
    ("Set up", "setup demo doctor install-hook uninstall-hook import"),
    ("Tune the rules", "rules check classify"),
    ("Keep and ship the logs", "verify compact sink alerts"),
    ("For clients and shells", "hook serve mcp completions man"),
];
const NAME_WIDTH: usize = 16;

pub fn grouped(command: Command) -> Command {
    let (header, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{header}{title}:{header:#}\n");
        for below in names.split(' ').filter_map(|name| command.find_subcommand(name)) {
            let about = below.get_about().map(ToString::to_string).unwrap_or_default();
            let about = safe::wrap(&about, style::width().min(100) - NAME_WIDTH - 2)
                .join(&format!("\n  {:NAME_WIDTH$}", ""));
            list += &format!("  {literal}{:NAME_WIDTH$}{literal:#}{about}\n", below.get_name());
        }
        list.push('\n');
    }
    command.help_template(format!("{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let command = crate::cli::Cli::command();
        let all: BTreeSet<_> = command.get_subcommands().map(Command::get_name).collect();
        assert_eq!(all, GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect());
    }
}
