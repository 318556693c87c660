//! What a sanitizer changed.

use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_EXAMPLES: usize = 5;
const EXAMPLE_LENGTH: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RemovalKind {
    Mention,
    ClosingKeyword,
    SlashCommand,
    Reference,
    Link,
    Image,
    Html,
    HiddenText,
    InvisibleCharacter,
    Secret,
    /// Markdown that renderers could read in two ways. It looks the same afterwards.
    Markup,
    /// What was past the limit on size.
    Excess,
}

/// All the changes of one kind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    pub kind: RemovalKind,
    pub count: usize,
    /// The start of the first few, each on one line. They are not sanitized.
    pub examples: Vec<String>,
}

impl fmt::Display for Removal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (done, what) = match self.kind {
            RemovalKind::Mention => ("quoted", "mention"),
            RemovalKind::ClosingKeyword => ("quoted", "closing keyword"),
            RemovalKind::SlashCommand => ("escaped", "slash command"),
            RemovalKind::Reference => ("quoted", "reference"),
            RemovalKind::Link => ("removed", "link"),
            RemovalKind::Image => ("removed", "image"),
            RemovalKind::Html => ("escaped or trimmed", "HTML tag"),
            RemovalKind::HiddenText => ("removed or revealed", "hidden passage"),
            RemovalKind::InvisibleCharacter => ("removed", "invisible character"),
            RemovalKind::Markup => ("rewrote", "ambiguous mark"),
            RemovalKind::Secret => return f.write_str("masked a secret"),
            RemovalKind::Excess => return f.write_str("cut the text at the limit on its size"),
        };
        let plural = if self.count == 1 { "" } else { "s" };
        write!(f, "{done} {} {what}{plural}: {}", self.count, self.examples.join(", "))
    }
}

#[derive(Default)]
pub(super) struct Report(Vec<Removal>);

impl Report {
    pub(super) fn add(&mut self, kind: RemovalKind, what: &str) {
        let index = self.0.iter().position(|removal| removal.kind == kind).unwrap_or_else(|| {
            self.0.push(Removal { kind, count: 0, examples: Vec::new() });
            self.0.len() - 1
        });
        let removal = &mut self.0[index];
        removal.count += 1;
        if removal.count <= MAX_EXAMPLES && !what.is_empty() {
            let example = what[..what.floor_char_boundary(EXAMPLE_LENGTH)].trim().replace('\n', " ");
            if !removal.examples.contains(&example) {
                removal.examples.push(example);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn into_removals(self) -> Vec<Removal> {
        self.0
    }
}
