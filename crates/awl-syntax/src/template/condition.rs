//! The condition of an `{{#if}}`: an expression, with gh-aw's looser spellings and its test for truth.

use serde_json::Value;

use crate::expr::{self, quote, to_text};

/// The condition as a plain expression.
pub(super) fn source(written: &str) -> Result<String, expr::Error> {
    let written = written.trim();
    if matches!(written, "" | "undefined" | "no") {
        return Ok("false".to_owned());
    }
    if let Some((left, operator, text)) = text_comparison(written) {
        return Ok(format!("format('{{0}}', {}) {operator} {}", without_braces(left)?, quote(text)));
    }
    without_braces(written)
}

/// Splits `VALUE == "text"`, which compares the value as it would be printed.
fn text_comparison(written: &str) -> Option<(&str, &str, &str)> {
    let (before, text) = written.strip_suffix('"')?.rsplit_once('"')?;
    ["===", "!==", "==", "!="].into_iter().find_map(|operator| {
        let left = before.trim_end().strip_suffix(operator)?;
        let is_one_value = expr::whole(left).is_some() || !left.contains(['&', '|', '"']);
        is_one_value.then_some((left, &operator[..2], text))
    })
}

fn without_braces(written: &str) -> Result<String, expr::Error> {
    expr::find(written).map(|_| expr::replace(written, |embedded| format!("({})", embedded.source)))
}

/// Inputs and outputs are text, so the words for "no" are false too.
pub(super) fn holds(value: &Value) -> bool {
    let text = to_text(value);
    !["", "false", "no", "0", "null", "undefined"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}
