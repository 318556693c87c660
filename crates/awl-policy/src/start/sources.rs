//! Tells whether a lock file still matches its sources.

use awl_syntax::{Config, split_frontmatter};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, PartialEq, Eq, Config)]
pub struct Sources {
    /// The workflow and its imports in this repository.
    pub files: Vec<String>,
    /// Of their frontmatter.
    pub digest: String,
}

impl Sources {
    /// From each file's path and text.
    pub fn new<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let frontmatter = |text: &'a str| match split_frontmatter(text) {
            Ok(parts) => parts.frontmatter.map_or("", |range| &text[range]),
            Err(_) => text,
        };
        Self::whole(files.into_iter().map(|(path, text)| (path, frontmatter(text))))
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
