//! The witness: a file or an HTTP collector that is sent whole chained records, with agent-pd's settings.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};

use super::sink::{Failure, Sink};
use crate::log::{self, Folder};
use crate::model::SessionId;
use crate::rules::{self, SinkKind};
use crate::{disk, http};

pub const CURSOR_SUFFIX: &str = ".sink";

/// The witness of the rules, where each `PD_SINK_*` variable overrides its key.
pub fn configured(folder: &Folder, keys: &rules::Sink) -> anyhow::Result<Option<Box<dyn Sink>>> {
    let kind = variable("PD_SINK_TYPE").map(|name| {
        SinkKind::named(&name).with_context(|| format!("PD_SINK_TYPE must be file or http, not {name:?}"))
    });
    match kind.transpose()?.or(keys.kind) {
        None => Ok(None),
        Some(SinkKind::File) => {
            let path = variable("PD_SINK_PATH").or(keys.path.clone());
            let path = path.context("a file sink needs PD_SINK_PATH, or sink.path in the rules")?;
            let path = PathBuf::from(disk::absolute(Path::new(&path)));
            let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
            ensure!(
                log::session_of(&path).is_none() || path.parent().map(real) != Some(real(folder.path())),
                "the witness {} would be taken for a session's log: put it outside the audit folder",
                path.display()
            );
            Ok(Some(Box::new(FileWitness { path })))
        }
        Some(SinkKind::Http) => {
            let url = variable("PD_SINK_URL").or(keys.url.clone());
            Ok(Some(Box::new(HttpWitness {
                url: url.context("an http sink needs PD_SINK_URL, or sink.url in the rules")?,
                authorization: variable("PD_SINK_TOKEN").map(|token| format!("Bearer {token}")),
                timeout: variable("PD_SINK_TIMEOUT").map_or(Ok(keys.timeout), |text| timeout(&text))?,
            })))
        }
    }
}

fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn timeout(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= 86400.0);
    seconds
        .map(Duration::from_secs_f64)
        .with_context(|| format!("PD_SINK_TIMEOUT must be seconds, above 0 and at most 86400, not {text:?}"))
}

struct FileWitness {
    path: PathBuf,
}

impl Sink for FileWitness {
    fn cursor_suffix(&self) -> &str {
        CURSOR_SUFFIX
    }

    fn send(&mut self, _: &SessionId, lines: &[u8]) -> Result<(), Failure> {
        self.append(lines).map_err(|error| Failure::new(format!("{}: {error}", self.path.display())))
    }
}

impl FileWitness {
    fn append(&self, lines: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let mut file =
            OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(flags).open(&self.path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        // Several audit folders may share one witness.
        file.lock()?;
        let len = file.metadata()?.len();
        // What a killed push left must not run into our first record.
        let separator: &[u8] = if len == 0 || self.ends_a_line(len) { b"" } else { b"\n" };
        if let Err(error) = file.write_all(separator).and_then(|()| file.write_all(lines)) {
            // An append-only file refuses this, and keeps the torn line.
            let _ = file.set_len(len);
            return Err(error);
        }
        if len == 0 {
            // So that a new file's name outlasts a power cut too. Not every folder can be opened or synced.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        file.sync_data()
    }

    /// False also for a witness that we may write but not read, which so gets a blank line between batches.
    fn ends_a_line(&self, len: u64) -> bool {
        let mut last = [0];
        disk::open(&self.path).and_then(|file| file.read_exact_at(&mut last, len - 1)).is_ok()
            && last == *b"\n"
    }
}

struct HttpWitness {
    url: String,
    authorization: Option<String>,
    timeout: Duration,
}

impl Sink for HttpWitness {
    fn cursor_suffix(&self) -> &str {
        CURSOR_SUFFIX
    }

    fn send(&mut self, _: &SessionId, lines: &[u8]) -> Result<(), Failure> {
        let mut headers = vec![("Content-Type", "application/x-ndjson")];
        headers.extend(self.authorization.as_deref().map(|value| ("Authorization", value)));
        let request = http::Request {
            url: &self.url,
            headers: &headers,
            body: lines,
            timeout: self.timeout,
            ca_file: None,
            has_credentials: self.authorization.is_some(),
        };
        let http::Response { status, retry_after, .. } = http::post(&request).map_err(|error| Failure {
            is_busy: matches!(error, http::Error::Timeout { .. }),
            ..Failure::new(error)
        })?;
        // The answer's body is not shown, as it may echo the token.
        let message = match status {
            200..=299 => return Ok(()),
            300..=399 => format!("the collector answered {status}, a redirect, which is never followed"),
            401 | 403 => format!("the collector answered {status}; check PD_SINK_TOKEN"),
            _ => format!("the collector answered {status}"),
        };
        Err(Failure { message, is_busy: status == 429 || retry_after.is_some(), retry_after })
    }
}
