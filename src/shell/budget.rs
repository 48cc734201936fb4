//! The bounds on a walk. Loops, functions and variables let a short text stand for any amount of work, so whatever
//! can be walked or copied more than once is paid for by its size.

use std::rc::Rc;

use super::value::Value;
use super::walk::Walker;

/// How deep commands and expansions may lie in one another, by any means. It bounds the stack.
const MOST_DEPTH: usize = 200;
/// The work allowed, in bytes: this much, and so much more for each byte of the command. Once it is spent, what is
/// left of the text is still walked, but only once.
const BASE_BYTES: usize = 2 << 20;
const BYTES_PER_BYTE: usize = 48;
/// Copies up to this size are made even then, so that a spent budget does not hide `$HOME`.
const SMALL_COPY: usize = 256;

pub const COMMAND_COST: usize = 128;
/// Of a word, or of a part of one, apart from its text.
pub const WORD_COST: usize = 16;

pub struct Budget {
    bytes: usize,
    levels: usize,
}

impl Budget {
    pub fn new(command: &str) -> Self {
        Self { bytes: BASE_BYTES + BYTES_PER_BYTE * command.len(), levels: MOST_DEPTH }
    }
}

impl Walker<'_> {
    pub fn spend(&mut self, bytes: usize) {
        self.budget.bytes = self.budget.bytes.saturating_sub(bytes);
    }

    /// Pays for a copy of `bytes`, or reports that it cannot be made.
    pub fn affords(&mut self, bytes: usize) -> bool {
        self.spend(bytes);
        bytes <= SMALL_COPY || self.may_repeat()
    }

    /// Whether there is budget left for walking a piece of text again. If not, that is reported.
    pub fn may_repeat(&mut self) -> bool {
        if self.budget.bytes == 0 {
            self.unanalysed("the command expands too far");
        }
        self.budget.bytes > 0
    }

    pub fn copy(&mut self, value: &Value) -> Value {
        // Even weighing it takes time.
        let too_dear = value.sources.len() + value.names.len() > SMALL_COPY && !self.may_repeat();
        if !too_dear && self.affords(value.weight()) { value.clone() } else { Value::unknown() }
    }

    pub fn input(&mut self) -> Value {
        let stdin = self.stdin.clone();
        self.copy(&stdin)
    }

    /// The working folder, for a caller that will copy it.
    pub fn cwd(&mut self) -> Option<Rc<str>> {
        self.scope.cwd.clone().filter(|cwd| self.affords(cwd.len()))
    }

    /// Takes `step` one level further down, unless that is too deep.
    pub fn deeper(&mut self, step: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.budget.levels == 0 {
            self.unanalysed("commands are nested too deeply");
            return Value::unknown();
        }
        self.budget.levels -= 1;
        let output = step(self);
        self.budget.levels += 1;
        output
    }
}
