//! YAML text to a bounded tree, and its nodes to typed values. Every fault can be traced to its line.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

/// What a file may come to once its aliases are expanded, in bytes of text plus `NODE_COST` a node.
const BUDGET: usize = 4 << 20;
const NODE_COST: usize = 16;
const MAX_BRACKETS: usize = 128;
const MAX_TEXT: usize = 4096;

pub struct Node {
    /// The node's rank in the document.
    id: usize,
    value: Value,
}

enum Value {
    Null,
    Text(String),
    /// Kept apart because its spelling is lost: `1.10` is not the folder `1.1`.
    Float(f64),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

pub struct Fault {
    at: At,
    pub cause: String,
}

enum At {
    Line(Option<usize>),
    Node(usize),
}

impl Fault {
    /// The YAML library gives positions only with errors, so this reads `text` again and fails at the node.
    pub fn line(&self, text: &str) -> Option<usize> {
        match self.at {
            At::Line(line) => line,
            At::Node(id) => Some(read(text, Some(id)).err()?.location()?.line()),
        }
    }

    pub fn under(self, key: &str) -> Self {
        Self { cause: format!("{key}: {}", self.cause), ..self }
    }
}

pub fn parse(text: &str) -> Result<Node, Fault> {
    refuse_deep_brackets(text)?;
    read(text, None).map_err(|error| {
        let mut cause = error.to_string();
        if cause.contains("alias") || cause.contains("unknown anchor") {
            cause.push_str("; a pattern that starts with * needs quotes");
        } else if cause.contains("cannot start any token") || cause.contains("tab character") {
            cause.push_str("; indent with spaces, and quote a value that starts with a symbol");
        } else if cause.contains("unknown escape") {
            cause.push_str("; put text with backslashes in single quotes");
        }
        Fault { at: At::Line(error.location().map(|at| at.line())), cause }
    })
}

/// The YAML scanner takes time quadratic in the depth of brackets, before its own limit applies.
fn refuse_deep_brackets(text: &str) -> Result<(), Fault> {
    let mut depth = 0_usize;
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with('#')) {
        for byte in line.bytes() {
            match byte {
                b'[' | b'{' if depth == MAX_BRACKETS => {
                    let cause = format!("brackets are nested more than {MAX_BRACKETS} deep");
                    return Err(Fault { at: At::Line(Some(index + 1)), cause });
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
    }
    Ok(())
}

fn read(text: &str, fail_at: Option<usize>) -> Result<Node, serde_yaml::Error> {
    let reader = Reader { nodes: Cell::new(0), spent: Cell::new(0), fail_at };
    (&reader).deserialize(serde_yaml::Deserializer::from_str(text))
}

struct Reader {
    nodes: Cell<usize>,
    spent: Cell<usize>,
    fail_at: Option<usize>,
}

impl Reader {
    fn node<E: de::Error>(&self, bytes: usize, value: impl FnOnce() -> Result<Value, E>) -> Result<Node, E> {
        let id = self.nodes.replace(self.nodes.get() + 1);
        self.spent.set(self.spent.get() + NODE_COST + bytes);
        if self.spent.get() > BUDGET || self.fail_at == Some(id) {
            return Err(E::custom(format!("the file expands past the limit of {} MiB", BUDGET >> 20)));
        }
        Ok(Node { id, value: value()? })
    }
}

impl<'de> DeserializeSeed<'de> for &Reader {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &Reader {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a list or a mapping")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.node(text.len(), || Ok(Value::Text(text.into())))
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.node(0, || Ok(Value::Float(value)))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.node(0, || Ok(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose());
        self.node(0, || items.collect::<Result<_, _>>().map(Value::List))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry_seed(self, self).transpose());
        self.node(0, || entries.collect::<Result<_, _>>().map(Value::Map))
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, _tagged: A) -> Result<Node, A::Error> {
        Err(de::Error::custom("a value that starts with ! needs quotes"))
    }
}

/// The known keys of a mapping, with their values.
pub struct Fields<'a>(Vec<(&'static str, &'a Node)>);

impl<'a> Fields<'a> {
    /// A key's value. A key with no value is as good as absent.
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.written(key).filter(|node| !matches!(node.value, Value::Null))
    }

    pub fn written(&self, key: &str) -> Option<&'a Node> {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, node)| *node)
    }

    pub fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        self.get(key).map(read).transpose().map_err(|fault| fault.under(key))
    }
}

