//! Lists of command patterns and of hosts.

use serde::Serialize;

use super::wildcard::{command_matches, exact_command};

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

    /// Whether a pattern spells out all of `text`, with no wildcard.
    pub fn has_exact(&self, text: &str) -> bool {
        self.0.contains(&exact_command(text))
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
        if name.is_empty()
            || has_port
            || name.contains(['/', '@', '*', ','])
            || name.contains(char::is_whitespace)
        {
            return Err(format!(
                "`{pattern}` is not a host; write api.example.com or \"*.example.com\", with no scheme, port or path"
            ));
        }
        Ok(host)
    }

    /// The hosts that are in both lists.
    pub(super) fn within(&self, other: &Self) -> Self {
        let ours = self.0.iter().filter(|host| other.matches(host));
        let theirs = other.0.iter().filter(|host| self.matches(host) && !self.0.contains(host));
        Self(ours.chain(theirs).cloned().collect())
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
