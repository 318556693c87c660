//! Reads a folder that an agent has written, and may still be writing, without following anything in it.

use std::io;
use std::path::Path;

use super::files::Files;

#[derive(Debug, Default)]
pub(super) struct Found {
    pub(super) files: Files,
    /// Links, devices and files with names that cannot be kept.
    pub(super) skipped: Vec<String>,
    bytes: usize,
    entries: usize,
}

/// Reads `path` under `root`. Only `root` is trusted not to be a link.
#[cfg(unix)]
pub(super) fn read_folder(root: &Path, path: &str) -> io::Result<Found> {
    let mut folder = std::fs::File::open(root)?;
    for part in path.split('/') {
        folder = unix::open(&folder, part)?;
    }
    let mut found = Found::default();
    unix::walk(&folder, "", &mut found)?;
    Ok(found)
}

#[cfg(not(unix))]
pub(super) fn read_folder(_: &Path, _: &str) -> io::Result<Found> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "memory needs a Unix system"))
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{self, Read};

    use rustix::fs::{Dir, Mode, OFlags, openat};

    use super::Found;
    use crate::memory::files::{Content, MOST_BYTES, MOST_FILES, is_plain_path};

    /// Without `NONBLOCK`, opening a named pipe would wait for ever.
    pub(super) fn open(folder: &File, name: &str) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(openat(folder, name, flags, Mode::empty())?.into())
    }

    pub(super) fn walk(folder: &File, prefix: &str, found: &mut Found) -> io::Result<()> {
        for entry in Dir::read_from(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            if matches!(&*name, "." | "..") {
                continue;
            }
            let path = format!("{prefix}{name}");
            found.entries += 1;
            let file = is_plain_path(&path).then(|| open(folder, &name).ok()).flatten();
            match file.as_ref().zip(file.as_ref().map(File::metadata).transpose()?) {
                Some((inner, metadata)) if metadata.is_dir() => walk(inner, &format!("{path}/"), found)?,
                Some((file, metadata)) if metadata.is_file() => {
                    let mut bytes = Vec::new();
                    found.bytes += file.take((MOST_BYTES + 1 - found.bytes) as u64).read_to_end(&mut bytes)?;
                    found.files.insert(path, Content(bytes));
                }
                _ => found.skipped.push(path),
            }
            if found.bytes > MOST_BYTES || found.entries > MOST_FILES {
                return Err(io::Error::other(format!("it holds over {} MiB or {MOST_FILES} files", MOST_BYTES >> 20)));
            }
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_plain_files_are_read() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        for folder in ["memory/notes", "memory/.git", "outside"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        for file in ["memory/notes/a.md", "memory/.git/config", "outside/key"] {
            fs::write(at(file), file).unwrap();
        }
        symlink(at("outside/key"), at("memory/file-link")).unwrap();
        symlink(at("outside"), at("memory/folder-link")).unwrap();
        symlink(at("outside"), at("swapped")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(at("memory/pipe")).status().unwrap().success());

        let mut found = read_folder(root.path(), "memory").unwrap();
        found.skipped.sort();
        assert_eq!(found.files, Files::from([("notes/a.md".into(), "memory/notes/a.md".into())]));
        assert_eq!(found.skipped, [".git", "file-link", "folder-link", "pipe"]);
        assert!(read_folder(root.path(), "swapped").is_err());
    }
}
