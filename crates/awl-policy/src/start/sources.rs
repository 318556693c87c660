//! Tells whether a lock file still matches its sources.

use awl_syntax::{Config, Diagnostics, split_frontmatter};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq, Eq, Config)]
pub struct Sources {
    /// The workflow and its imports in this repository.
    pub files: Vec<String>,
    /// Of their frontmatter.
    pub digest: String,
}

impl Sources {
    /// From each file's path and text. Only what the frontmatter says counts, not its comments or its layout.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let said: Vec<_> = files.into_iter().map(|(path, text)| (path, settings(text))).collect();
        Self::whole(said.iter().map(|(path, text)| (*path, text.as_str())))
    }

    /// With the prompts too, for `stale-check: full`. Line ends and a byte order mark make no difference.
    pub fn whole<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut hash = Sha256::new();
        let files = files.into_iter().map(|(path, text)| {
            for line in [path].into_iter().chain(text.trim_start_matches('\u{feff}').lines()) {
                hash.update(line);
                hash.update("\n");
            }
            hash.update([0xff]);
            path.to_owned()
        });
        Self { files: files.collect(), digest: hex::encode(&hash.finalize()[..16]) }
    }
}

/// A file's frontmatter in one spelling, or as it is written if it does not parse.
fn settings(text: &str) -> String {
    let written = split_frontmatter(text).map_or(text, |parts| parts.frontmatter.map_or("", |range| &text[range]));
    let written: String = written.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let (mut sources, mut diagnostics) = (awl_syntax::Sources::default(), Diagnostics::default());
    let source = sources.add("", &written);
    let tree = awl_syntax::parse(&sources, source, &mut diagnostics).filter(|_| !diagnostics.has_errors());
    let Some(mut tree) = tree else { return written };
    // A merge key gives the same settings in another order.
    tree.walk_mut(&mut |_, node| {
        if let awl_syntax::Value::Map(entries) = &mut node.value {
            entries.sort_by(|a, b| a.key.cmp(&b.key));
        }
    });
    awl_syntax::emit(&tree)
}
