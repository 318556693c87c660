//! Fenced code. Its content is left alone.

use std::ops::Range;

use super::{Pass, RemovalKind};

/// Returns the opening mark if nothing closes it.
pub(super) fn inspect(pass: &mut Pass<'_>, range: Range<usize>) -> Option<Range<usize>> {
    let written = &pass.source[range.clone()];
    let (first, rest) = written.split_once('\n').unwrap_or((written, ""));
    let letter = if first.trim_start().starts_with('~') { '~' } else { '`' };
    let info = first.trim_start().trim_start_matches(letter);
    let (length, info_start) = (first.trim_start().len() - info.len(), range.start + first.len() - info.len());
    let could_close = |run: &str| run.len() >= length && run.chars().all(|c| c == letter);

    // GitHub shows nothing of the first line, and reads only the language.
    let mut words = info.split_whitespace();
    let language = words.next().filter(|language| language.len() <= 48).unwrap_or("");
    // Documentation tools take settings there, and a flag or a file's name.
    let is_setting = |word: &&str| word.contains(['=', '{', '}', '[']) && word.matches('"').count() != 1;
    let mut others = words.filter(|word| !is_setting(word));
    let is_flag = |word: &str| word.len() <= 24 && word.starts_with(|c: char| c.is_ascii_lowercase());
    if !(others.next().is_none_or(is_flag) && others.next().is_none() && info.len() <= 100) {
        pass.edits.replace(RemovalKind::HiddenText, info_start..info_start + info.len(), language.to_owned());
    }

    // A closing line may end in a tab for GitHub's parser, but not for ours.
    if rest.contains('\t') {
        let mut end = range.start + first.len();
        for line in rest.split('\n') {
            end += 1 + line.len();
            let (content, blanks) = line.split_at(line.trim_end_matches([' ', '\t']).len());
            if blanks.contains('\t') && could_close(content.trim_start_matches([' ', '\t', '>'])) {
                pass.edits.replace(RemovalKind::Markup, end - blanks.len()..end, "");
            }
        }
    }

    let last = rest.trim_end().rsplit('\n').next().unwrap_or(rest);
    let run = last.trim_start_matches(' ');
    (!(last.len() - run.len() < 4 && could_close(run))).then_some(info_start - length..info_start)
}
