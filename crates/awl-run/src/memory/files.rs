//! Memory as plain data: files by path, and the changes between two such sets.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::{fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

/// The most that one memory may hold, whatever its own limits.
pub(super) const MOST_BYTES: usize = 100 << 20;
pub(super) const MOST_FILES: usize = 20_000;
pub(super) const MOST_DEPTH: usize = 32;

pub(crate) type Files = BTreeMap<String, Content>;

/// A file's bytes. Text is stored as text, so that people and secret scanners can read a record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub(crate) struct Content(pub(crate) Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Binary { base64: String },
}

impl From<Content> for Stored {
    fn from(content: Content) -> Self {
        String::from_utf8(content.0)
            .map_or_else(|bytes| Self::Binary { base64: BASE64_STANDARD.encode(bytes.as_bytes()) }, Self::Text)
    }
}

impl TryFrom<Stored> for Content {
    type Error = base64::DecodeError;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        match stored {
            Stored::Text(text) => Ok(text.into()),
            Stored::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

impl<T: Into<String>> From<T> for Content {
    fn from(text: T) -> Self {
        Self(text.into().into_bytes())
    }
}

impl Content {
    pub(crate) fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok().filter(|text| !text.contains('\0'))
    }
}

/// What a run did to one file. `before` lets it be merged with what other runs did meanwhile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    pub(super) path: String,
    pub(super) before: Option<Content>,
    pub(super) after: Option<Content>,
}

impl Change {
    /// The lines that the file did not have before.
    pub(super) fn added(&self) -> Vec<u8> {
        fn lines(content: &Option<Content>) -> impl Iterator<Item = &[u8]> {
            content.iter().flat_map(|content| content.0.split_inclusive(|&byte| byte == b'\n'))
        }
        let before: HashSet<_> = lines(&self.before).map(<[u8]>::trim_ascii_end).collect();
        lines(&self.after).filter(|line| !before.contains(line.trim_ascii_end())).flatten().copied().collect()
    }
}

pub(super) fn changes(before: &Files, after: &Files) -> Vec<Change> {
    let paths = before.keys().filter(|path| !after.contains_key(*path)).chain(after.keys());
    let change = |path: &String| Change {
        path: path.clone(),
        before: before.get(path).cloned(),
        after: after.get(path).cloned(),
    };
    paths.filter(|path| before.get(*path) != after.get(*path)).map(change).collect()
}

/// Whether a path stays inside its folder, and means nothing to git or to Actions.
pub(super) fn is_plain_path(path: &str) -> bool {
    let is_plain = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.len() <= 255
            && ![".git", ".gitattributes", ".gitmodules", ".github"].contains(&part.to_lowercase().as_str())
    };
    path.split('/').count() <= MOST_DEPTH
        && path.split('/').all(is_plain)
        && !path.contains(|c: char| c.is_control() || c == '\\')
}

/// Fills a fresh folder. Nothing in it is a link or executable.
pub(super) fn write_folder(folder: &Path, files: &Files) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => fs::create_dir_all(folder)?,
    }
    for (path, content) in files.iter().filter(|(path, _)| is_plain_path(path)) {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, &content.0)?;
    }
    Ok(())
}
