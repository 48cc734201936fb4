//! Words: quoting, escapes and expansions.

use super::{Parser, ends_word, is_name_char};
use crate::shell::ast::{Part, Script, Word};
use crate::shell::escapes::{self, Style};
use std::mem;

/// Longest first, so that the first match is the right one.
const OPERATORS: [&str; 22] = [
    ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "+", "?", "#", "%", "/", "^",
    ",", ":", "@",
];
const SPECIAL_PARAMETERS: [&str; 7] = ["@", "*", "#", "?", "-", "$", "!"];

fn push(word: &mut Word, text: &str, quoted: bool) {
    match (word.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.into())),
        (_, false) => word.push(Part::Bare(text.into())),
    }
}

impl<'a> Parser<'a> {
    /// The word that starts here, if one does.
    pub(super) fn word(&mut self) -> Option<Word> {
        let (start, mut word) = (self.at, Word::new());
        loop {
            if !ends_word(self.peek()) || self.sees_process() {
                self.piece(&mut word, false);
                continue;
            }
            if self.sees("(") && self.zsh_brackets(&mut word) {
                continue;
            }
            let Some(Part::Bare(before)) = word.last() else { break };
            if before.ends_with(['?', '*', '+', '@', '!']) && self.sees("(") {
                self.pattern_group(&mut word);
            } else if before.ends_with('=') && self.eat("(") {
                word.push(Part::Computed(self.array()));
            } else {
                break;
            }
        }
        (self.at > start).then_some(word)
    }

    pub(super) fn sees_process(&self) -> bool {
        self.sees("<(") || self.sees(">(")
    }

    /// The right side of `=~`, in which `|` and parentheses are part of the word.
    pub(super) fn regex(&mut self) -> Word {
        let mut word = Word::new();
        loop {
            match self.peek() {
                Some(b'(') => self.pattern_group(&mut word),
                next if next == Some(b'|') || !ends_word(next) => self.piece(&mut word, false),
                _ => return word,
            }
        }
    }

    fn pattern_group(&mut self, word: &mut Word) {
        push(word, self.take_char(), false);
        self.balanced(word, b'(', b')', false);
        push(word, ")", false);
    }

    /// The elements after the `(` of an array.
    pub(super) fn array(&mut self) -> Vec<Word> {
        let elements = |parser: &mut Self| {
            let next = || {
                parser.blank_lines();
                parser.word()
            };
            std::iter::from_fn(next).collect()
        };
        let words = self.nested(elements).unwrap_or_default();
        self.expect(")", "an array is not closed");
        words
    }

    /// What follows a `[`.
    pub(super) fn subscript(&mut self) -> Word {
        let mut word = Word::new();
        self.balanced(&mut word, b'[', b']', true);
        word
    }

    /// After one `(`: the rest of `(( ))`, unless this is a subshell that starts with another.
    pub(super) fn arithmetic(&mut self) -> Option<Word> {
        self.sees("(").then_some(())?;
        self.attempt(|parser| {
            let mut word = Word::new();
            parser.eat("(");
            parser.balanced(&mut word, b'(', b')', true);
            parser.eat(")").then_some(word)
        })
    }

    /// Reads past the `close` that matches an `open` already read.
    fn balanced(&mut self, word: &mut Word, open: u8, close: u8, quoted: bool) {
        let mut unclosed = 1;
        while let Some(next) = self.peek() {
            unclosed += usize::from(next == open);
            unclosed -= usize::from(next == close);
            if unclosed == 0 {
                self.take_char();
                return;
            }
            self.piece(word, quoted);
        }
        self.fail("a bracket is not closed");
    }

    /// One character, run of letters and digits, escape, string or expansion. `quoted` is for arithmetic and the default
    /// in `"${x:-…}"`, where single quotes pair up but do not prevent expansion.
    fn piece(&mut self, word: &mut Word, quoted: bool) {
        if !quoted && self.sees_process() {
            let output = self.take(2) == ">(";
            let script = self.nested(|parser| parser.substitution(")")).unwrap_or_default();
            return word.push(Part::Process { script, output });
        }
        let plain = self.take_while(|c| c.is_ascii_alphanumeric());
        if !plain.is_empty() {
            return push(word, plain, quoted);
        }
        if self.eat("$'") {
            return push(word, &self.ansi_c(), true);
        }
        if self.eat_any(&["\"", "$\""]).is_some() {
            if self.sees("\"") {
                push(word, "", true);
            }
            self.interpolated(word, true);
            return self.expect("\"", "a double quote is not closed");
        }
        match self.take_char() {
            "\\" if self.eat("\n") => {}
            "\\" if self.peek().is_some() => push(word, self.take_char(), true),
            "'" => {
                let text = self.take_while(|c| c != '\'');
                self.expect("'", "a single quote is not closed");
                if quoted { word.extend(self.expanded(text)) } else { push(word, text, true) }
            }
            "$" => self.dollar(word, quoted),
            "`" => self.backticks(word, quoted, false),
            other => push(word, other, quoted),
        }
    }

