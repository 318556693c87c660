//! Where in the frontmatter a position is. Text that is being typed is rarely valid YAML, so this goes by indentation
//! and by the brackets on the position's own line.

use std::ops::Range;

use awl_syntax::split_frontmatter;

use super::document::Document;

pub(super) struct Cursor<'a> {
    /// The keys that lead to it.
    pub(super) path: Vec<&'a str>,
    /// A key may start here. After a key's colon or in `[ ]`, only a value may.
    pub(super) takes_key: bool,
    /// A value may start here.
    pub(super) takes_value: bool,
    /// The keys that its map has already.
    pub(super) siblings: Vec<&'a str>,
    pub(super) word: Range<usize>,
}

/// A line's text after its indentation and list marks, the column of that, and whether it had a list mark.
fn content(line: &str) -> (&str, usize, bool) {
    let mut text = line.trim_start();
    let indent = line.len() - text.len();
    while let Some(item) = text.strip_prefix("- ") {
        text = item.trim_start();
    }
    (text, line.len() - text.len(), line.len() - text.len() > indent)
}

/// The key that `text` starts with, and what follows its colon.
fn entry(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once(": ").or_else(|| Some((text.strip_suffix(':')?, "")))?;
    (!key.contains(['{', '[', ' '])).then(|| (key.trim_matches(['"', '\'']), value.trim_start()))
}

impl<'a> Cursor<'a> {
    /// `None` outside the frontmatter, in a comment, and in a block of text.
    pub(super) fn at(document: &'a Document, offset: usize) -> Option<Self> {
        let text = document.text.as_str();
        let frontmatter = split_frontmatter(text)
            .map_or_else(|unclosed| Some(unclosed.opening.end..text.len() + 1), |parts| parts.frontmatter);
        let line = document.line_at(offset);
        let frontmatter = frontmatter.filter(|range| range.contains(&line.start) && document.is_ours())?;
        let word = document.word_at(offset, |c| !c.is_whitespace() && !":,[]{}\"'".contains(c));
        let (typed, column, is_item) = content(&text[line.start..word.start]);
        if text[line.start..offset].contains(" #") || text[line.start..offset].starts_with('#') {
            return None;
        }

        let meaningful = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
        let above = || text[frontmatter.start..line.start].lines().rev().filter(meaningful).map(content);
        let (mut path, mut limit) = (Vec::new(), column);
        for (other, other_column, _) in above() {
            if other_column < limit {
                limit = other_column;
                let Some((key, value)) = entry(other) else { continue };
                if value.starts_with(['|', '>']) {
                    return None;
                }
                path.insert(0, key);
            }
        }
        // A map in a list begins at its mark and ends before the next one.
        let mut in_map = !is_item;
        let earlier = above().take_while(|&(_, other, is_item)| {
            let belongs = in_map && other >= column;
            in_map &= !(is_item && other == column);
            belongs
        });
        let below = text[line.end..frontmatter.end.clamp(line.end, text.len())].lines().filter(meaningful).map(content);
        let later = below.take_while(|&(_, other, is_item)| other > column || other == column && !is_item);
        let siblings = earlier
            .chain(later)
            .filter(|&(_, other, _)| other == column)
            .filter_map(|(other, ..)| Some(entry(other)?.0));

        let mut cursor = Self { path, takes_key: true, takes_value: is_item, siblings: siblings.collect(), word };
        cursor.enter(typed);
        Some(cursor)
    }

    /// Follows the keys and brackets in what is typed before it on its line.
    fn enter(&mut self, typed: &'a str) {
        // For each open bracket, how long the path was there, and whether it is a map's.
        let mut open = Vec::new();
        for piece in typed.split_inclusive([':', ',', '[', ']', '{', '}']) {
            match piece.chars().next_back() {
                Some(':') if self.takes_key => {
                    self.path.push(piece.trim_matches([' ', '"', '\'', ':']));
                    (self.takes_key, self.takes_value) = (false, true);
                    continue;
                }
                Some(bracket @ ('[' | '{')) => open.push((self.path.len(), bracket == '{')),
                Some(']' | '}') => drop(open.pop()),
                Some(',') => {}
                _ => continue,
            }
            if let Some(&(length, is_map)) = open.last() {
                self.path.truncate(length);
                self.siblings.clear();
                (self.takes_key, self.takes_value) = (is_map, !is_map);
            }
        }
    }
}