impl Node {
    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault { at: At::Node(self.id), cause: cause.into() }
    }

    fn expected(&self, what: &str) -> Fault {
        let found = match &self.value {
            Value::Null => "nothing".into(),
            Value::Text(text) => format!("`{}`", excerpt(text)),
            Value::Float(number) => format!("the number {number}"),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a mapping".into(),
        };
        self.fault(format!("expected {what}, found {found}"))
    }

    pub fn text(&self) -> Result<&str, Fault> {
        match &self.value {
            Value::Text(text) if text.trim().is_empty() => Err(self.fault("the text is empty")),
            Value::Text(text) if text.len() > MAX_TEXT => {
                Err(self.fault(format!("the text is longer than the limit of {MAX_TEXT} bytes")))
            }
            Value::Text(text) => Ok(text),
            _ => Err(self.expected("text (in quotes, if YAML reads it as something else)")),
        }
    }

    pub fn string(&self) -> Result<String, Fault> {
        self.text().map(String::from)
    }

    /// A name of the user's choosing, in lower case, that is safe in the name of a file.
    pub fn name(&self) -> Result<String, Fault> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        self.parsed("a name of at most 40 letters, digits, `_` and `-`", |text| {
            (text.len() <= 40 && text.bytes().all(plain)).then(|| text.to_ascii_lowercase())
        })
    }

    /// Text that `parse` accepts; `what` describes it.
    pub fn parsed<T>(&self, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Fault> {
        self.text().ok().and_then(parse).ok_or_else(|| self.expected(what))
    }

    pub fn flag(&self) -> Result<bool, Fault> {
        match self.text().unwrap_or_default().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.expected("true or false (or yes, no, on, off)")),
        }
    }

    /// A number that `valid` accepts; `what` describes those.
    pub fn number(&self, what: &str, valid: impl Fn(f64) -> bool) -> Result<f64, Fault> {
        let number = match &self.value {
            Value::Float(number) => Some(*number),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        };
        number.filter(|number| valid(*number)).ok_or_else(|| self.expected(what))
    }

    /// The option of this name, in any letter case.
    pub fn choice<T: Copy>(&self, options: &[T], name: impl Fn(T) -> &'static str) -> Result<T, Fault> {
        let names: Vec<_> = options.iter().map(|option| name(*option)).collect();
        let text = self.text().map_err(|_| self.expected(&format!("one of {}", names.join(", "))))?;
        let found = options.iter().copied().find(|option| name(*option).eq_ignore_ascii_case(text));
        found.ok_or_else(|| self.fault(unknown("value", text, &names)))
    }

    /// The items of a list. A single item needs no list around it.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn texts<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Fault> {
        // Either would be read as one pattern that never matches.
        if matches!(&self.value, Value::Text(text) if text.contains(", ")) {
            return Err(
                self.fault("is this one item or several? Write [a, b] for two, or [\"a, b\"] for one")
            );
        }
        let read = |item: &Self| match item.text()? {
            text if text.starts_with(['“', '”', '„', '‘', '’']) => {
                Err(item.fault(format!("`{}` has curly quotes; type straight ones", excerpt(text))))
            }
            text => parse(text).map_err(|cause| item.fault(cause)),
        };
        self.items().iter().map(read).collect()
    }

    /// A mapping with any keys.
    pub fn pairs<T>(&self, read: impl Fn(&Node) -> Result<T, Fault>) -> Result<BTreeMap<String, T>, Fault> {
        // What was found instead is not quoted: it may be a header with its token.
        let Value::Map(entries) = &self.value else { return Err(self.fault("expected `key: value` pairs")) };
        entries.iter().map(|(key, value)| Ok((key.string()?, read(value)?))).collect()
    }

    /// A mapping whose keys are all among `known`, each at most once.
    pub fn fields(&self, known: &[&'static str]) -> Result<Fields<'_>, Fault> {
        let entries = match &self.value {
            Value::Map(entries) => entries.as_slice(),
            Value::Null => &[],
            _ => return Err(self.expected("`key: value` pairs")),
        };
        let mut fields = Fields(Vec::new());
        for (key, value) in entries {
            let text = key.text()?;
            let name = known.iter().find(|name| name.eq_ignore_ascii_case(text));
            let name = name.ok_or_else(|| key.fault(unknown("key", text, known)))?;
            if fields.written(name).is_some() {
                return Err(key.fault(format!("`{name}` is given twice")));
            }
            fields.0.push((name, value));
        }
        Ok(fields)
    }
}

/// Says that `text` is none of `names`, and which is nearest.
pub fn unknown(kind: &str, text: &str, names: &[&str]) -> String {
    let text = excerpt(text);
    let typed = text.to_lowercase();
    let likeness = |name: &str| {
        name.split('.').chain([name]).map(|part| strsim::jaro_winkler(&typed, part)).fold(0.0, f64::max)
    };
    let nearest = names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(&"");
    match names.len() {
        _ if likeness(nearest) > 0.8 => format!("unknown {kind} `{text}`; did you mean `{nearest}`?"),
        ..=10 => format!("unknown {kind} `{text}`; expected one of {}", names.join(", ")),
        _ => format!("unknown {kind} `{text}`; the nearest is `{nearest}`"),
    }
}

fn excerpt(text: &str) -> String {
    text.chars().take(60).collect()
}
