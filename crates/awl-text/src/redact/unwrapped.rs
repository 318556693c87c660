//! Text without the line breaks that `base64`, `openssl` and `xxd -p` put into their output.

use std::borrow::Cow;

/// The narrowest of those tools' lines.
pub(super) const WRAP_WIDTH: usize = 60;

pub(super) struct Unwrapped<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    /// For each break: where it would be in `bytes`, and how much has been left out once it is passed.
    breaks: Vec<(usize, usize)>,
}

impl<'a> Unwrapped<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        let (mut joined, mut breaks, mut copied) = (Vec::new(), Vec::new(), 0);
        for newline in memchr::memchr_iter(b'\n', text) {
            let line = &text[..newline];
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if line.last_chunk::<WRAP_WIDTH>().is_some_and(|tail| tail.iter().all(is_digit_of_an_encoding)) {
                joined.extend_from_slice(&line[copied..]);
                copied = newline + 1;
                breaks.push((joined.len(), copied - joined.len()));
            }
        }
        if breaks.is_empty() {
            return Self { bytes: Cow::Borrowed(text), breaks };
        }
        joined.extend_from_slice(&text[copied..]);
        Self { bytes: Cow::Owned(joined), breaks }
    }

    /// Where the byte at `index` is in the original text.
    pub(super) fn original(&self, index: usize) -> usize {
        let passed = self.breaks.partition_point(|&(at, _)| at <= index);
        index + self.breaks[..passed].last().map_or(0, |&(_, left_out)| left_out)
    }
}

fn is_digit_of_an_encoding(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
}
