//! `sink` and `sinks`: where the log is sent. Only the syntax is checked here. A sink's other settings are checked when
//! it is used, so that a mistake in them never keeps the hook from applying the rest of the file.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::yaml::{Fault, Node};
use crate::model::{Layer, named_enum};

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
const HIDDEN: &str = "***";

/// The witness, which is sent whole chained records.
#[derive(Clone, Debug, Serialize)]
pub struct Witness {
    #[serde(rename = "type")]
    pub kind: Option<WitnessKind>,
    pub path: Option<String>,
    pub url: Option<Template>,
    #[serde(serialize_with = "as_seconds")]
    pub timeout: Duration,
    /// Whether the organisation set it, so that no variable overrides its address.
    #[serde(skip)]
    pub is_managed: bool,
}

named_enum! {
    WitnessKind {
        File = "file",
        Http = "http",
    }
}

impl Default for Witness {
    fn default() -> Self {
        Self { kind: None, path: None, url: None, timeout: USUAL_TIMEOUT, is_managed: false }
    }
}

impl Witness {
    pub(super) fn read(&mut self, node: &Node, layer: Layer) -> Result<(), Fault> {
        self.is_managed |= layer == Layer::Organisation;
        let fields = node.fields(&["type", "path", "url", "timeout"])?;
        self.kind =
            fields.read("type", |node| node.choice(WitnessKind::ALL, WitnessKind::name))?.or(self.kind);
        self.path = fields.read("path", Node::string)?.or(self.path.take());
        self.url = fields.read("url", Template::read)?.or(self.url.take());
        self.timeout = fields.read("timeout", seconds)?.unwrap_or(self.timeout);
        Ok(())
    }
}

/// A destination for metadata entries.
#[derive(Clone, Debug, Serialize)]
pub struct NamedSink {
    /// Safe in a file's name.
    pub name: String,
    #[serde(rename = "type")]
    pub kind: StoreKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Template>,
    pub detail: Detail,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub identify: Vec<Identifier>,
    pub auto: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<Template>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, Template>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", serialize_with = "without_literals")]
    pub headers: BTreeMap<String, Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<Template>,
    #[serde(serialize_with = "as_seconds")]
    pub timeout: Duration,
}

named_enum! {
    StoreKind {
        Otlp = "otlp",
        Postgres = "postgres",
        VictoriaLogs = "victorialogs",
        Syslog = "syslog",
        Http = "http",
        File = "file",
    }
}

named_enum! {
    /// How much of a call leaves the machine.
    Detail {
        Minimal = "minimal",
        Metadata = "metadata",
        Evidence = "evidence",
    }
}

named_enum! {
    /// What an entry can say about whose it is.
    Identifier {
        User = "user",
        Host = "host",
        Project = "project",
    }
}

impl NamedSink {
    /// A sink with nothing but defaults.
    pub fn new(name: &str, kind: StoreKind) -> Self {
        Self {
            name: name.into(),
            kind,
            url: None,
            path: None,
            detail: Detail::Metadata,
            identify: Vec::new(),
            auto: false,
            batch: None,
            stream: None,
            labels: BTreeMap::new(),
            headers: BTreeMap::new(),
            ca_file: None,
            timeout: USUAL_TIMEOUT,
        }
    }

    pub(super) fn read(node: &Node) -> Result<Self, Fault> {
        const KEYS: &[&str] = &[
            "name", "type", "url", "path", "detail", "auto", "batch", "stream", "labels", "headers",
            "ca_file", "timeout", "identify",
        ];
        let fields = node.fields(KEYS)?;
        let kind = fields.read("type", |node| node.choice(StoreKind::ALL, StoreKind::name))?;
        let kind = kind.ok_or_else(|| node.fault("a sink needs a `type`"))?;
        let usual = Self::new(&fields.read("name", Node::name)?.unwrap_or(kind.name().into()), kind);
        let size = |node: &Node| {
            node.number("a whole number from 1 to 10000", |n| n.fract() == 0.0 && (1.0..=1e4).contains(&n))
        };
        let identifiers = |node: &Node| {
            node.items().iter().map(|item| item.choice(Identifier::ALL, Identifier::name)).collect()
        };
        Ok(Self {
            url: fields.read("url", Template::read)?,
            path: fields.read("path", Template::read)?,
            detail: fields
                .read("detail", |node| node.choice(Detail::ALL, Detail::name))?
                .unwrap_or(usual.detail),
            identify: fields.read("identify", identifiers)?.unwrap_or_default(),
            auto: fields.read("auto", Node::flag)?.unwrap_or(usual.auto),
            batch: fields.read("batch", size)?.map(|size| size as usize),
            stream: fields.read("stream", Template::read)?,
            labels: fields.read("labels", |node| node.pairs(Template::read))?.unwrap_or_default(),
            headers: fields.read("headers", |node| node.pairs(Template::read))?.unwrap_or_default(),
            ca_file: fields.read("ca_file", Template::read)?,
            timeout: fields.read("timeout", seconds)?.unwrap_or(usual.timeout),
            ..usual
        })
    }
}

