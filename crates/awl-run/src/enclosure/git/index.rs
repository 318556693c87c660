//! Reads an index with the host's git, under the host's own settings.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Not the job's `PATH`, which may lead into the workspace.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin";
const GITLINK_MODE: u32 = 0o160_000;

/// The submodules in a repository's own index, or `None` if that cannot be told.
pub(super) fn submodules(git_dir: &Path) -> Option<Vec<PathBuf>> {
    // Most repositories have none, and this spares them a process. A split index keeps its entries elsewhere.
    let file = git_dir.join("index");
    let has_mark = |bytes: Vec<u8>| {
        [&GITLINK_MODE.to_be_bytes(), b"link"].iter().any(|mark| memchr::memmem::find(&bytes, *mark).is_some())
    };
    let may_have_some = std::fs::read(&file).map_or_else(|_| file.exists(), has_mark);
    if may_have_some { checked_submodules(git_dir, &file) } else { Some(Vec::new()) }
}

/// The submodules in the index `file`, or `None` if it is unsound. Git checks a path when it is added, and later
/// writes to it unchecked, so a forged entry could put a hook in `.git`.
pub(super) fn checked_submodules(git_dir: &Path, file: &Path) -> Option<Vec<PathBuf>> {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", SYSTEM_PATH).env("GIT_INDEX_FILE", file).current_dir("/").stderr(Stdio::null());
    git.arg("--git-dir").arg(git_dir).args(["-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"]);
    let listing = git.output().ok().filter(|output| output.status.success())?.stdout;
    let mut submodules = Vec::new();
    for entry in listing.split(|&byte| byte == 0).filter(|entry| !entry.is_empty()) {
        let path = &entry[memchr::memchr(b'\t', entry)? + 1..];
        if path
            .split(|&byte| byte == b'/')
            .any(|part| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git"))
        {
            return None;
        }
        if entry.starts_with(b"160000 ") {
            submodules.push(str::from_utf8(path).ok()?.into());
        }
    }
    Some(submodules)
}
