//! As much of a shell script's shape as the rules need. An author's script is trusted, so these are aids, not guards.

use std::ops::Range;

/// The words of each simple command, from its program on.
pub(crate) fn commands(script: &str) -> impl Iterator<Item = Vec<&str>> {
    const BEFORE: [&str; 11] = ["if", "then", "elif", "else", "do", "while", "!", "sudo", "time", "env", "exec"];
    let (mut document, mut continues) = (None, false);
    let lines = script.lines().map(str::trim).filter(move |line| {
        let is_code = document.is_none() && !line.starts_with('#') && !continues;
        continues = line.ends_with('\\') && !line.trim_end_matches([' ', '\\']).ends_with(['|', '&']);
        document = match document {
            Some(end) => Some(end).filter(|end| end != line),
            None => line.split_once("<<").and_then(|(_, rest)| delimiter(rest)).map(|(end, _)| end),
        };
        is_code
    });
    let simple = lines.flat_map(|line| line.split(['|', '&', ';', '(', '`']));
    let words =
        simple.map(|command| command.split_whitespace().skip_while(|word| word.contains('=') || BEFORE.contains(word)));
    words.map(Iterator::collect::<Vec<_>>).filter(|words| !words.is_empty())
}

/// The word that ends a here-document, from the text after `<<`, and whether it is quoted.
fn delimiter(text: &str) -> Option<(&str, bool)> {
    let text = text.strip_prefix('-').unwrap_or(text).trim_start_matches([' ', '\t']);
    let word = text.trim_start_matches(['\'', '"', '\\']);
    let end = word.find(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).unwrap_or(word.len());
    word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_').then(|| (&word[..end], word.len() < text.len()))
}

/// How a variable must be written at some place in a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// As it is: bare, in double quotes, or in a here-document that expands.
    Expanding,
    /// In single quotes, which must be closed around it.
    Single,
    /// Where no variable can be read.
    Literal,
}

/// The quoting at each of `holes`, which are in order and whose own text is not shell.
pub(crate) fn quoting(script: &str, holes: &[Range<usize>], is_powershell: bool) -> Vec<Quoting> {
    let escape = if is_powershell { b'`' } else { b'\\' };
    let (bytes, mut found, mut at) = (script.as_bytes(), Vec::new(), 0);
    let (mut open, mut documents) = (Vec::new(), Vec::new());
    while at < bytes.len() {
        let inside = open.last().copied();
        if let Some(hole) = holes.get(found.len()).filter(|hole| hole.start <= at) {
            found.push(match inside {
                Some(b'\'') if !is_powershell => Quoting::Single,
                Some(b'\'' | b'$') => Quoting::Literal,
                _ => Quoting::Expanding,
            });
            at = hole.end;
            continue;
        }
        let (byte, rest) = (bytes[at], &bytes[at + 1..]);
        at += 1;
        match (inside, byte) {
            (Some(b'\'' | b'$'), b'\'') | (Some(b'"'), b'"') | (Some(b'('), b')') => _ = open.pop(),
            (Some(b'\''), _) => {}
            (Some(b'#'), _) if rest.starts_with(b"\n") => _ = open.pop(),
            (Some(b'#'), _) => {}
            (_, byte) if byte == escape => at += 1,
            (Some(b'$'), _) => {}
            (_, b'$') if rest.starts_with(b"(") || (rest.starts_with(b"'") && inside != Some(b'"')) => {
                open.push(if rest[0] == b'(' { b'(' } else { b'$' });
                at += 1;
            }
            (Some(b'"'), _) => {}
            (_, b'\'' | b'"' | b'(') => open.push(byte),
            (_, b'#') if !rest.starts_with(b"\n") && (at == 1 || bytes[at - 2].is_ascii_whitespace()) => {
                open.push(byte)
            }
            (_, b'<') if rest.starts_with(b"<<") => at += 2,
            (_, b'<') if rest.starts_with(b"<") => documents.extend(delimiter(&script[at + 1..])),
            (_, b'\n') => {
                for (end, is_quoted) in documents.drain(..) {
                    at += script[at..]
                        .split_inclusive('\n')
                        .take_while(|line| line.trim() != end)
                        .map(str::len)
                        .sum::<usize>();
                    let within = holes[found.len()..].iter().take_while(|hole| hole.start < at).count();
                    found.extend(std::iter::repeat_n(
                        if is_quoted { Quoting::Literal } else { Quoting::Expanding },
                        within,
                    ));
                }
            }
            _ => {}
        }
    }
    found.resize(holes.len(), Quoting::Literal);
    found
}

#[cfg(test)]
mod tests {
    use super::Quoting::{Expanding, Literal, Single};
    use super::*;

    fn at_marks(script: &str) -> Vec<Quoting> {
        quoting(script, &script.match_indices('@').map(|(at, _)| at..at + 1).collect::<Vec<_>>(), false)
    }

    #[test]
    fn quotes_nest_through_substitutions() {
        assert_eq!(
            at_marks(r#"echo @ "it's @ $(jq '.a == "@"') @" '@' \' @ $'@'"#),
            [Expanding, Expanding, Single, Expanding, Single, Expanding, Literal]
        );
    }

    #[test]
    fn comments_and_documents_hold_no_quotes() {
        assert_eq!(
            at_marks("# don't\ncat <<A <<<'@'\nit's @\nA\ncat <<-'B'\n@\n\tB\n@"),
            [Single, Expanding, Literal, Expanding]
        );
    }

    #[test]
    fn commands_skip_assignments_and_documents() {
        let script = "if CI=1 npm ci; then x=$(go env) | tee; fi\ncat <<E\nmake it so\nE\n# make\nls";
        assert_eq!(commands(script).map(|words| words[0]).collect::<Vec<_>>(), ["npm", "go", "tee", "fi", "cat", "ls"]);
    }
}
