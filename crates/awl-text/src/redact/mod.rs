//! Masks known secrets: plain, JSON-escaped, URL-encoded, in hex, or in base64 at any alignment.

mod spellings;
mod unwrapped;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use self::spellings::spellings;
use self::unwrapped::{Unwrapped, WRAP_WIDTH};

/// What stands in place of a secret.
pub const MASK: &str = "***";

/// Masks a fixed set of secrets, of six bytes or more each. Cheap to clone.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Lower-cased and sorted.
    needles: Arc<[Vec<u8>]>,
    searcher: Option<AhoCorasick>,
}

impl Redactor {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self::default().with(secrets)
    }

    /// A redactor for these secrets as well as its own.
    #[must_use]
    pub fn with<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let added = secrets.into_iter().flat_map(spellings);
        let added = added.map(|spelling| Unwrapped::new(spelling.as_bytes()).bytes.to_ascii_lowercase());
        let mut needles: Vec<_> = self.needles.iter().cloned().chain(added).collect();
        needles.sort_unstable();
        needles.dedup();
        let searcher = (!needles.is_empty()).then(|| {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(&needles)
                .expect("secrets are far smaller than the automaton's limit of gigabytes")
        });
        Self { needles: needles.into(), searcher }
    }

    /// Whether `text` holds any of the secrets.
    pub fn finds(&self, text: impl AsRef<[u8]>) -> bool {
        self.searcher.as_ref().is_some_and(|searcher| searcher.is_match(&*Unwrapped::new(text.as_ref()).bytes))
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.redact_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        }
    }

    pub fn redact_bytes<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let found = if self.searcher.is_some() { self.find(&Unwrapped::new(text)) } else { Vec::new() };
        if found.is_empty() { Cow::Borrowed(text) } else { Cow::Owned(masked(text, 0..text.len(), &found)) }
    }

    /// A redactor for text that arrives in pieces.
    pub fn stream(&self) -> StreamRedactor {
        StreamRedactor { redactor: self.clone(), buffer: Vec::new(), released: 0 }
    }

    /// Where the secrets are, in order, with overlapping ones merged so that no part of either is left.
    fn find(&self, text: &Unwrapped<'_>) -> Vec<Range<usize>> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for hit in self.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(&*text.bytes)) {
            let mut start = text.original(hit.start());
            while let Some(earlier) = found.pop_if(|earlier| earlier.end > start) {
                start = start.min(earlier.start);
            }
            found.push(start..text.original(hit.end() - 1) + 1);
        }
        found
    }

    /// Where the longest end of `text` that could grow into a secret starts.
    fn unfinished(&self, text: &Unwrapped<'_>) -> Option<usize> {
        let longest = self.needles.iter().map(Vec::len).max()?;
        let from = text.bytes.len().saturating_sub(longest);
        let tail = text.bytes[from..].to_ascii_lowercase();
        // A final carriage return may be half of a wrapped line's break.
        let tail = tail.strip_suffix(b"\r").unwrap_or(&tail);
        let begins_a_needle = |end: &[u8]| {
            let next = self.needles.partition_point(|needle| needle.as_slice() <= end);
            self.needles.get(next).is_some_and(|needle| needle.starts_with(end))
        };
        (0..tail.len()).find(|&start| begins_a_needle(&tail[start..])).map(|start| text.original(from + start))
    }
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// `text[part]`, with a mask for each of the `found` ranges that reaches into it.
fn masked(text: &[u8], part: Range<usize>, found: &[Range<usize>]) -> Vec<u8> {
    let mut out = Vec::with_capacity(part.len());
    let mut copied = part.start;
    for secret in found.iter().filter(|secret| secret.end > part.start && secret.start < part.end) {
        out.extend_from_slice(&text[copied..secret.start.max(copied)]);
        out.extend_from_slice(MASK.as_bytes());
        copied = secret.end.min(part.end);
    }
    out.extend_from_slice(&text[copied..part.end]);
    out
}