    /// `text` read as the body of an unquoted heredoc.
    pub(super) fn expanded(&mut self, text: &str) -> Word {
        self.deferred(text, |parser| {
            let mut word = Word::new();
            parser.interpolated(&mut word, false);
            word
        })
    }

    /// Text in which only `$`, backticks and some escapes act, up to its closing double quote if it has one.
    fn interpolated(&mut self, word: &mut Word, in_quotes: bool) {
        while self.peek().is_some_and(|next| !(in_quotes && next == b'"')) {
            match self.take_char() {
                "\\" if self.eat("\n") => {}
                "\\" => push(word, self.escaped(in_quotes), true),
                "$" => self.dollar(word, true),
                "`" => self.backticks(word, true, in_quotes),
                other => push(word, other, true),
            }
        }
    }

    /// What a backslash just read stands for in double quotes, a heredoc or backticks.
    fn escaped(&mut self, in_quotes: bool) -> &'a str {
        self.eat_any(if in_quotes { &["$", "`", "\\", "\""] } else { &["$", "`", "\\"] }).unwrap_or("\\")
    }

    fn backticks(&mut self, word: &mut Word, quoted: bool, in_quotes: bool) {
        let mut code = String::new();
        loop {
            code.push_str(self.take_while(|c| c != '`' && c != '\\'));
            if !self.eat("\\") {
                break;
            }
            code.push_str(self.escaped(in_quotes));
        }
        self.expect("`", "a backtick is not closed");
        word.push(Part::Substitution { script: self.deferred(&code, |parser| parser.script(None)), quoted });
    }

    pub(super) fn substitution(&mut self, close: &str) -> Script {
        // A newline in here does not start the bodies of the enclosing line's heredocs.
        let outer = mem::take(&mut self.pending);
        let was_inside = mem::replace(&mut self.in_substitution, true);
        let script = self.script(Some(close));
        self.in_substitution = was_inside;
        let unread = mem::replace(&mut self.pending, outer);
        self.pending.extend(unread);
        script
    }

    /// What follows a `$`.
    fn dollar(&mut self, word: &mut Word, quoted: bool) {
        while self.eat("\\\n") {}
        if let Some(bracket) = self.eat_any(&["(", "{", "["]) {
            let part = self.nested(|parser| match bracket {
                "(" => match parser.arithmetic() {
                    Some(inner) => Part::Computed(vec![inner]),
                    None => Part::Substitution { script: parser.substitution(")"), quoted },
                },
                "{" => parser.braced(quoted),
                _ => Part::Computed(vec![parser.subscript()]),
            });
            return word.push(part.unwrap_or(Part::Computed(Vec::new())));
        }
        let name = if self.peek().is_some_and(|next| next.is_ascii_digit()) {
            self.take_char()
        } else {
            self.parameter()
        };
        if name.is_empty() {
            return push(word, "$", quoted);
        }
        word.push(Part::Variable {
            name: name.into(),
            operator: String::new(),
            operand: Word::new(),
            quoted,
        });
    }

    fn parameter(&mut self) -> &'a str {
        self.eat_any(&SPECIAL_PARAMETERS).unwrap_or_else(|| self.take_while(is_name_char))
    }

    /// What follows a `${`.
    fn braced(&mut self, quoted: bool) -> Part {
        // Bash 5.3 runs `${ command; }`.
        if self.eat_any(&[" ", "\t", "\n", "|"]).is_some() {
            return Part::Substitution { script: self.substitution("}"), quoted };
        }
        // All but `#` and `!` are zsh's, as is an expansion in place of the name.
        let flags = self.flags_change_text();
        let prefixed = !self.sees("#}") && !self.sees("!}") && self.eat_any(&["#", "!", "+"]).is_some();
        let name = if self.sees("$") && !self.sees("$}") { "" } else { self.parameter() };
        // The first element is the variable's plain value: the path of the script that is being read.
        if name == "BASH_SOURCE" {
            self.eat("[0]");
        }
        self.eat_any(&["[@]", "[*]"]);
        let operator = self.eat_any(&OPERATORS).unwrap_or(if self.sees("[") { "[" } else { "" });
        let is_pattern = operator.starts_with(['#', '%', '/', '^', ',']);
        let mut operand = Word::new();
        while self.peek().is_some_and(|next| next != b'}') {
            self.piece(&mut operand, (quoted && !is_pattern) || matches!(operator, "[" | ":"));
        }
        self.expect("}", "a ${ is not closed");
        let operator = if flags || prefixed {
            "prefix"
        } else if name.is_empty() {
            "nested"
        } else {
            operator
        };
        Part::Variable { name: name.into(), operator: operator.into(), operand, quoted }
    }

    /// What follows a `$'`, decoded.
    fn ansi_c(&mut self) -> String {
        let start = self.at;
        loop {
            self.take_while(|c| c != '\'' && c != '\\');
            if !self.eat("\\") {
                break;
            }
            self.take_char();
        }
        let mut text = escapes::decode(&self.text[start..self.at], Style::Quote);
        self.expect("'", "a single quote is not closed");
        // Bash's strings end at a NUL.
        text.truncate(text.find('\0').unwrap_or(text.len()));
        text
    }
}
