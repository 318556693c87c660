//! Where a workflow file's frontmatter ends and its prompt begins.

use std::ops::Range;

use crate::{Diagnostics, Node, Sources};

/// The two parts of a Markdown file, as byte ranges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The lines between the two `---` lines, if the file starts with one.
    pub frontmatter: Option<Range<usize>>,
    pub body: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the frontmatter has no closing `---` line")]
pub struct UnclosedFrontmatter {
    pub opening: Range<usize>,
}

pub fn split_frontmatter(text: &str) -> Result<Parts, UnclosedFrontmatter> {
    let start = text.len() - text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace()).len();
    let mut lines = text[start..].split_inclusive('\n').scan(start, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len()..*offset, line.trim_end() == "---"))
    });
    let Some((opening, true)) = lines.next() else {
        return Ok(Parts { frontmatter: None, body: 0..text.len() });
    };
    match lines.find(|(_, is_fence)| *is_fence) {
        Some((closing, _)) => {
            Ok(Parts { frontmatter: Some(opening.end..closing.start), body: closing.end..text.len() })
        }
        None => Err(UnclosedFrontmatter { opening }),
    }
}

/// A file's frontmatter, for a caller that has no use for its mistakes.
pub fn frontmatter(markdown: &str) -> Option<Node> {
    let mut sources = Sources::default();
    let source = sources.add("", markdown);
    let range = split_frontmatter(&sources.get(source).text).ok()?.frontmatter?;
    crate::parse_range(&sources, source, range, &mut Diagnostics::default())
}
