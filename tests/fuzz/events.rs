//! Payloads and transcripts, on to the effects of their calls.

use crate::claude::payload::Payload;
use crate::claude::transcript::{self, Converter, Merged, Seen, Skipped};
use crate::claude::{output, tools};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn payload(input: &[u8]) {
    let payload = Payload::read(input);
    if payload.fault.is_none() && !input.starts_with(BYTE_ORDER_MARK) {
        let saved = Payload::read(as_windows_saves(input).as_slice());
        assert_eq!(format!("{saved:?}"), format!("{payload:?}"));
    }
    examine(&payload);
}

/// A session's transcript and, after a form feed, its subagent's. run.py provides the folder.
pub fn transcript(input: &[u8]) {
    let mut texts = input.splitn(2, |&byte| byte == b'\x0c');
    let paths = ["session.jsonl", "agent-a1.jsonl"].map(|name| std::env::temp_dir().join(name));
    for path in &paths {
        std::fs::write(path, texts.next().unwrap_or_default()).unwrap();
    }
    let mut seen = Seen::default();
    for session in transcript::find(&paths, &mut Skipped::default()).into_iter().flatten() {
        let mut converter = Converter::default();
        let lines = Merged::new(&session.files);
        lines.flat_map(|line| converter.take(line, &mut seen)).for_each(|payload| examine(&payload));
        converter.end_turn();
    }
}

fn as_windows_saves(text: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    [BYTE_ORDER_MARK, &lines.join(&b"\r\n"[..]), b"\r\n\r\n"].concat()
}

fn examine(payload: &Payload) {
    for call in payload.batch.iter().chain([&payload.call]) {
        let kind = tools::gist(&call.name, &call.input).kind;
        crate::check(&tools::analyse(&call.name, &call.input, crate::CONTEXT));
        output::of_call(payload, kind);
        output::refusal(&call.response);
    }
}
