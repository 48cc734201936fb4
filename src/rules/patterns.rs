//! Lists of regular expressions, command patterns and hosts.

use fancy_regex::{Regex, RegexBuilder};
use serde::{Serialize, Serializer};

use super::command_matches;

/// Case-insensitive regular expressions, with lookaround.
#[derive(Clone, Debug)]
pub struct Patterns(pub(super) Vec<Regex>);

impl Patterns {
    const BACKTRACK_LIMIT: usize = 1_000_000;

    pub(super) fn compile(pattern: &str) -> Result<Regex, String> {
        let built =
            RegexBuilder::new(pattern).case_insensitive(true).backtrack_limit(Self::BACKTRACK_LIMIT).build();
        built.map_err(|error| format!("`{pattern}` is not a regular expression: {error}"))
    }

    /// The text matched by the first pattern that matches. One that runs out of steps matches the whole
    /// command, or padding would get a command past it.
    pub fn find<'a>(&self, command: &'a str) -> Option<&'a str> {
        self.0
            .iter()
            .find_map(|regex| regex.find(command).map_or(Some(command), |found| Some(found?.as_str())))
    }
}

impl Serialize for Patterns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Regex::as_str))
    }
}

/// Commands, as in `Bash(...)` permission rules.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CommandPatterns(pub(super) Vec<String>);

impl CommandPatterns {
    /// Takes a pattern with or without the `Bash(...)` that it has in the settings.
    pub(super) fn parse(pattern: &str) -> Result<String, String> {
        Ok(pattern.strip_prefix("Bash(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(pattern).into())
    }

    pub fn matches(&self, simple_command: &str) -> bool {
        self.0.iter().any(|pattern| command_matches(pattern, simple_command))
    }
}

/// Host names, where `*.example.com` stands for every name below `example.com`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hosts(pub(super) Vec<String>);

impl Hosts {
    pub(super) fn parse(pattern: &str) -> Result<String, String> {
        let host = canonical(pattern);
        let name = host.strip_prefix("*.").unwrap_or(&host);
        let has_port = name.contains(':') && name.parse::<std::net::Ipv6Addr>().is_err();
        if name.is_empty() || has_port || name.contains(['/', '@', '*', ',', ' ']) {
            return Err(format!(
                "`{pattern}` is not a host; write api.example.com or \"*.example.com\", with no scheme, port or path"
            ));
        }
        Ok(host)
    }

    pub fn matches(&self, host: &str) -> bool {
        let host = canonical(host);
        self.0
            .iter()
            .any(|pattern| pattern.strip_prefix('*').map_or(*pattern == host, |end| host.ends_with(end)))
    }
}

fn canonical(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase()
}
