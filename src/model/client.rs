//! What the client-neutral code needs to know about a client. Each client in `clients/` fills this in.

use super::named_enum;

named_enum! {
    /// A program that runs coding agents. A record that names no client is Claude Code's.
    #[derive(Default)]
    ClientKind {
        #[default]
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Copilot = "copilot",
        OpenCode = "opencode",
    }
}

impl ClientKind {
    /// The maker of its usual models, as OpenTelemetry names it. A client that has no usual one stands for itself.
    pub fn provider(self) -> &'static str {
        match self {
            Self::Claude => "anthropic",
            Self::Codex => "openai",
            Self::Gemini => "gcp.gemini",
            Self::Copilot | Self::OpenCode => self.name(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct ClientProfile {
    pub kind: ClientKind,
    /// The name by which its makers call it.
    pub title: &'static str,
    /// Whether the client puts a hook's question to the user. If not, the gate denies where it would ask.
    pub can_ask: bool,
    /// Whether an event says that a call was refused. If not, the gate's denial ends the call.
    pub reports_refusals: bool,
    /// Whether a hook that exits with an error makes the client deny the call.
    pub denies_on_failure: bool,
    /// If a project can set variables for the client's hooks, the only ones that the hook may use.
    pub trusted_variables: Option<&'static [&'static str]>,
    /// The tools that every subagent has, whatever its definition says.
    pub tools_always_given: &'static [&'static str],
    /// Former names of tools, each with its present name, in lower case.
    pub tool_aliases: &'static [(&'static str, &'static str)],
    pub paths: ClientPaths,
}

/// A client's files, in lower case. A folder stands for all that is in it.
#[derive(Clone, Copy)]
pub struct ClientPaths {
    /// The name of its folder in a project.
    pub folder: &'static str,
    /// Its usual configuration folder, from the home.
    pub config: &'static str,
    /// Its settings files, within that folder. A name may start with `*`.
    pub settings: &'static [&'static str],
    /// Its settings files in a project that lie outside that folder.
    pub settings_anywhere: &'static [&'static str],
    /// The absolute folders of the settings that an administrator sets.
    pub managed: &'static [&'static str],
    /// Other files that decide what an agent may do, within that folder.
    pub control: &'static [&'static str],
    /// The same, within the user's configuration folder only.
    pub control_in_config: &'static [&'static str],
    pub control_in_home: &'static [&'static str],
    /// The same, below any folder.
    pub control_anywhere: &'static [&'static str],
    pub credentials_in_home: &'static [&'static str],
    pub working_in_home: &'static [&'static str],
    pub readable_in_home: &'static [&'static str],
    /// The fields from here on are within the user's configuration folder.
    pub credentials: &'static [&'static str],
    /// Folders that agents write to as a matter of course.
    pub working: &'static [&'static str],
    /// The same, as a top folder and the name of a folder at any depth below one of its subfolders.
    pub working_below: &'static [(&'static str, &'static str)],
    /// Folders that agents read as a matter of course.
    pub readable: &'static [&'static str],
}

impl ClientPaths {
    /// No files, for a client's table to start from.
    pub const NONE: Self = Self {
        folder: "",
        config: "",
        settings: &[],
        settings_anywhere: &[],
        managed: &[],
        control: &[],
        control_in_config: &[],
        control_in_home: &[],
        control_anywhere: &[],
        credentials_in_home: &[],
        working_in_home: &[],
        readable_in_home: &[],
        credentials: &[],
        working: &[],
        working_below: &[],
        readable: &[],
    };
}
