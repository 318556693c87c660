//! A report laid out once, for the terminal, Markdown and a web page.
//!
//! Everything in a document is plain text. Each renderer escapes it, so no report has to.

mod html;
mod markdown;
mod terminal;
pub(crate) mod words;

use std::fmt::Display;

pub struct Document {
    /// The first line: what the reader most needs to know.
    pub(crate) headline: String,
    pub(crate) tone: Tone,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Warning,
    Bad,
}

pub(crate) enum Block {
    Heading(String),
    Text(Cell),
    /// Labelled values.
    Figures(Vec<(&'static str, Cell)>),
    Table(Table),
    /// Text as it was written, under a label. The page folds it away, and the terminal shortens it.
    Verbatim(Cell, String),
    /// A unified diff, which is never shortened.
    Diff(String),
    Timeline(Vec<Lane>),
    /// Only the page can show one.
    Chart(Chart),
}

#[derive(Clone, Default)]
pub(crate) struct Cell {
    text: String,
    tone: Tone,
    link: Option<String>,
    /// How much of a bar the page draws behind it, from 0 to 1.
    share: Option<f64>,
}

pub(crate) struct Table {
    /// A title that starts with `>` is of a column of numbers.
    columns: &'static [&'static str],
    rows: Vec<Vec<Cell>>,
}

/// Seconds from the timeline's start.
pub(crate) struct Lane {
    label: String,
    start: f64,
    end: f64,
    tone: Tone,
    /// Moments within it, such as tool calls.
    marks: Vec<(f64, Cell)>,
}

/// Stacked columns.
pub(crate) struct Chart {
    pub(crate) title: &'static str,
    pub(crate) series: Vec<(&'static str, Tone)>,
    /// Each with a label and a value for each series.
    pub(crate) columns: Vec<(String, Vec<f64>)>,
}

impl Document {
    pub(crate) fn new(headline: impl Display, tone: Tone) -> Self {
        Self { headline: one_line(&headline.to_string()), tone, blocks: Vec::new() }
    }

    pub(crate) fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn heading(&mut self, text: impl Display) {
        self.push(Block::Heading(one_line(&text.to_string())));
    }

    pub(crate) fn text(&mut self, text: impl Display, tone: Tone) {
        self.push(Block::Text(cell(text).tone(tone)));
    }

    /// Adds a table under a heading, unless it has no rows.
    pub(crate) fn table(
        &mut self,
        heading: &str,
        columns: &'static [&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        if !rows.is_empty() {
            self.blocks.extend((!heading.is_empty()).then(|| Block::Heading(one_line(heading))));
            self.push(Block::Table(Table { columns, rows }));
        }
    }

    pub(crate) fn verbatim(&mut self, label: Cell, text: &str) {
        self.push(Block::Verbatim(label, visible(text.trim_end())));
    }

    /// Several documents as one, or else a line that says that there are none.
    pub fn joined(documents: impl Iterator<Item = Self>, otherwise: &str) -> Self {
        let whole = documents.reduce(|mut whole, next| {
            whole.append(next);
            whole
        });
        whole.unwrap_or_else(|| Self::new(otherwise, Tone::Plain))
    }

    /// Adds another document as further sections.
    pub fn append(&mut self, other: Self) {
        self.heading(other.headline);
        self.blocks.extend(other.blocks);
    }
}

pub(crate) fn cell(text: impl Display) -> Cell {
    Cell { text: one_line(&text.to_string()), ..Cell::default() }
}

/// A value that may not be known.
pub(crate) fn known<T>(value: Option<T>, show: impl Fn(T) -> String) -> Cell {
    value.map_or_else(|| cell("unknown").tone(Tone::Quiet), |value| cell(show(value)))
}

impl Cell {
    pub(crate) fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// Only web addresses become links.
    pub(crate) fn link(self, url: &str) -> Self {
        let is_plain = !url.contains(|c: char| !c.is_ascii_graphic() || "<>\"'()|\\`".contains(c));
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        Self { link: (is_web && is_plain).then(|| url.to_owned()), ..self }
    }

    pub(crate) fn share(self, part: f64, whole: f64) -> Self {
        Self { share: Some(part / whole).filter(|share| share.is_finite()), ..self }
    }
}

impl Tone {
    fn of_diff(line: &str) -> Self {
        match line.bytes().next() {
            Some(b'+') => Self::Good,
            Some(b'-') => Self::Bad,
            _ => Self::Plain,
        }
    }
}

impl Lane {
    pub(crate) fn new(label: &str, start: f64, end: f64, tone: Tone, marks: Vec<(f64, Cell)>) -> Self {
        Self { label: one_line(label), start, end: end.max(start), tone, marks }
    }
}

impl Table {
    /// Each column's title, and whether it holds numbers.
    fn titles(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.columns.iter().map(|title| title.strip_prefix('>').map_or((*title, false), |title| (title, true)))
    }
}

/// Text without the characters that steer a terminal or reorder what is shown.
pub fn visible(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(steers, "\u{fffd}")
}

fn one_line(text: &str) -> String {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.to_owned();
    }
    visible(text).replace(['\n', '\t', '\u{2028}', '\u{2029}'], " ")
}

/// At most this many characters of a text.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
