//! One pass over the tokens that works out expressions and remembers variables. It knows no statements:
//! whatever is not an expression, an assignment or an import is stepped over.

use super::Language::{self, Node, Perl, Python, Ruby};
use super::table::{self, Call, TEXT};
use super::token::Token::{self, Name, Sign, Text};
use super::token::tokens;
use super::value::{self, Arguments, GAP, Origin, Value};
use super::{Action, MAX_DEPTH, calls::World};
use std::collections::HashMap;
use std::mem;

const ENVIRONMENT: [&str; 4] = ["os.environ", "process.env", "ENV", "$ENV"];
const STDIN: [&str; 5] = ["sys.stdin", "process.stdin", "STDIN", "$stdin", "ARGF"];
/// Words that start or join statements and have no value.
const KEYWORDS: [&str; 12] =
    ["await", "new", "my", "our", "const", "let", "var", "return", "with", "async", "local", "then"];
/// Words that end the arguments of a call without parentheses.
const MODIFIERS: [&str; 8] = ["or", "and", "if", "unless", "do", "while", "for", "foreach"];
/// Longer than any name in the table, and short enough that a chain of members stays linear.
const MAX_NAME: usize = 80;

pub struct Scanner<'a> {
    language: Language,
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    variables: HashMap<String, (Value, Origin)>,
    /// Modules of which Python imported `*`.
    starred: Vec<String>,
    /// How many more bytes of values may be copied. Past that they are unknown, which keeps the scan linear.
    budget: usize,
    world: World,
}

impl<'a> Scanner<'a> {
    pub fn scan(language: Language, code: &str) -> Vec<Action> {
        let mut scanner = Scanner {
            language,
            tokens: &[],
            at: 0,
            depth: 0,
            variables: HashMap::new(),
            starred: Vec::new(),
            budget: 8 * code.len() + 4096,
            world: World::new(language),
        };
        scanner.run(code);
        scanner.world.finish()
    }

    /// Scans the script, or a literal that it evaluates.
    fn run(&mut self, code: &str) {
        let tokens = tokens(self.language, code);
        let mut inner = Scanner {
            tokens: &tokens,
            at: 0,
            variables: mem::take(&mut self.variables),
            starred: mem::take(&mut self.starred),
            world: mem::replace(&mut self.world, World::new(self.language)),
            ..*self
        };
        while inner.peek(0).is_some() {
            inner.items(false, |_| false);
            inner.at += 1;
        }
        (self.variables, self.starred, self.budget, self.world) =
            (inner.variables, inner.starred, inner.budget, inner.world);
    }

    fn peek(&self, ahead: usize) -> Option<&'a Token<'a>> {
        #[cfg(test)]
        super::tests::count();
        self.tokens.get(self.at + ahead)
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek(0) == Some(&token);
        self.at += usize::from(found);
        found
    }

