//! The files that spans point into.

use std::ops::Range;
use std::sync::OnceLock;

/// Names a file in [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(u32);

/// A range of bytes in one file. The default points nowhere, for values that no user wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub source: Option<SourceId>,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Self = Self { source: None, start: 0, end: 0 };

    pub fn new(source: SourceId, range: Range<usize>) -> Self {
        let narrow = |offset| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { source: Some(source), start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// This span, or `other` if this one points nowhere.
    pub fn or(self, other: Self) -> Self {
        if self.source.is_some() { self } else { other }
    }
}

/// A line and a column in characters, both counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// One file, with no byte order mark and LF line ends.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: String,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    fn line_starts(&self) -> &[usize] {
        let after_breaks = || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
        self.line_starts.get_or_init(|| std::iter::once(0).chain(after_breaks()).collect())
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|&start| start <= offset);
        Position { line, column: self.text[self.line_starts()[line - 1]..offset].chars().count() + 1 }
    }

    /// The bytes of a line, without its line break.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = |line: usize| self.line_starts().get(line).copied();
        start(line.saturating_sub(1)).unwrap_or(self.text.len())..start(line).map_or(self.text.len(), |next| next - 1)
    }
}

/// Every file that one job has read.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn add(&mut self, path: impl Into<String>, text: &str) -> SourceId {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        self.0.push(Source { path: path.into(), text, line_starts: OnceLock::new() });
        SourceId(u32::try_from(self.0.len() - 1).unwrap_or(u32::MAX))
    }

    pub fn get(&self, id: SourceId) -> &Source {
        &self.0[id.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (SourceId, &Source)> {
        (0..).map(SourceId).zip(&self.0)
    }

    /// The file of a span, and where the span starts and ends in it.
    pub fn locate(&self, span: Span) -> Option<(&Source, Position, Position)> {
        let source = self.0.get(span.source?.0 as usize)?;
        Some((source, source.position(span.range().start), source.position(span.range().end)))
    }
}
