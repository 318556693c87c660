//! A document as GitHub's Markdown, for a run's summary page or a comment.

use super::{Block, Cell, Document, words};

impl Document {
    pub fn to_markdown(&self) -> String {
        let blocks = self.blocks.iter().filter_map(|block| {
            Some(match block {
                Block::Heading(text) => format!("### {}", escape(text)),
                Block::Text(cell) => inline(cell),
                Block::Figures(figures) => {
                    lines(figures.iter().map(|(label, cell)| format!("- **{label}:** {}", inline(cell))))
                }
                Block::Table(table) => {
                    let titles = row(table.titles().map(|(title, _)| title.to_owned()));
                    let rule =
                        row(table.titles().map(|(_, is_number)| if is_number { "--:" } else { "---" }.to_owned()));
                    lines(
                        [titles, rule].into_iter().chain(table.rows.iter().map(|cells| row(cells.iter().map(inline)))),
                    )
                }
                Block::Verbatim(label, text) => format!("{}\n\n{}", inline(label), fenced("text", text)),
                Block::Diff(diff) => fenced("diff", diff),
                Block::Timeline(lanes) => lines(lanes.iter().map(|lane| {
                    let [start, took] = [lane.start, lane.end - lane.start].map(words::duration);
                    format!("- {}: {took}, from {start}", escape(&lane.label))
                })),
                Block::Chart(_) => return None,
            })
        });
        [format!("## {}", escape(&self.headline))].into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
    }
}

fn fenced(language: &str, text: &str) -> String {
    awl_text::fenced(text).replacen('\n', &format!("{language}\n"), 1)
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}

fn inline(cell: &Cell) -> String {
    cell.link.as_ref().map_or_else(|| escape(&cell.text), |url| format!("[{}]({url})", escape(&cell.text)))
}

/// Backslashes stop markup. GitHub finds mentions, references and bare addresses after it has read them, so those
/// are broken up with an empty comment.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let first_mark = text.find(|c: char| !c.is_ascii_digit() && c != ' ');
    for (at, c) in text.char_indices() {
        let starts_a_list = matches!(c, '-' | '+' | '.' | ')') && Some(at) == first_mark;
        if "\\`*_[]<>|~&!#$=".contains(c) || (starts_a_list && text[at + 1..].starts_with([' ', '-'])) {
            escaped.push('\\');
        }
        escaped.push(c);
        if matches!(c, '@' | '#') || text[at..].starts_with("://") || (c == '.' && text[..at].ends_with("www")) {
            escaped.push_str("<!---->");
        }
    }
    escaped
}