    fn name(&mut self) -> Option<&'a str> {
        let Some(Name(name)) = self.peek(0) else { return None };
        self.at += 1;
        Some(name)
    }

    fn afford(&mut self, bytes: usize) -> bool {
        self.budget.checked_sub(bytes).map(|left| self.budget = left).is_some()
    }

    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read`, and tells where the values that it met came from.
    fn traced<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> (T, Origin) {
        let outer = mem::take(&mut self.world.origin);
        let result = read(self);
        let origin = self.world.origin;
        self.world.origin.add(outer);
        (result, origin)
    }

    fn bind(&mut self, variable: &str, name: String) {
        if name.len() <= MAX_NAME {
            self.variables.insert(variable.into(), (Value::Name(name), Origin::default()));
        }
    }

    /// Everything up to and including the next closing bracket.
    fn bracketed(&mut self, is_call: bool) -> Arguments<'a> {
        self.nested(|scanner| {
            let items = scanner.items(is_call, |_| false);
            scanner.at += 1;
            items
        })
    }

    /// Comma-separated items. One that is more than a single expression is unknown.
    fn items(&mut self, is_call: bool, ends: fn(&Token) -> bool) -> Arguments<'a> {
        let (mut items, mut fresh) = (Arguments::default(), true);
        while let Some(token) =
            self.peek(0).filter(|token| !matches!(token, Sign(')' | ']' | '}')) && !ends(token))
        {
            let start = self.at;
            if matches!(token, Sign(',' | ';')) {
                fresh = true;
            } else if !self.declaration() {
                let item = self.item(is_call, fresh);
                match items.0.last_mut() {
                    Some(last) if !fresh => last.1 = Value::Unknown,
                    _ => items.0.push(item),
                }
                fresh = false;
            }
            self.at = self.at.max(start + 1);
        }
        items
    }

    /// An expression, with the key or variable that it is for.
    fn item(&mut self, is_call: bool, fresh: bool) -> (&'a str, Value) {
        let (key, assigns) = match (self.peek(0), self.peek(1)) {
            (Some(Name(name)), Some(Sign('='))) => (*name, !(is_call && self.language == Python)),
            (Some(Name(key)), Some(Sign(':'))) if fresh && self.depth > 0 => (*key, false),
            (Some(Text(key)), Some(Sign(':'))) if fresh => (key.as_str(), false),
            _ => ("", false),
        };
        self.at += if key.is_empty() { 0 } else { 2 };
        let earlier = self.world.actions.len();
        let (mut value, origin) = self.traced(Self::expression);
        // An environment that is prepared for a child process is not looked at.
        if key.to_ascii_lowercase().contains("env")
            && self.world.actions[earlier..].contains(&Action::Environment(None))
        {
            let later = self.world.actions.split_off(earlier);
            self.world
                .actions
                .extend(later.into_iter().filter(|action| *action != Action::Environment(None)));
            value = Value::Name(ENVIRONMENT[0].into());
        }
        let variable = if self.eat(Name("as")) { self.name() } else { assigns.then_some(key) };
        if let Some(variable) = variable {
            self.variables.insert(variable.into(), (mem::take(&mut value), origin));
        }
        (key, value)
    }

    /// Reads an import, a loop header or the name of a definition, if one starts here.
    fn declaration(&mut self) -> bool {
        match (self.peek(0), self.peek(1), self.peek(2)) {
            (Some(Name(word)), ..) if KEYWORDS.contains(word) => {
                self.at += 1;
                if self.language == Node && ["const", "let", "var"].contains(word) && self.eat(Sign('{')) {
                    self.node_import();
                }
            }
            (Some(Name("def" | "function" | "sub")), Some(Name(name)), _) => {
                self.variables.insert((*name).into(), Default::default());
                self.at += 2;
            }
            (Some(Name("from" | "import")), Some(Name(_)), _) if self.language == Python => {
                self.python_import()
            }
            (Some(Name("import")), Some(Name(_) | Sign('{' | '?')), _) if self.language == Node => {
                self.at += 1;
                self.node_import();
            }
            (Some(Name(variable)), Some(Name("in" | "of")), _)
                if self.at > 0 && matches!(self.tokens[self.at - 1], Name("for" | "const" | "let")) =>
            {
                self.at += 2;
                let values = self.traced(Self::expression);
                self.variables.insert(
                    (*variable).into(),
                    if matches!(values.0, Value::Items(_)) { values } else { (Value::Unknown, values.1) },
                );
            }
            _ => return false,
        }
        true
    }

    fn dotted(&mut self) -> String {
        let mut parts = Vec::from_iter(self.name());
        while self.eat(Sign('.')) {
            parts.extend(self.name());
        }
        parts.join(".")
    }

    fn python_import(&mut self) {
        let module = if self.eat(Name("from")) { self.dotted() + "." } else { String::new() };
        if module.len() > MAX_NAME || !self.eat(Name("import")) {
            return;
        }
        if self.eat(Sign('?')) && self.starred.len() < 8 {
            return self.starred.push(module);
        }
        self.eat(Sign('('));
        loop {
            let name = self.dotted();
            let alias = self.eat(Name("as")).then(|| self.name()).flatten();
            self.bind(alias.unwrap_or(&name), format!("{module}{name}"));
            if !self.eat(Sign(',')) {
                break;
            }
        }
    }

    /// What follows `import` or `const {`.
    fn node_import(&mut self) {
        let mut names = Vec::new();
        let mut in_braces = self.tokens[self.at - 1] == Sign('{');
        while !self.eat(Sign('=')) && !self.eat(Name("from")) {
            match self.peek(0) {
                Some(Name(name)) => {
                    self.at += 1;
                    let alias = (self.eat(Sign(':')) || self.eat(Name("as"))).then(|| self.name()).flatten();
                    names.push((alias.unwrap_or(name), in_braces.then_some(*name)));
                }
                Some(Sign(sign @ ('{' | '}' | ',' | '?' | ';'))) => {
                    in_braces |= *sign == '{';
                    self.at += 1;
                }
                _ => return,
            }
        }
        let earlier = self.world.actions.len();
        let module = match self.expression() {
            Value::Name(name) => name,
            other => super::calls::module_name(&other.into_text()),
        };
        if ENVIRONMENT.contains(&module.as_str()) {
            self.world.actions.truncate(earlier);
        }
        for (variable, member) in names.into_iter().filter(|_| module.len() <= MAX_NAME) {
            let value = member.map_or(Value::Name(module.clone()), |member| {
                self.member(Value::Name(module.clone()), member)
            });
            self.variables.insert(variable.into(), (value, Origin::default()));
        }
    }

    fn expression(&mut self) -> Value {
        let mut value = self.operand();
        while let Some(Sign(operator @ ('+' | '/' | '%'))) = self.peek(0) {
            self.at += 1;
            let (mut left, right) = (value.into_text(), self.operand());
            match operator {
                '+' => left.push_str(&right.into_text()),
                '/' => value::join_path(&mut left, &right.into_text(), true),
                _ if self.afford(left.len()) => {
                    left = value::format(&left, &Arguments(vec![("", right)]).all_texts())
                }
                _ => left = GAP.into(),
            }
            value = Value::Text(left);
        }
        value
    }

    /// A literal, name or bracket, with its members, calls and subscripts.
    fn operand(&mut self) -> Value {
        while self.eat(Name("await")) || self.eat(Name("new")) {}
        let is_membership_test = self.at > 1
            && matches!(
                self.tokens[self.at - 2..],
                [Text(_), Name("in"), ..] | [Name("not"), Name("in"), ..]
            );
        let mut value = self.atom();
        loop {
            if let Value::Name(name) = &value {
                self.world.origin.stdin |= STDIN.contains(&name.as_str());
            }
            let is_environment = matches!(&value, Value::Name(name) if ENVIRONMENT.contains(&name.as_str()));
            value = match (self.peek(0), self.peek(1)) {
                (Some(Sign('.')), Some(Name(member))) => {
                    self.at += 2;
                    self.member(value, member)
                }
                (Some(Sign('(')), _) if !matches!(value, Value::Text(_)) => self.call(value, None),
                (Some(Sign('{')), Some(Name(key))) if is_environment && self.peek(2) == Some(&Sign('}')) => {
                    self.at += 3;
                    self.variable(key)
                }
                (Some(Sign(open @ ('[' | '{'))), _)
                    if (*open == '[' && !self.needs_no_parentheses(&value)) || is_environment =>
                {
                    self.at += 1;
                    let index = self.bracketed(false);
                    if is_environment {
                        self.variable(index.text(0, &[]).unwrap_or(GAP))
                    } else {
                        Value::Unknown
                    }
                }
                _ if self.needs_no_parentheses(&value) => self.call(value, None),
                _ => {
                    if is_environment && !is_membership_test {
                        self.world.actions.push(Action::Environment(None));
                    }
                    return value;
                }
            };
        }
    }

    /// In Ruby and Perl, to name a function is to call it.
    fn needs_no_parentheses(&self, value: &Value) -> bool {
        matches!(self.language, Ruby | Perl)
            && matches!(value, Value::Name(name) if !name.ends_with(')') && table::lookup(self.language, name).is_some())
    }

    fn atom(&mut self) -> Value {
        let Some(token) =
            self.peek(0).filter(|token| matches!(token, Name(_) | Text(_) | Sign('(' | '[' | '{')))
        else {
            return Value::Unknown;
        };
        self.at += 1;
        match token {
            Text(text) => Value::Text(text.clone()),
            Name(name) => self.resolve(name),
            Sign(open) => {
                let mut items = self.bracketed(false);
                if *open == '(' && items.0.len() == 1 { items.0.remove(0).1 } else { items.into_items() }
            }
        }
    }

    fn resolve(&mut self, name: &str) -> Value {
        if let Some((value, origin)) = self.variables.get(name) {
            self.world.origin.add(*origin);
            // A value too big to copy spends the budget, so that it is measured only once.
            self.budget = if self.budget == 0 { 0 } else { self.budget.saturating_sub(value.size()) };
            return if self.budget > 0 || matches!(value, Value::Name(_)) {
                value.clone()
            } else {
                Value::Unknown
            };
        }
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            return Value::Text(name.into());
        }
        let starred = self
            .starred
            .iter()
            .map(|module| format!("{module}{name}"))
            .find(|name| table::lookup(Python, name).is_some());
        if name.len() > MAX_NAME { Value::Unknown } else { Value::Name(starred.unwrap_or(name.into())) }
    }

    fn member(&mut self, owner: Value, member: &str) -> Value {
        match owner {
            Value::Name(name) if ENVIRONMENT.contains(&name.as_str()) => match member {
                "get" | "fetch" => self.call(Value::Name(name), Some((Call::Variable, None))),
                "copy" | "items" | "values" | "to_h" | "to_a" | "each" | "map" | "inspect" => {
                    self.world.actions.push(Action::Environment(None));
                    Value::Unknown
                }
                _ if self.language == Node => self.variable(member),
                _ => Value::Unknown,
            },
            Value::Name(name) if member == "promises" || member == "default" => Value::Name(name),
            Value::Name(name) if name.len() + member.len() < MAX_NAME => {
                Value::Name(format!("{}.{member}", name.trim_end_matches("()")))
            }
            Value::Text(text) if member == "parent" => Value::Text(text + "/.."),
            Value::Text(text) if self.afford(text.len()) => {
                match table::lookup(self.language, &format!("{TEXT}.{member}")) {
                    Some(call) => self.call(Value::Unknown, Some((call, Some(text)))),
                    None => Value::Unknown,
                }
            }
            _ => Value::Unknown,
        }
    }

    /// An environment variable, which is read unless it is being set.
    fn variable(&mut self, name: &str) -> Value {
        if self.peek(0) == Some(&Sign('=')) { Value::Unknown } else { self.world.variable(name) }
    }

    fn arguments(&mut self) -> Arguments<'a> {
        if self.eat(Sign('(')) {
            return self.bracketed(true);
        }
        if matches!(self.language, Python | Node) || matches!(self.peek(0), Some(Sign('.' | '+' | ','))) {
            return Arguments::default();
        }
        let ends = |token: &Token| {
            matches!(token, Sign(';' | '|' | '{')) || matches!(token, Name(word) if MODIFIERS.contains(word))
        };
        self.nested(|scanner| scanner.items(true, ends))
    }

    /// Reads a call's arguments and makes it. A `method` is already looked up, and may have a receiver.
    fn call(&mut self, callee: Value, method: Option<(Call, Option<String>)>) -> Value {
        let (mut arguments, origin) = self.traced(Self::arguments);
        let name = if let Value::Name(name) = callee { name } else { String::new() };
        let (call, receiver) = method
            .map_or((table::lookup(self.language, &name), None), |(call, receiver)| (Some(call), receiver));
        arguments.0.splice(..0, receiver.map(|text| ("", Value::Text(text))));
        let result = match (call, arguments.text(0, &[])) {
            (Some(Call::Evaluate), Some(code)) if !code.contains(GAP) => {
                if self.afford(code.len()) {
                    self.nested(|scanner| scanner.run(code));
                }
                None
            }
            (Some(call), _) => self.world.call(call, &arguments, origin),
            (None, _) => {
                self.world.origin.decoded |= name == "Buffer.from"
                    && matches!(arguments.text(1, &[]), Some("base64" | "base64url" | "hex"));
                None
            }
        };
        // The `()` tells a result from a function that is yet to be called.
        result.unwrap_or_else(|| {
            if name.is_empty() || name.ends_with(')') { Value::Unknown } else { Value::Name(name + "()") }
        })
    }
}
