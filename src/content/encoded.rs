//! Decodes the base64, hex, URL encoding and shell escapes in a text, and tracks where each decoded byte came from.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::bytes::{BASE64, Class, HEX, UPPER, after};
use super::value::SPACE;

/// How many nested encodings are decoded.
const DEPTH: usize = 2;
/// A line of at least this many digits is always joined to the next, as wrapped text.
const MIN_LINE: usize = 16;

static SPACED_HEX: Class = HEX.and(" :");

/// The text itself, or one way of decoding parts of it.
pub struct Form<'a> {
    pub bytes: &'a [u8],
    pub is_decoded: bool,
    origin: &'a dyn Fn(Range<usize>) -> Range<usize>,
}

impl Form<'_> {
    /// The stretch of the original text that holds these bytes.
    pub fn place(&self, text: &str, range: Range<usize>) -> Range<usize> {
        let Range { mut start, mut end } = (self.origin)(range);
        while !text.is_char_boundary(start) {
            start -= 1;
        }
        while !text.is_char_boundary(end) {
            end += 1;
        }
        start..end
    }
}

/// Visits the text and its decodings. Stretches too short to hold `shortest` bytes are left out.
pub fn each_form(text: &[u8], shortest: usize, visit: &mut dyn FnMut(&Form)) {
    descend(&Form { bytes: text, is_decoded: false, origin: &|range| range }, shortest, DEPTH, visit);
}

fn descend(form: &Form, shortest: usize, depth: usize, visit: &mut dyn FnMut(&Form)) {
    visit(form);
    if depth == 0 || form.bytes.len() < shortest {
        return;
    }
    let text = form.bytes;
    let mut decoded = |bytes: &[u8], origin: &dyn Fn(Range<usize>) -> Range<usize>| {
        if bytes.len() >= shortest {
            let origin = |range| (form.origin)(origin(range));
            descend(&Form { bytes, is_decoded: true, origin: &origin }, shortest, depth - 1, visit);
        }
    };

    // An encoding may start anywhere in a run of its digits, so every alignment is tried.
    let digits = base64_digits(text, shortest);
    for skip in 0..digits.bytes.len().min(4) {
        let aligned = after(&digits.bytes, skip);
        let bytes = STANDARD.decode(&aligned[..aligned.len() / 4 * 4]).unwrap_or_default();
        decoded(&bytes, &|range| {
            let range = digits.place(skip + range.start * 4 / 3..skip + (range.end * 4).div_ceil(3));
            range.start
                ..range.end + after(text, range.end).iter().take(2).take_while(|&&byte| byte == b'=').count()
        });
    }
    let digits = hex_digits(text, shortest);
    for skip in 0..digits.bytes.len().min(2) {
        let aligned = after(&digits.bytes, skip);
        let bytes = hex::decode(&aligned[..aligned.len() / 2 * 2]).unwrap_or_default();
        decoded(&bytes, &|range| digits.place(skip + range.start * 2..skip + range.end * 2));
    }
    // A `+` is literal in a URL path, and means a space in form data.
    let escapes: [(u8, Escape); 4] =
        [(b'%', percent_escape), (b'+', form_escape), (b'\\', shell_escape), (b'\'', shell_escape)];
    for (sign, escape) in escapes {
        let words = unescaped(text, sign, escape, shortest);
        decoded(&words.bytes, &|range| {
            words.origin(range.start)..words.origin(range.end.min(words.bytes.len() - 1))
        });
    }
}

/// Bytes taken from all over a text, and their positions there.
#[derive(Default)]
struct Gathered {
    bytes: Vec<u8>,
    /// The index and origin of each byte that did not follow the one before it in the text.
    jumps: Vec<(usize, usize)>,
    last_origin: Option<usize>,
}

impl Gathered {
    fn push(&mut self, byte: u8, origin: usize) {
        if self.last_origin.replace(origin).is_none_or(|last| origin != last + 1) {
            self.jumps.push((self.bytes.len(), origin));
        }
        self.bytes.push(byte);
    }

    /// Separates two runs with digits that decode to a zero byte at any alignment.
    fn end_run(&mut self, zero: u8) {
        if let Some(last) = self.last_origin {
            (0..4).for_each(|_| self.push(zero, last));
        }
    }

