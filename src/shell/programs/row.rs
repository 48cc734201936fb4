//! A row of the table: what a program does with its arguments. Lists of names are separated by spaces.

use super::call::Call;
use super::conditions::{Risks, When};
use super::hosting::SERVICE;
use crate::model::CommandRisk;
use crate::shell::value::Value;
use crate::shell::walk::Walker;

/// What an operand, or the value of an option, is to the program.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Nothing that matters here.
    Text,
    /// A pattern or a program text. Given by an option, it takes the place of the first operand.
    Pattern,
    /// A file that holds the `Pattern`.
    PatternFile,
    /// A file whose content is shown or passed on.
    Input,
    /// A file that is used without being shown.
    Used,
    /// A file that is packed or uploaded.
    Packed,
    Listed,
    /// A file that receives the program's output.
    Output,
    /// A file that is changed in place.
    Edited,
    Created,
    /// A file whose mode or owner changes.
    Attributes,
    Deleted,
    /// A pattern for the names of the files to search.
    NameFilter,
    /// A pattern for the files that are left out of a copy.
    Excluded,
    /// Any other rule for which files are copied.
    FileFilter,
    /// A file of such rules.
    FilterFile,
    /// The folder to work in.
    Folder,
    /// A URL or host that is reached.
    Address,
    /// Text that is sent.
    Sent,
    /// Text that is sent, or the content of a file after `@`.
    Body,
    /// A form field: `name=text`, `name=@file`, `name=<file` or `name@file`.
    Field,
    Header,
    /// A password or token for the service that is reached.
    Login,
    /// Statements for a database.
    Query,
    /// A command line for a shell.
    Shell,
    /// A command line for a shell on another machine. As an operand, it takes all the words that follow.
    RemoteShell,
    /// Code for a framework's console.
    Console,
    /// A program to run, with all the words that follow.
    Command,
    /// Like `Command`, in a container.
    RemoteCommand,
    /// All the words that follow, left to the handler.
    Rest,
}

/// What an option that takes no value changes. A name may be `--option=value`, to match only that value.
#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    Recursive,
    /// Inputs are used, but not shown.
    Quiet,
    /// Inputs are edited in place.
    InPlace,
    /// What the destination holds and the source does not is deleted.
    Mirrors,
    Appends,
    Decodes,
    /// It is listed only because it is known to take no value.
    Ignored,
    /// Nothing is changed.
    DryRun,
    Risk(CommandRisk),
}

/// What a program prints.
#[derive(Clone, Copy, PartialEq)]
pub enum Prints {
    /// Output that holds none of its input, and nothing else that needs tracking.
    Facts,
    /// Its input as it is.
    Same,
    /// Its input in another form.
    Filtered,
    Environment,
    Unseen,
}

/// Takes the place of the roles for an irregular program, and returns what it prints.
pub type Handler = fn(&mut Walker, &Call) -> Value;

#[derive(Clone, Copy)]
pub struct Program {
    pub names: &'static str,
    /// The options that take a value. They hold for subcommands too.
    pub options: &'static [(&'static str, Role)],
    /// The role of each operand; the last one repeats.
    pub operands: &'static [Role],
    pub switches: &'static [(&'static str, Switch)],
    /// Switches that are always on.
    pub always: &'static [Switch],
    /// What the command risks, and when. They hold for subcommands too, and never for a dry run.
    pub risks: Risks,
    pub subcommands: &'static [Program],
    pub prints: Prints,
    /// The host that it contacts when no argument names one; empty if that host is unknown.
    pub host: Option<&'static str>,
    pub publishes: bool,
    pub opaque: bool,
    pub polls: bool,
    pub handler: Option<Handler>,
}

/// A program that does nothing to files but what its row says.
pub const fn pure(names: &'static str) -> Program {
    Program {
        names,
        options: &[],
        operands: &[Role::Text],
        switches: &[],
        always: &[],
        risks: &[],
        subcommands: &[],
        prints: Prints::Facts,
        host: None,
        publishes: false,
        opaque: false,
        polls: false,
        handler: None,
    }
}

/// A program that prints its files, or else its standard input, in some form.
pub const fn filter(names: &'static str) -> Program {
    pure(names).operands(&[Role::Input]).prints(Prints::Filtered)
}

/// A program that may change any file, and print anything.
pub const fn tool(names: &'static str) -> Program {
    Program { opaque: true, ..pure(names).prints(Prints::Unseen) }
}

/// A program that runs the command that follows its options.
pub const fn wrapper(names: &'static str) -> Program {
    pure(names).operands(&[Role::Command])
}

/// A command that destroys something which git does not hold.
pub const fn destroyer(names: &'static str) -> Program {
    tool(names).risks(&[(CommandRisk::DestroysRemote, When::Always)])
}

/// The command line of a hosted service. It has too many commands to list, so they are told by their verbs.
pub const fn service(names: &'static str) -> Program {
    tool(names).risks(SERVICE)
}

/// A command that sends the project to a host.
pub const fn uploader(names: &'static str, host: &'static str) -> Program {
    Program { publishes: true, ..tool(names).host(host) }
}

/// A command that publishes the project as a package.
pub const fn publisher(names: &'static str, host: &'static str) -> Program {
    uploader(names, host).risks(&[(CommandRisk::Releases, When::Not(&When::Local))])
}

impl Program {
    pub const fn options(self, options: &'static [(&'static str, Role)]) -> Self {
        Self { options, ..self }
    }

    pub const fn operands(self, operands: &'static [Role]) -> Self {
        Self { operands, ..self }
    }

    pub const fn switches(self, switches: &'static [(&'static str, Switch)]) -> Self {
        Self { switches, ..self }
    }

    pub const fn always(self, always: &'static [Switch]) -> Self {
        Self { always, ..self }
    }

    pub const fn risks(self, risks: Risks) -> Self {
        Self { risks, ..self }
    }

    pub const fn subcommands(self, subcommands: &'static [Program]) -> Self {
        Self { subcommands, ..self }
    }

    pub const fn prints(self, prints: Prints) -> Self {
        Self { prints, ..self }
    }

    pub const fn host(self, host: &'static str) -> Self {
        Self { host: Some(host), ..self }
    }

    pub const fn polls(self) -> Self {
        Self { polls: true, ..self }
    }

    pub const fn handler(self, handler: Handler) -> Self {
        Self { handler: Some(handler), ..self }
    }

    pub fn operand_role(&self, index: usize) -> Role {
        self.operands.get(index).or(self.operands.last()).copied().unwrap_or(Role::Text)
    }
}

pub fn is_listed(names: &str, name: &str) -> bool {
    let (names, name) = (names.as_bytes(), name.as_bytes());
    let is_gap = |at: usize| names.get(at).is_none_or(u8::is_ascii_whitespace);
    let Some(last_start) = names.len().checked_sub(name.len()).filter(|_| !name.is_empty()) else {
        return false;
    };
    let is_here =
        |at: usize| is_gap(at.wrapping_sub(1)) && is_gap(at + name.len()) && names[at..].starts_with(name);
    // Looking for the first letter is several times faster than splitting the list.
    memchr::memchr_iter(name[0], &names[..=last_start]).any(is_here)
        && !name.iter().any(u8::is_ascii_whitespace)
}

pub fn row(table: &'static [Program], name: &str) -> Option<&'static Program> {
    table.iter().find(|program| is_listed(program.names, name))
}
