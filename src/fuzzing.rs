//! The targets of the fuzzer in `tests/fuzz/`. Each takes arbitrary input, and panics if a property does not hold.

use std::collections::HashMap;
use std::path::PathBuf;

pub use crate::audit::fuzzing::canonical;
use crate::clients::setup::{Seen, Skipped};
use crate::clients::{self, Decoded};
use crate::content::{Fingerprinter, KnownValues, Masker, Scanner, secret_fields};
use crate::model::{ClientKind, Effect};
use crate::shell::{self, Analysis, Context};

const CONTEXT: Context = Context { cwd: "/p", home: "/h", reader: None };
const MASK_BYTES: usize = "[secret:1a2b3c4d]".len();
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn bash(input: &[u8]) {
    assert_absolute_paths(&shell::analyse(&String::from_utf8_lossy(input), CONTEXT));
}

pub fn powershell(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    assert_absolute_paths(&shell::analyse_powershell(&text, CONTEXT));
    shell::secrets_in_powershell(&text);
}

pub fn cmd(input: &[u8]) {
    bash(&[b"cmd <<'SCRIPT'\n", input].concat());
}

/// A script in a here-document. The first byte chooses the language.
pub fn inline(input: &[u8]) {
    let Some((language, code)) = input.split_first() else { return };
    let program = ["python3", "node", "ruby", "perl"][usize::from(language % 4)];
    bash(&[program.as_bytes(), b" <<'SCRIPT'\n", code].concat());
}

/// Every client decodes the input. A valid payload must decode the same with a byte-order mark and CRLF line endings.
pub fn payload(input: &[u8]) {
    for client in ClientKind::ALL.iter().copied().map(clients::get) {
        let decoded = client.decode(&mut &*input, None);
        if decoded.fault.is_none() && !input.starts_with(BYTE_ORDER_MARK) {
            let from_windows = client.decode(&mut as_saved_on_windows(input).as_slice(), None);
            assert_eq!(format!("{from_windows:?}"), format!("{decoded:?}"));
        }
        analyse_calls(&decoded);
    }
}

/// Masks the input as a stored text is masked. The result may be longer only by its masks.
pub fn masking(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (fingerprinter, known) = (Fingerprinter::new([7; 32]), KnownValues::default());
    let fields = serde_json::from_str(&text).map_or(Vec::new(), |input| secret_fields("", &input));
    let secrets = [fields, shell::secrets_in_script(&text), shell::secrets_in_text(&text, &text)].concat();
    for sensitive in [false, true] {
        let mut masker = Masker::new(&fingerprinter, &known, Scanner { sensitive, ..Scanner::default() });
        secrets.iter().for_each(|secret| masker.learn_secret(secret));
        masker.learn(&text);
        assert!(masker.mask(&text).len() <= MASK_BYTES * text.len());
    }
}

/// Runs a session through the detectors, in which masking must change no verdict.
pub fn detectors(input: &[u8]) {
    crate::hook::properties::masking_keeps_verdicts(&String::from_utf8_lossy(input));
}

/// Reads the transcripts at `paths` as `pd import` does.
pub fn transcript(paths: &[PathBuf]) {
    for setup in ClientKind::ALL.iter().map(|kind| clients::get(*kind).setup()) {
        let mut seen = Seen::default();
        for session in setup.find_transcripts(paths, &mut Skipped::default()).into_iter().flatten() {
            let mut analyse = |_, decoded| {
                analyse_calls(&decoded);
                Ok(())
            };
            setup
                .convert_transcript(&session, &mut seen, HashMap::new(), &mut analyse)
                .expect("the sink never fails");
        }
    }
}

fn as_saved_on_windows(text: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
    [BYTE_ORDER_MARK, &lines.join(&b"\r\n"[..]), b"\r\n\r\n"].concat()
}

fn analyse_calls(decoded: &Decoded) {
    for call in (0..).map_while(|index| decoded.event.call(index)) {
        call.action.clone().summary(&call.input);
        assert_absolute_paths(&call.analyse(CONTEXT));
    }
}

fn assert_absolute_paths(analysis: &Analysis) {
    for file in analysis.effects().filter_map(Effect::file) {
        assert!(file.path.starts_with('/'), "not absolute: {file:?}");
    }
}
