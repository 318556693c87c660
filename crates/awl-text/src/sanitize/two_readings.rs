//! Block structure on which GitHub's parser, cmark-gfm, and ours disagree. What is code to one could be prose to the
//! other, so each such form is rewritten to one that both read alike.

use std::ops::Range;

use super::{Pass, RemovalKind};

/// GitHub's parser opens no code span with more backticks than this.
const LONGEST_SPAN_MARK: usize = 80;
const MARGIN: [char; 3] = [' ', '\t', '>'];

/// Checks the start of each line of a quote or a list item.
pub(super) fn margins(pass: &mut Pass<'_>, range: Range<usize>) {
    let source = pass.source;
    let mut start = source[..range.start].rfind('\n').map_or(0, |end| end + 1);
    let mut after_empty_item = false;
    for line in source[start..].split('\n') {
        let content = line.trim_start_matches(MARGIN);
        after_empty_item &= content.is_empty();
        if start >= range.end && !after_empty_item {
            break;
        }
        let marks = &line[..line[..line.len() - content.len()].rfind('>').unwrap_or(0)];
        let blanks = start + line.trim_end_matches([' ', '\t']).len()..start + line.len();
        let text = content.trim_start_matches(|c: char| c.is_ascii_digit() || "-+*.) \t>".contains(c));
        let is_empty_task = text.len() < content.len() && matches!(text.trim_end(), "[ ]" | "[x]" | "[X]");
        let goes_on = || {
            let next = source.get(blanks.end + 1..range.end).unwrap_or("").trim_start_matches(MARGIN);
            !(next.is_empty() || ["\n", "- ", "* "].iter().any(|start| next.starts_with(start)))
        };
        if marks.contains('\t') {
            // To ours a tab may come before a quote's mark.
            pass.edits.replace(RemovalKind::Markup, start..start + marks.len(), without_tabs(marks));
        } else if !blanks.is_empty() && (after_empty_item || is_empty_task && goes_on()) {
            // To GitHub these blanks keep an empty item open, or end a task's first line.
            pass.edits.replace(RemovalKind::Markup, blanks, "");
        }
        after_empty_item |= text.is_empty() && !content.is_empty();
        start += line.len() + 1;
    }
}

fn without_tabs(margin: &str) -> String {
    margin.chars().fold(String::new(), |mut out, c| {
        match c {
            '\t' => out.push_str(&"    "[out.len() % 4..]),
            _ => out.push(c),
        }
        out
    })
}

/// The line at `start`, if it has the look of `|--|:-:|`.
pub(super) fn table_rule(source: &str, start: usize) -> Option<Range<usize>> {
    let line = source[start..].trim_start_matches(MARGIN);
    let rule = &line[..line.len() - line.trim_start_matches(['|', '-', ':', ' ', '\t']).len()];
    let is_rule = rule.contains('-') && matches!(line[rule.len()..].chars().next(), None | Some('\n'));
    is_rule.then(|| source.len() - line.len()..source.len() - line.len() + rule.len())
}

/// GitHub finds tables within paragraphs. That matters if cells would cut through markup, or be dropped.
pub(super) fn possible_table(pass: &mut Pass<'_>, paragraph: Range<usize>, rule: Range<usize>) {
    let (source, paragraph) = (pass.source, &pass.source[paragraph]);
    let cells = |line: &str| line.trim_matches(MARGIN).trim_matches('|').matches('|').count();
    let columns = cells(&source[rule.clone()]);
    if source[rule.clone()].contains('\t') {
        // Our parser takes no tab in a rule.
        pass.edits.replace(RemovalKind::Markup, rule.clone(), source[rule].replace('\t', " "));
    } else if paragraph.contains(['`', '<', '[', '\\', '/']) || paragraph.lines().any(|line| cells(line) > columns) {
        pass.edits.escape(RemovalKind::Markup, source, rule.start..rule.start + 1);
    }
}

/// To GitHub a row that is one tag ends the table, and a head like a rule makes the line above it the head.
pub(super) fn table_row(pass: &mut Pass<'_>, range: Range<usize>, is_head: bool) {
    let row = pass.source[range.clone()].trim_matches([' ', '\t', '\n']);
    if row.starts_with('<') && row.ends_with('>') && !row.contains('|') {
        pass.edits.replace(RemovalKind::Markup, range.start..range.start, "|");
    } else if is_head && table_rule(row, 0).is_some() {
        let dash = range.start + pass.source[range].find('-').unwrap_or(0);
        pass.edits.escape(RemovalKind::Markup, pass.source, dash..dash + 1);
    }
}

pub(super) fn code_span(pass: &mut Pass<'_>, code: &str, range: Range<usize>) {
    let written = &pass.source[range.clone()];
    let mark = &written[..written.len() - written.trim_start_matches('`').len()];
    let could_start_a_block = |line: &str| line.trim_start_matches(MARGIN).starts_with(['<', '[', '|', ':', '-']);
    if mark.len() > LONGEST_SPAN_MARK {
        pass.edits.replace(RemovalKind::Markup, range.start..range.start + mark.len(), "\\`".repeat(mark.len()));
    } else if written.lines().skip(1).any(could_start_a_block) {
        pass.edits.replace(RemovalKind::Markup, range, format!("{mark} {code} {mark}"));
    }
}

/// Whether a link's definition needs a blank line after it. To GitHub it is a paragraph until that ends, so it could
/// become a table's head, and in a list or a quote the next line may or may not continue it.
pub(super) fn definition_runs_on(source: &str, span: Range<usize>, starts_definition: impl Fn(usize) -> bool) -> bool {
    let Some(next) = source[span.end..].find('\n').map(|end| span.end + end + 1) else { return false };
    let content = source[next..].trim_start_matches(MARGIN);
    let is_nested = span.start > 0 && !source[..span.start].ends_with('\n');
    let goes_on = !(content.is_empty() || content.starts_with('\n') || starts_definition(source.len() - content.len()));
    goes_on && (is_nested || content.starts_with('<')) || table_rule(source, next).is_some()
}
