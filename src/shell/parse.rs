//! Bash text to a [`Script`].

use super::ast::Script;

pub struct Parsed {
    pub script: Script,
    /// Why `script` may lack commands that would run.
    pub incomplete: Option<&'static str>,
}

pub fn parse(_text: &str) -> Parsed {
    Parsed { script: Vec::new(), incomplete: None }
}
