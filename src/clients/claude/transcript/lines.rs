//! A session's messages in the order of time, whichever of its files they are in.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::clients::MAX_PAYLOAD_BYTES;
use crate::clients::json;
use crate::clients::setup::Skipped;
use crate::sys::disk;

/// The kinds of line that the client is known to write, and that say nothing of calls.
const OTHER_KINDS: &str = "summary system attachment progress queue-operation last-prompt cost-state tools-used \
    file-history-snapshot atis-latch custom-title ai-title agent-name permission-mode pr-link tag";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Line {
    #[serde(rename = "type")]
    pub kind: String,
    pub uuid: String,
    pub parent_uuid: Option<String>,
    pub timestamp: String,
    pub session_id: String,
    pub cwd: String,
    /// The client's version.
    pub version: Value,
    pub is_sidechain: bool,
    pub agent_id: Option<String>,
    pub is_meta: bool,
    pub is_compact_summary: bool,
    pub prompt_id: Option<String>,
    pub permission_mode: Option<String>,
    pub message: Option<Value>,
    /// It can repeat whole files, so it is parsed only if it is needed.
    pub tool_use_result: Option<Box<RawValue>>,
    pub tool_limits: Value,
    pub tool_denial_kind: Value,
    #[serde(skip)]
    pub file: PathBuf,
    /// Where in that file the next line begins.
    #[serde(skip)]
    pub end: u64,
}

struct Lines {
    path: PathBuf,
    reader: BufReader<File>,
    offset: u64,
    bytes: Vec<u8>,
}

impl Lines {
    fn open(path: &Path) -> Option<Self> {
        Some(Self {
            path: path.into(),
            reader: BufReader::with_capacity(64 << 10, disk::open(path).ok()?),
            offset: 0,
            bytes: Vec::new(),
        })
    }

    /// The next user or assistant line.
    fn next(&mut self, skipped: &mut Skipped) -> Option<Line> {
        loop {
            self.bytes.clear();
            let read = self
                .reader
                .by_ref()
                .take(MAX_PAYLOAD_BYTES)
                .read_until(b'\n', &mut self.bytes)
                .ok()
                .filter(|read| *read > 0)?;
            self.offset += read as u64;
            let text = json::text(&mut self.bytes);
            let line = serde_json::from_str::<Line>(&text);
            match line.map(|line| Line { kind: line.kind.to_ascii_lowercase(), ..line }) {
                _ if text.is_empty() => {}
                Ok(line) if matches!(line.kind.as_str(), "user" | "assistant") && line.message.is_some() => {
                    return Some(Line { file: self.path.clone(), end: self.offset, ..line });
                }
                Ok(line)
                    if line.kind.starts_with("api-request")
                        || OTHER_KINDS.split_whitespace().any(|kind| kind == line.kind) => {}
                Err(error) if !error.is_data() => skipped.damaged_lines += 1,
                _ => skipped.unknown_lines += 1,
            }
        }
    }
}

/// A file's first message, or `None` if the file is not a transcript.
pub fn first_message(path: &Path) -> Option<Line> {
    Lines::open(path)?.next(&mut Skipped::default())
}

/// Merges a session's files by time. Each is opened only when its first message is due, because a session may have
/// thousands.
pub struct Merged<'a> {
    waiting: &'a [(String, PathBuf)],
    open: Vec<(Line, Lines)>,
    pub skipped: Skipped,
}

impl<'a> Merged<'a> {
    pub fn new(files: &'a [(String, PathBuf)]) -> Self {
        Self { waiting: files, open: Vec::new(), skipped: Skipped::default() }
    }
}

impl Iterator for Merged<'_> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        while let Some(((start, path), later)) = self.waiting.split_first()
            && self.open.iter().all(|(line, _)| *start <= line.timestamp)
        {
            self.waiting = later;
            let opened =
                Lines::open(path).and_then(|mut lines| Some((lines.next(&mut self.skipped)?, lines)));
            self.open.extend(opened);
        }
        let earliest = (0..self.open.len()).min_by_key(|&at| &self.open[at].0.timestamp)?;
        let (line, lines) = &mut self.open[earliest];
        Some(match lines.next(&mut self.skipped) {
            Some(next) => std::mem::replace(line, next),
            None => self.open.remove(earliest).0,
        })
    }
}
