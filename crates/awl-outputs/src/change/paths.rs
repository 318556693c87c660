//! Patterns of file paths.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::failure::Refusal;

/// `*` stays within a folder, and `**` does not. Each pattern is matched against the whole path.
pub(crate) struct Paths(GlobSet);

impl Paths {
    pub(crate) fn new(patterns: &[String]) -> Result<Self, Refusal> {
        let bad = |error: globset::Error| Refusal(format!("the workflow has a bad file pattern: {error}"));
        let mut set = GlobSetBuilder::new();
        for pattern in patterns.iter().flat_map(|pattern| spellings(pattern)) {
            set.add(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(bad)?);
        }
        set.build().map(Self).map_err(bad)
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

/// gh-aw lets `**` cross folders anywhere, as in `docs/**.md`, and takes brackets as they stand, as in `app/[id]/*`.
fn spellings(pattern: &str) -> Vec<String> {
    let pattern = pattern.trim().trim_start_matches("./").trim_start_matches('/');
    let pattern = if pattern.ends_with('/') { format!("{pattern}**") } else { pattern.to_owned() };
    let escaped = pattern.split('[').map(|piece| piece.replace(']', "[]]")).collect::<Vec<_>>().join("[[]");
    let mut all = vec![String::new()];
    for (index, segment) in escaped.split('/').enumerate() {
        let forms = match segment.split_once("**") {
            Some((before, after)) if segment != "**" && all.len() < 16 => {
                vec![format!("{before}*{after}"), format!("{before}*/**/*{after}")]
            }
            _ => vec![segment.to_owned()],
        };
        let separator = if index == 0 { "" } else { "/" };
        all = all.iter().flat_map(|start| forms.iter().map(move |form| format!("{start}{separator}{form}"))).collect();
    }
    all
}