    fn origin(&self, at: usize) -> usize {
        let (index, origin) = self.jumps[self.jumps.partition_point(|(index, _)| *index <= at) - 1];
        origin + at - index
    }

    fn place(&self, range: Range<usize>) -> Range<usize> {
        self.origin(range.start)..self.origin(range.end - 1) + 1
    }
}

fn base64_digits(text: &[u8], shortest: usize) -> Gathered {
    let mut digits = Gathered::default();
    let min = shortest * 4 / 3;
    for run in wrapped_runs(text, &BASE64, min) {
        // Over half of base64 is capitals and numerals. Names and paths, most runs in source code, have few.
        if run.len() < min || text[run.clone()].iter().filter(|&&byte| UPPER.has(byte)).count() < min / 6 {
            continue;
        }
        for at in run.filter(|&at| {
            BASE64.has(text[at]) && (at == 0 || text[at - 1] != b'\\' || !b"nr".contains(&text[at]))
        }) {
            let standard = match text[at] {
                b'-' => b'+',
                b'_' => b'/',
                digit => digit,
            };
            digits.push(standard, at);
        }
        digits.end_run(b'A');
    }
    digits
}

fn hex_digits(text: &[u8], shortest: usize) -> Gathered {
    let mut digits = Gathered::default();
    for run in wrapped_runs(text, &SPACED_HEX, shortest * 2) {
        let places = run.filter(|&at| HEX.has(text[at]));
        if places.clone().count() >= shortest * 2 {
            places.for_each(|at| digits.push(text[at], at));
            digits.end_run(b'0');
        }
    }
    digits
}

/// Runs of digits that may reach `min`, each with the lines that it is wrapped onto.
fn wrapped_runs(text: &[u8], digits: &Class, min: usize) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let mut line = digits.next_run(text, from, min.min(MIN_LINE))?;
        let start = line.start;
        while line.len() >= MIN_LINE {
            let next = match after(text, line.end) {
                [b'\r' | b'\n', ..] => SPACE.end(text, line.end),
                [b'\\', b'r', b'\\', b'n', ..] => line.end + 4,
                [b'\\', b'n', ..] => line.end + 2,
                _ => break,
            };
            line = next..digits.end(text, next);
        }
        from = line.end;
        Some(start..line.end)
    })
}

/// The byte that the escape at the start of a text stands for, and the escape's length.
type Escape = fn(&[u8]) -> Option<(u8, usize)>;

fn percent_escape(text: &[u8]) -> Option<(u8, usize)> {
    let escape = text.get(..3).filter(|escape| escape[0] == b'%' && HEX.all(&escape[1..]))?;
    Some((percent_encoding::percent_decode(escape).next()?, 3))
}

fn form_escape(text: &[u8]) -> Option<(u8, usize)> {
    if text.starts_with(b"+") { Some((b' ', 1)) } else { percent_escape(text) }
}

fn shell_escape(text: &[u8]) -> Option<(u8, usize)> {
    match text {
        [b'\'', b'\\', b'\'', b'\'', ..] => Some((b'\'', 4)),
        [b'\'', b'"', b'\'', b'"', b'\'', ..] => Some((b'\'', 5)),
        [b'\\', byte, ..] if byte.is_ascii_punctuation() || *byte == b' ' => Some((*byte, 2)),
        _ => None,
    }
}

/// The words that have an escape which starts with `sign`, decoded, each followed by a line break.
fn unescaped(text: &[u8], sign: u8, escape: Escape, shortest: usize) -> Gathered {
    let (mut words, mut end) = (Gathered::default(), 0);
    for found in memchr::memchr_iter(sign, text) {
        if found < end || escape(&text[found..]).is_none() {
            continue;
        }
        let mut at = text[..found].iter().rposition(|&byte| SPACE.has(byte)).map_or(0, |space| space + 1);
        let ends_word = |at: &usize| {
            SPACE.has(text[*at]) && escape(&text[at - 1..]).is_none_or(|(_, length)| length == 1)
        };
        end = (found + 1..text.len()).find(ends_word).unwrap_or(text.len());
        if end - at < shortest {
            continue;
        }
        while at < end {
            let (byte, length) = escape(&text[at..end]).unwrap_or((text[at], 1));
            words.push(byte, at);
            at += length;
        }
        words.push(b'\n', end);
    }
    words
}
