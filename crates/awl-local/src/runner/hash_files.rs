//! The expression function `hashFiles`, which conditions use to ask whether a file exists.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use globset::GlobBuilder;
use sha2::{Digest, Sha256};

/// The digest of the workspace's files that match, or nothing if none does. Links are not followed.
pub(super) fn hash_files(workspace: &Path, patterns: &[String]) -> io::Result<String> {
    let mut rules = Vec::new();
    for pattern in patterns {
        let path = pattern.trim_start_matches('!');
        let path = Path::new(path).strip_prefix(workspace).ok().and_then(Path::to_str).unwrap_or(path);
        let glob =
            GlobBuilder::new(path.trim_start_matches("./").trim_end_matches('/')).literal_separator(true).build();
        rules.push((glob.map_err(io::Error::other)?.compile_matcher(), !pattern.starts_with('!')));
    }
    let mut whole = None;
    for entry in walkdir::WalkDir::new(workspace).follow_root_links(false).sort_by_file_name() {
        let entry = entry?;
        let path = entry.path().strip_prefix(workspace).map_err(io::Error::other)?;
        // A pattern that matches a folder takes all that is in it.
        let last = rules.iter().rfind(|(glob, _)| path.ancestors().any(|part| glob.is_match(part)));
        if entry.file_type().is_file() && last.is_some_and(|(_, includes)| *includes) {
            whole.get_or_insert_with(Sha256::new).update(digest(entry.path())?);
        }
    }
    Ok(whole.map(|whole| hex::encode(whole.finalize())).unwrap_or_default())
}

fn digest(path: &Path) -> io::Result<impl AsRef<[u8]>> {
    let (mut file, mut digest) = (BufReader::new(File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = chunk.len();
        digest.update(chunk);
        file.consume(length);
    }
    Ok(digest.finalize())
}
