//! A document as aligned text, with styles that the caller's stream may strip.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{Block, Cell, Document, Lane, Table, Tone, shortened, words};

const BOLD: Style = Style::new().bold();
const WIDEST_CELL: usize = 100;
const TIMELINE_WIDTH: f64 = 40.0;
const VERBATIM_LINES: usize = 12;

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Quiet => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

fn styled(text: &str, style: Style) -> String {
    format!("{style}{text}{style:#}")
}

impl Document {
    /// Long texts are cut unless `whole`.
    pub fn to_terminal(&self, whole: bool) -> String {
        let mut lines = vec![styled(&self.headline, self.tone.style().bold())];
        let mut previous: Option<&Block> = None;
        for block in self.blocks.iter().filter(|block| !matches!(block, Block::Chart(_))) {
            let continues =
                matches!((previous, block), (Some(Block::Heading(_)), _) | (Some(Block::Text(_)), Block::Text(_)));
            lines.extend((!continues || matches!(block, Block::Heading(_))).then(String::new));
            match block {
                Block::Heading(text) => lines.push(styled(text, BOLD)),
                Block::Text(cell) => lines.push(styled(&cell.text, cell.tone.style())),
                Block::Figures(figures) => lines.extend(figure_lines(figures)),
                Block::Table(table) => lines.extend(table_lines(table, if whole { usize::MAX } else { WIDEST_CELL })),
                Block::Verbatim(label, text) => lines.extend(verbatim_lines(label, text, whole)),
                Block::Diff(diff) => lines.extend(diff.lines().map(|line| styled(line, Tone::of_diff(line).style()))),
                Block::Timeline(lanes) => lines.extend(timeline_lines(lanes)),
                Block::Chart(_) => {}
            }
            previous = Some(block);
        }
        lines.join("\n")
    }
}

fn figure_lines(figures: &[(&str, Cell)]) -> impl Iterator<Item = String> {
    let width = figures.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
    figures.iter().map(move |(label, cell)| {
        format!(
            "{}  {}",
            styled(&format!("{label:width$}"), Tone::Quiet.style()),
            styled(&cell.text, cell.tone.style())
        )
    })
}

fn table_lines(table: &Table, widest: usize) -> impl Iterator<Item = String> {
    let mut widths: Vec<usize> = table.titles().map(|(title, _)| title.width()).collect();
    for row in &table.rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = shortened(&cell.text, widest).width().max(*width));
    }
    let line = move |cells: &mut dyn Iterator<Item = (String, Style)>| {
        let mut line = String::new();
        for ((text, style), (width, (_, is_number))) in cells.zip(widths.iter().zip(table.titles())) {
            let (padding, text) = (" ".repeat(width - text.width()), styled(&text, style));
            line.extend(if is_number { [&padding, &text, "  "] } else { [&text, &padding, "  "] });
        }
        line.trim_end().to_owned()
    };
    let head = line(&mut table.titles().map(|(title, _)| (title.to_owned(), Tone::Quiet.style())));
    let body = table
        .rows
        .iter()
        .map(move |row| line(&mut row.iter().map(|it| (shortened(&it.text, widest), it.tone.style()))));
    std::iter::once(head).chain(body)
}

/// Each line stands behind a bar, so that it can be taken neither for ours nor, in a job's log, for a command.
fn verbatim_lines(label: &Cell, text: &str, whole: bool) -> Vec<String> {
    let (shown, widest) = if whole { (usize::MAX, usize::MAX) } else { (VERBATIM_LINES, 2 * WIDEST_CELL) };
    let bar = styled("│", Tone::Quiet.style());
    let mut lines = vec![styled(&shortened(&label.text, widest), label.tone.style())];
    lines.extend(
        text.lines().take(shown).map(|line| format!("{bar} {}", shortened(line, widest)).trim_end().to_owned()),
    );
    let left = text.lines().count().saturating_sub(shown);
    lines.extend(
        (left > 0).then(|| {
            styled(&format!("│ … {} (--full shows all)", words::count(left, "more line")), Tone::Quiet.style())
        }),
    );
    lines
}

fn timeline_lines(lanes: &[Lane]) -> impl Iterator<Item = String> {
    let total = lanes.iter().map(|lane| lane.end).fold(f64::EPSILON, f64::max);
    let width = lanes.iter().map(|lane| lane.label.width()).max().unwrap_or_default();
    lanes.iter().map(move |lane| {
        let start = (lane.start / total * TIMELINE_WIDTH).min(TIMELINE_WIDTH - 1.0) as usize;
        let end = ((lane.end / total * TIMELINE_WIDTH).round() as usize).max(start + 1);
        let (before, after) =
            (" ".repeat(width - lane.label.width() + 2 + start), " ".repeat(TIMELINE_WIDTH as usize + 2 - end));
        let bar = styled(&"█".repeat(end - start), lane.tone.style());
        format!("{}{before}{bar}{after}{}", lane.label, words::duration(lane.end - lane.start))
    })
}