/// Masks secrets that are split across chunks. It holds back only an end that could be the start of one.
pub struct StreamRedactor {
    redactor: Redactor,
    buffer: Vec<u8>,
    /// How much of the buffer has been given out, and is kept only to recognise a wrapped line.
    released: usize,
}

impl StreamRedactor {
    /// Takes the next chunk and returns what is now safe to pass on.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.buffer.extend_from_slice(chunk);
        let text = Unwrapped::new(&self.buffer);
        let found = self.redactor.find(&text);
        let mut safe = self.redactor.unfinished(&text).unwrap_or(self.buffer.len());
        if let Some(cut) = found.iter().find(|secret| secret.contains(&safe)) {
            safe = cut.start;
        }
        let safe = safe.max(self.released);
        let out = masked(&self.buffer, self.released..safe, &found);
        self.released = safe.min(WRAP_WIDTH + 1);
        self.buffer.drain(..safe - self.released);
        out
    }

    /// Returns what was held back.
    pub fn finish(self) -> Vec<u8> {
        let found = self.redactor.find(&Unwrapped::new(&self.buffer));
        masked(&self.buffer, self.released..self.buffer.len(), &found)
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};

    use super::*;

    const KEY: &str = "key-Zq81/+x?>~ \"7fLm02PaVw9sT4uYb6NcE3hRj5KdG1oXi8MzA7tQe2WnB4vC";

    fn wrapped(text: &str, width: usize, newline: &str) -> String {
        text.as_bytes().chunks(width).map(String::from_utf8_lossy).collect::<Vec<_>>().join(newline)
    }

    fn samples() -> Vec<String> {
        let mut samples = vec![
            KEY.to_owned(),
            KEY.replace('"', "\\\""),
            hex::encode_upper(KEY),
            wrapped(&hex::encode(KEY), 60, "\n"),
            url::form_urlencoded::byte_serialize(KEY.as_bytes()).collect::<String>().replace("%7E", "~"),
        ];
        for before in ["", "a", "ab", "x-access-token:"] {
            let text = format!("{before}{KEY}\n");
            samples.extend([URL_SAFE.encode(&text), wrapped(&STANDARD.encode(&text), 76, "\r\n")]);
        }
        samples
    }

    #[test]
    fn masks_every_spelling() {
        let redactor = Redactor::new([KEY]);
        for sample in samples() {
            let out = redactor.redact(&sample);
            assert!(redactor.finds(&sample) && out.contains(MASK) && out.len() < 32, "{sample} became {out}");
        }
    }

    #[test]
    fn leaves_other_text_and_short_values_alone() {
        let redactor = Redactor::new([KEY, "", "true"]);
        assert!(matches!(redactor.redact("it is true, key-Zq81"), Cow::Borrowed(_)));
    }

    #[test]
    fn overlapping_secrets_leave_nothing() {
        let redactor = Redactor::new(["abcdefgh"]).with(["efghijkl", "bcdefg"]);
        assert_eq!(redactor.redact("é abcdefghijkl é"), "é *** é");
    }

    #[test]
    fn a_stream_gives_the_same_text_at_any_chunk_size() {
        let redactor = Redactor::new([KEY]);
        let text = samples().join(" and then key-Z ");
        for size in [1, 2, 3, 7, 59, 64, 500] {
            let mut stream = redactor.stream();
            let mut out: Vec<u8> = text.as_bytes().chunks(size).flat_map(|chunk| stream.push(chunk)).collect();
            out.extend(stream.finish());
            assert_eq!(String::from_utf8_lossy(&out), redactor.redact(&text), "chunks of {size}");
        }
    }

    #[test]
    fn a_stream_holds_back_only_a_possible_start() {
        let mut stream = Redactor::new([KEY]).stream();
        assert_eq!(stream.push(b"data: {}\n\n"), b"data: {}\n\n");
        assert_eq!(stream.push(b"the key-"), b"the ");
        assert_eq!(stream.push(b"ring\n"), b"key-ring\n");
    }
}
