//! Titles and other single lines, which GitHub shows as typed apart from code spans.

use super::prose::{CODE, Prose, Syntax, Within};
use super::triggers::{self, Backticks};
use super::{Pass, RemovalKind, Rules};

pub(super) fn inspect(pass: &mut Pass<'_>) {
    let source = pass.source;
    if source.contains(['\n', '\t']) || source.trim() != source {
        let line = source.split_whitespace().collect::<Vec<_>>().join(" ");
        return pass.edits.replace_quietly(0..source.len(), line);
    }
    if let Some(length) = triggers::command_length(source) {
        pass.edits.replace(RemovalKind::SlashCommand, 0..length, format!("`{}`", &source[..length]));
    }
    let (mut prose, mut backticks) = (Prose::default(), Backticks::default());
    (prose.syntax, prose.end) = (Syntax::Plain, source.len());
    let mut at = 0;
    while let Some((before, code)) =
        source[at..].split_once('`').and_then(|(before, rest)| Some((before, rest.split_once('`')?.0)))
    {
        let code_start = at + before.len() + 1;
        prose.push(before, at..code_start - 1, false, Within::default());
        prose.mark(CODE);
        prose.push(code, code_start..code_start + code.len(), false, Within { link: false, code_tag: true });
        prose.mark(CODE);
        at = code_start + code.len() + 1;
    }
    prose.push(&source[at..], at..source.len(), false, Within::default());
    triggers::scan(pass, &prose, &mut backticks);
    // A title has no escapes.
    backticks.settle(pass, "'");
}

pub(super) fn cut(text: &str, rules: &Rules) -> Option<String> {
    (text.len() > rules.max_bytes)
        .then(|| format!("{}…", text[..text.floor_char_boundary(rules.max_bytes.saturating_sub(16))].trim_end()))
}
