//! Three-way merges of text, whatever line ends each side was saved with.

use diffy::{ConflictStyle, MergeOptions};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) struct Merged {
    pub(crate) text: String,
    /// Whether the text holds both sides of some lines, between git's markers.
    pub(crate) conflicted: bool,
}

/// Applies what changed from `base` to `theirs` onto `ours`, which keeps its line ends and byte order mark.
pub(crate) fn merge(base: &str, ours: &str, theirs: &str) -> Merged {
    let (base, plain_ours, theirs) = (plain(base), plain(ours), plain(theirs));
    if base == theirs || plain_ours == theirs {
        return Merged { text: ours.into(), conflicted: false };
    }
    let merged = MergeOptions::new().set_conflict_style(ConflictStyle::Diff3).merge(&base, &plain_ours, &theirs);
    let conflicted = merged.is_err();
    let (Ok(mut text) | Err(mut text)) = merged;
    if ours.contains("\r\n") {
        text = text.replace('\n', "\r\n");
    }
    if ours.starts_with(BYTE_ORDER_MARK) {
        text.insert_str(0, BYTE_ORDER_MARK);
    }
    Merged { text, conflicted }
}

/// How many lines must be added or removed to turn one text into the other.
pub(crate) fn distance(one: &str, other: &str) -> usize {
    let (one, other) = (plain(one), plain(other));
    let patch = diffy::DiffOptions::new().set_context_len(0).create_patch(&one, &other);
    patch.hunks().iter().map(|hunk| hunk.lines().len()).sum()
}

pub(crate) fn has_conflict_markers(text: &str) -> bool {
    ["<<<<<<< ours", ">>>>>>> theirs"].iter().all(|marker| text.lines().any(|line| line == *marker))
}

/// A text that has conflicts, as it would be with our side of each.
pub(crate) fn our_side(text: &str) -> String {
    let mut theirs = false;
    let kept = text.lines().filter(|line| {
        let was_theirs = theirs;
        theirs = *line == "||||||| original" || (theirs && *line != ">>>>>>> theirs");
        !was_theirs && !theirs && *line != "<<<<<<< ours"
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}

/// With LF line ends, a final one, and no byte order mark.
pub(crate) fn plain(text: &str) -> String {
    text.trim_start_matches(BYTE_ORDER_MARK).lines().flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_on_both_sides_are_kept_in_our_encoding() {
        let merged = merge("a\nb\nc", "\u{feff}A\r\nb\r\nc\r\n", "a\nb\nC\n");
        assert_eq!((&*merged.text, merged.conflicted), ("\u{feff}A\r\nb\r\nC\r\n", false));
    }

    #[test]
    fn a_conflict_keeps_both_sides() {
        let merged = merge("a\n", "mine\n", "new\n");
        assert_eq!(merged.text, "<<<<<<< ours\nmine\n||||||| original\na\n=======\nnew\n>>>>>>> theirs\n");
        assert!(merged.conflicted && has_conflict_markers(&merged.text));
    }
}
