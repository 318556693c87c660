//! The limits on a text's size, and what a text must have at its end before more is added.

use std::borrow::Cow;

use super::report::{RemovalKind, Report};
use super::{Pass, Rules, markdown};

const CUT_MARK: &str = "\n\n*(The text was cut here because it is too long.)*";
/// Room for the mark, for closing what the cut leaves open, and for edits near the cut.
const SPARE_BYTES: usize = 256;
const SPARE_LINES: usize = 8;

/// `text` with an open code fence and any open `<details>` closed, so that what is added after it shows as written.
pub fn close_open_blocks(text: &str) -> Cow<'_, str> {
    let rules = Rules::default();
    let mut pass = Pass::new(text, &rules, true);
    let ending = markdown::walk(&mut pass);
    let mut closing = ending.fence.map_or(String::new(), |mark| format!("\n{}", &text[mark]));
    let details: String =
        ending.tags.unclosed().filter(|name| *name == "details").map(|name| format!("</{name}>")).collect();
    if !details.is_empty() {
        closing += &format!("\n\n{details}");
    }
    if closing.is_empty() { text.into() } else { format!("{}{closing}", text.trim_end_matches('\n')).into() }
}

/// `text` as a code block, whatever it holds.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    // GitHub's parser counts no more than 255 backticks, so a longer run could close any fence.
    if longest >= 200 {
        return format!("~~~\n{}\n~~~", text.replace("~~~", "~ ~ ~ "));
    }
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

/// `None` if `text` is within the limits.
pub(super) fn cut(text: &str, rules: &Rules) -> Option<String> {
    if fits(text, rules) {
        return None;
    }
    let kept = head(text, rules.max_bytes.saturating_sub(SPARE_BYTES), rules.max_lines.saturating_sub(SPARE_LINES));
    let choices = [close_open_blocks(kept) + CUT_MARK, Cow::Borrowed(kept) + CUT_MARK];
    Some(choices.into_iter().find(|marked| fits(marked, rules)).map_or_else(|| kept.to_owned(), Cow::into_owned))
}

/// `text` as one code block within the limits.
pub(super) fn as_code(text: &str, rules: &Rules, report: &mut Report) -> String {
    let (mut code, mut room) = (fenced(text), rules.max_bytes);
    while !fits(&code, rules) && room > 0 {
        room = room.saturating_sub(2 * SPARE_BYTES + room / 8);
        code = fenced(head(text, room, rules.max_lines.saturating_sub(SPARE_LINES))) + CUT_MARK;
    }
    if room < rules.max_bytes {
        report.add(RemovalKind::Excess, "");
    }
    if fits(&code, rules) { code } else { String::new() }
}

fn fits(text: &str, rules: &Rules) -> bool {
    text.len() <= rules.max_bytes
        && (text.len() <= rules.max_lines || line_end(text, rules.max_lines) + 1 >= text.len())
}

/// Where the line with this number ends, counted from one.
fn line_end(text: &str, number: usize) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).nth(number.saturating_sub(1)).unwrap_or(text.len())
}

/// The start of `text`, up to the end of a line or a word if one is near.
fn head(text: &str, bytes: usize, lines: usize) -> &str {
    let text = &text[..line_end(text, lines)];
    if text.len() <= bytes {
        return text;
    }
    let text = &text[..text.floor_char_boundary(bytes)];
    let near = text.floor_char_boundary(bytes - bytes.min(4096) / 4);
    &text[..text[near..].rfind('\n').or_else(|| text[near..].rfind(' ')).map_or(text.len(), |end| near + end)]
}
