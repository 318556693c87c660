//! The text of one block as a reader sees it, with the way back to its source.

use std::ops::Range;

/// Marks stand for markup in the text. They are control characters, which the source no longer has.
pub(super) const STYLE: char = '\u{1}';
pub(super) const TAG: char = '\u{2}';
pub(super) const CODE: char = '\u{3}';

/// The language around a block's text, which decides how a change is written.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Syntax {
    #[default]
    Markdown,
    Html,
    Plain,
}

/// What a piece of text is inside.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Within {
    pub(super) link: bool,
    /// A `<code>` or `<pre>` tag, where GitHub links no mention or reference.
    pub(super) code_tag: bool,
}

pub(super) struct Piece {
    /// Where it starts in the text.
    at: usize,
    source: Range<usize>,
    /// The source spells it byte for byte, rather than as a character reference.
    literal: bool,
    /// Its first character follows a backslash.
    escaped: bool,
    pub(super) within: Within,
}

impl Piece {
    /// Whether it ends just there, in both the text and the source.
    fn runs_into(&self, at: usize, start: usize) -> bool {
        self.literal && self.source.end == start && self.at + self.source.len() == at
    }
}

#[derive(Default)]
pub(super) struct Prose {
    pub(super) syntax: Syntax,
    pub(super) text: String,
    pieces: Vec<Piece>,
    /// Where links to issues start in the text.
    pub(super) issue_links: Vec<usize>,
    /// Where the block ends in the source.
    pub(super) end: usize,
}

impl Prose {
    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.pieces.clear();
        self.issue_links.clear();
    }

    pub(super) fn push(&mut self, text: &str, source: Range<usize>, escaped: bool, within: Within) {
        let at = self.text.len();
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            // The parser ends a text at each character that could have been markup.
            Some(last) if !escaped && last.runs_into(at, source.start) && last.within == within => {
                last.source.end = source.end;
            }
            _ => self.pieces.push(Piece { at, source, literal: true, escaped, within }),
        }
        self.text.push_str(text);
    }

    /// Adds the meaning of a character reference.
    pub(super) fn push_reference(&mut self, text: &str, source: Range<usize>, within: Within) {
        self.pieces.push(Piece { at: self.text.len(), source, literal: false, escaped: false, within });
        self.text.push_str(text);
    }

    pub(super) fn mark(&mut self, mark: char) {
        self.text.push(mark);
    }

    /// The piece that holds `at`, which is not a mark.
    pub(super) fn piece(&self, at: usize) -> &Piece {
        &self.pieces[self.pieces.partition_point(|piece| piece.at <= at) - 1]
    }

    /// Where the character at `at` is in the source, if it is written there as itself and not escaped.
    pub(super) fn unescaped(&self, at: usize) -> Option<usize> {
        let piece = self.piece(at);
        (piece.literal && !(piece.escaped && at == piece.at)).then(|| piece.source.start + at - piece.at)
    }

    /// The source of a stretch of text that has no mark in it.
    pub(super) fn source(&self, range: Range<usize>) -> Range<usize> {
        let (first, last) = (self.piece(range.start), self.piece(range.end - 1));
        let start = self.unescaped(range.start).unwrap_or(first.source.start - usize::from(first.escaped));
        start..if last.literal { last.source.start + range.end - last.at } else { last.source.end }
    }
}
