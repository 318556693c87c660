//! Columns for a terminal, and tab-separated lines for a pipe.

use std::io::IsTerminal;

use unicode_width::UnicodeWidthStr;

use crate::ui::{self, BOLD};

/// Prints rows of untrusted text. On a terminal, a column that is empty all the way down is left out.
pub(crate) fn print(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let flat = |cell: &String| ui::inert(cell).replace(['\n', '\t'], " ");
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.iter().map(flat).collect()).collect();
    if !std::io::stdout().is_terminal() {
        return rows.iter().for_each(|row| ui::result(row.join("\t")));
    }
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().filter(|width| *width > 0);
    let widths: Vec<_> =
        headings.iter().enumerate().map(|(column, heading)| Some(widest(column)?.max(heading.len()))).collect();
    let line = |cells: &[&str]| {
        let padded = cells
            .iter()
            .zip(&widths)
            .filter_map(|(cell, width)| Some(format!("{cell}{}", " ".repeat((*width)? + 2 - cell.width()))));
        padded.collect::<String>().trim_end().to_owned()
    };
    if !rows.is_empty() {
        ui::result(format_args!("{BOLD}{}{BOLD:#}", line(headings)));
    }
    rows.iter().for_each(|row| ui::result(line(&row.iter().map(String::as_str).collect::<Vec<_>>())));
}