/// Text in which `${NAME}` stands for an environment variable.
#[derive(Clone, Debug)]
pub struct Template(pub String);

impl Template {
    pub(super) fn read(node: &Node) -> Result<Self, Fault> {
        node.string().map(|text| Self(text.trim().into()))
    }

    /// The text with each variable replaced. An error names a variable, and never holds a value.
    pub fn expand(&self) -> Result<String, String> {
        self.fill(|name| {
            let value = std::env::var(name).ok().map(|value| value.trim().to_owned());
            value.filter(|value| !value.is_empty()).ok_or_else(|| format!("the variable {name} is not set"))
        })
    }

    pub fn has_variable(&self) -> bool {
        self.0.contains("${")
    }

    /// Whether this is a URL or a connection string with a password that is written out.
    pub fn has_literal_password(&self) -> bool {
        self.password().is_some_and(|password| !self.0[password].contains("${"))
    }

    fn password(&self) -> Option<std::ops::Range<usize>> {
        let in_login = || {
            let start = self.0.find("://")? + 3;
            let end = start + self.0[start..].split('?').next()?.rfind('@')?;
            let password = start + self.0[start..end].find(':')? + 1..end;
            // In `https://host:443/a@b` the `@` is a part of the path.
            let is_port =
                self.0[password.clone()].split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
            (!(is_port && self.0.starts_with("http"))).then_some(password)
        };
        let as_parameter = || {
            let start = self.0.to_ascii_lowercase().find("password=")? + "password=".len();
            Some(start..start + self.0[start..].find('&').unwrap_or(self.0.len() - start))
        };
        as_parameter().or_else(in_login)
    }

    fn fill(&self, value: impl Fn(&str) -> Result<String, String>) -> Result<String, String> {
        let (mut filled, mut rest) = (String::new(), self.0.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            let is_name = |name: &str| {
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            let name = after.split_once('}').filter(|(name, _)| is_name(name));
            let (name, after) = name.ok_or("`${` must be followed by a variable's name and `}`")?;
            filled.extend([before, &value(name)?]);
            rest = after;
        }
        Ok(filled + rest)
    }
}

/// Serialises the template as written, with any password hidden.
impl Serialize for Template {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut text = self.0.clone();
        if let Some(password) = self.password().filter(|_| self.has_literal_password()) {
            text.replace_range(password, HIDDEN);
        }
        serializer.serialize_str(&text)
    }
}

fn without_literals<S: Serializer>(
    headers: &BTreeMap<String, Template>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        headers.iter().map(|(name, value)| (name, if value.has_variable() { &value.0 } else { HIDDEN })),
    )
}

fn as_seconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_secs_f64())
}

fn seconds(node: &Node) -> Result<Duration, Fault> {
    node.number("seconds, above 0 and at most 86400", |n| n > 0.0 && n <= 86400.0)
        .map(Duration::from_secs_f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_counts_as_literal_unless_it_is_a_variable() {
        for (text, shown) in [
            ("postgres://ann:p@ss@db/audit", "postgres://ann:***@db/audit"),
            ("postgres://db/audit?password=x&user=ann", "postgres://db/audit?password=***&user=ann"),
            ("host=db password='a b'", "host=db password=***"),
            ("postgres://ann:${PASSWORD}@db:5432/audit", "postgres://ann:${PASSWORD}@db:5432/audit"),
            ("https://chat:443/hook/a@b", "https://chat:443/hook/a@b"),
            ("http://logs:9428/in?from=a@b", "http://logs:9428/in?from=a@b"),
        ] {
            let template = Template(text.into());
            assert_eq!(serde_json::json!(template), shown);
            assert_eq!(template.has_literal_password(), text != shown);
        }
    }

    #[test]
    fn variables_are_filled_once() {
        let fill =
            |text: &str| Template(text.into()).fill(|name| Ok(format!("${{{}}}", name.to_lowercase())));
        assert_eq!(fill("${A}/$B/${C_1}").unwrap(), "${a}/$B/${c_1}");
        assert!(fill("${A").is_err() && fill("${}").is_err() && fill("${A:-b}").is_err());
    }
}
