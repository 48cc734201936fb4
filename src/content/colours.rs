//! Takes a terminal's colour codes out of a text, since they can stand between a name and its value, or inside a token.

use std::ops::Range;

use super::bytes::{Class, byte_at};

const ESCAPE: u8 = 0x1b;
static PARAMETERS: Class = Class::of("0123456789;:?");

pub struct Uncoloured {
    pub text: String,
    /// For each piece between codes, where it starts here and in the original.
    starts: Vec<(usize, usize)>,
}

impl Uncoloured {
    /// `None` if the text has no code.
    pub fn of(original: &str) -> Option<Self> {
        let (bytes, mut text, mut starts, mut done) = (original.as_bytes(), String::new(), vec![(0, 0)], 0);
        for at in memchr::memchr_iter(ESCAPE, bytes).filter(|at| byte_at(bytes, at + 1) == b'[') {
            let last = PARAMETERS.end(bytes, at + 2);
            if byte_at(bytes, last).is_ascii_alphabetic() {
                text.push_str(&original[done..at]);
                done = last + 1;
                starts.push((text.len(), done));
            }
        }
        (done > 0).then(|| Self { text: text + &original[done..], starts })
    }

    /// Where a range of this text is in the original. It holds no code at either end.
    pub fn place(&self, range: &Range<usize>) -> Range<usize> {
        let origin = |at: usize| {
            let (here, there) = self.starts[self.starts.partition_point(|(here, _)| *here <= at) - 1];
            there + at - here
        };
        origin(range.start)..origin(range.end.max(range.start + 1) - 1) + usize::from(!range.is_empty())
    }
}
