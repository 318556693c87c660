//! As much of a shell script's shape as the rules need. An author's script is trusted, so these are aids, not guards.

use std::ops::Range;

use awl_syntax::expr;

/// What the shell makes of the text at some place in a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    Code,
    DoubleQuotes,
    SingleQuotes,
    /// After a backslash, or in `$'…'`.
    Literal,
    /// In a comment or a here-document.
    Prose {
        expands: bool,
    },
}

/// The words of each simple command, from its program on.
pub(crate) fn commands(script: &str) -> Vec<Vec<&str>> {
    const BEFORE: [&str; 11] = ["if", "then", "elif", "else", "do", "while", "!", "sudo", "time", "env", "exec"];
    let bytes = script.bytes().zip(places(script, &holes(script), false)).chain([(b'\n', Place::Code)]);
    let (mut commands, mut words, mut start) = (Vec::new(), Vec::new(), 0);
    for (at, (byte, place)) in bytes.enumerate() {
        let ends_command = matches!(place, Place::Prose { .. }) || (place == Place::Code && b"\n|&;(`".contains(&byte));
        let ends_word = ends_command || (place == Place::Code && byte.is_ascii_whitespace());
        if !ends_word {
            continue;
        }
        let word = script.get(start..at).unwrap_or_default().trim_start_matches("\\\n");
        let is_prefix = words.is_empty() && (word.contains('=') || BEFORE.contains(&word));
        words.extend((!word.is_empty() && !is_prefix).then_some(word));
        commands.extend((ends_command && !words.is_empty()).then(|| std::mem::take(&mut words)));
        start = at + 1;
    }
    commands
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

/// The quoting at each of the script's expressions.
pub(crate) fn quoting(script: &str, is_powershell: bool) -> Vec<Quoting> {
    let holes = holes(script);
    let places = places(script, &holes, is_powershell);
    let quoting = |hole: &Range<usize>| match places[hole.start] {
        Place::Code | Place::DoubleQuotes | Place::Prose { expands: true } => Quoting::Expanding,
        Place::SingleQuotes if !is_powershell => Quoting::Single,
        _ => Quoting::Literal,
    };
    holes.iter().map(quoting).collect()
}

/// Where the script's expressions are. Their text is not shell.
fn holes(script: &str) -> Vec<Range<usize>> {
    expr::find(script).unwrap_or_default().into_iter().map(|found| found.range).collect()
}

/// The place of each byte.
fn places(script: &str, holes: &[Range<usize>], is_powershell: bool) -> Vec<Place> {
    let escape = if is_powershell { b'`' } else { b'\\' };
    let (bytes, mut holes) = (script.as_bytes(), holes.iter().peekable());
    let (mut places, mut open, mut documents) = (Vec::with_capacity(bytes.len()), Vec::new(), Vec::new());
    while let Some((&byte, rest)) = bytes.get(places.len()..).and_then(<[u8]>::split_first) {
        let (at, inside) = (places.len(), open.last().copied());
        places.push(match inside {
            Some(b'"') => Place::DoubleQuotes,
            Some(b'\'') => Place::SingleQuotes,
            Some(b'$') => Place::Literal,
            Some(b'#') => Place::Prose { expands: true },
            _ => Place::Code,
        });
        while holes.next_if(|hole| hole.end <= at).is_some() {}
        if let Some(hole) = holes.next_if(|hole| hole.start <= at) {
            places.resize(hole.end, if inside == Some(b'#') { places[at] } else { Place::Literal });
            continue;
        }
        match (inside, byte) {
            (Some(b'\'' | b'$'), b'\'') | (Some(b'"'), b'"') | (Some(b'('), b')') => _ = open.pop(),
            (Some(b'\''), _) => {}
            (Some(b'#'), _) if rest.starts_with(b"\n") => _ = open.pop(),
            (Some(b'#'), _) => {}
            (_, byte) if byte == escape => places.push(Place::Literal),
            (Some(b'$'), _) => {}
            (_, b'$') if rest.starts_with(b"(") || (rest.starts_with(b"'") && inside != Some(b'"')) => {
                open.push(if rest[0] == b'(' { b'(' } else { b'$' });
                places.push(Place::Code);
            }
            (Some(b'"'), _) => {}
            (_, b'\'' | b'"' | b'(') => open.push(byte),
            (_, b'#') if at == 0 || bytes[at - 1].is_ascii_whitespace() => {
                places[at] = Place::Prose { expands: true };
                open.extend((!rest.starts_with(b"\n")).then_some(byte));
            }
            (_, b'<') if rest.starts_with(b"<<") => places.extend([Place::Code; 2]),
            (_, b'<') if rest.starts_with(b"<") => documents.extend(delimiter(&script[at + 2..])),
            (_, b'\n') => {
                for (end, is_quoted) in documents.drain(..) {
                    for line in script[places.len()..].split_inclusive('\n') {
                        places.resize(places.len() + line.len(), Place::Prose { expands: !is_quoted });
                        if line.trim() == end {
                            break;
                        }
                    }
                }
            }
            _ => {}
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::Quoting::{Expanding, Literal, Single};
    use super::*;

    fn at_marks(script: &str) -> Vec<Quoting> {
        quoting(&script.replace('@', "${{ 'a' }}"), false)
    }

    fn programs(script: &str) -> Vec<&str> {
        commands(script).iter().map(|words| words[0]).collect()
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
        assert_eq!(programs(script), ["npm", "go", "tee", "fi", "cat", "ls"]);
    }

    #[test]
    fn quoted_text_holds_no_commands() {
        let script =
            "sed -E 's#([^/]+)|a/b#x#' \\\n  c/d; x=\"a b/c (./d)\" jq '\n./e\n' ${{ a || 'f/g' }} \"$(./real)\"";
        assert_eq!(programs(script), ["sed", "jq", "./real)\""]);
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn any_script_has_a_shape(script in r#"([ \n'"\\#(){}|;$`<é]|<<E|<<'E'|E|\$\{\{ a \}\}){0,16}"#) {
            proptest::prop_assert_eq!(quoting(&script, false).len(), holes(&script).len());
            proptest::prop_assert!(commands(&script).iter().all(|words| !words.is_empty()));
        }
    }
}
