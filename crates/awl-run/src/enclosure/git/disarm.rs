//! Makes a repository that was created inside the sandbox safe for the host's git to enter. Its history stays.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// All that is kept in `.git`. The rest may name a program, or another folder to take settings from.
const DATA: &[&str] = &["HEAD", "index", "logs", "objects", "packed-refs", "refs", "reftable", "shallow"];
const HARMLESS: &[(&str, &[&str])] = &[
    ("core", &["repositoryformatversion", "filemode", "logallrefupdates", "ignorecase", "symlinks"]),
    ("extensions", &["objectformat", "refstorage"]),
    ("remote", &["url", "fetch"]),
    ("branch", &["remote", "merge"]),
    ("user", &["name", "email"]),
];
const MAX_CONFIG: u64 = 1 << 20;

pub(super) fn repository(root: &Path) -> io::Result<()> {
    let mut pending = vec![root.to_owned()];
    let has_repository = root.join(".git").symlink_metadata().is_ok();
    if has_repository || is_locked(root) {
        unlock(root)?;
        // Its own submodules were made inside too.
        pending.extend(super::nested_checkouts(root, usize::MAX - 1));
    }
    pending.iter().try_for_each(|root| git_folder(&root.join(".git")))
}

fn git_folder(folder: &Path) -> io::Result<()> {
    match folder.symlink_metadata() {
        Err(_) => return Ok(()),
        Ok(found) if !found.is_dir() => return fs::remove_file(folder),
        Ok(_) => unlock(folder)?,
    }
    let mut written = Vec::new();
    if folder.join("config").symlink_metadata().is_ok_and(|found| found.is_file()) {
        // An unreadable config is simply not kept.
        let _ = File::open(folder.join("config")).and_then(|file| file.take(MAX_CONFIG).read_to_end(&mut written));
    }
    for entry in fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()? {
        let kind = entry.file_type()?;
        if DATA.iter().any(|name| entry.file_name() == *name) && !kind.is_symlink() {
            continue;
        }
        // A folder may hold what cannot be deleted, but it can always be moved to where git does not look.
        if kind.is_dir() && fs::remove_dir_all(entry.path()).is_err() {
            fs::rename(entry.path(), tempfile::Builder::new().prefix("disarmed").tempdir_in(folder)?.keep())?;
        } else if !kind.is_dir() {
            fs::remove_file(entry.path())?;
        }
    }
    fs::write(folder.join("config"), harmless(&String::from_utf8_lossy(&written)))
}

/// Whether the folder's mode hides what is in it.
fn is_locked(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Gives the owner back the rights that were taken away to stop a clean-up.
fn unlock(folder: &Path) -> io::Result<()> {
    let mut permissions = fs::metadata(folder)?.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if permissions.mode() & 0o700 == 0o700 {
            return Ok(());
        }
        permissions.set_mode(permissions.mode() | 0o700);
    }
    fs::set_permissions(folder, permissions)
}

/// Writes out anew each harmless setting that is spelt in the plainest way, so that git cannot read it otherwise.
fn harmless(config: &str) -> String {
    let is_plain =
        |text: &str| !text.contains("::") && text.chars().all(|c| c.is_alphanumeric() || " *+-./:@_".contains(c));
    let (mut kept, mut keys) = (String::new(), &[][..]);
    for line in config.lines().map(str::trim) {
        if let Some(heading) = line.strip_prefix('[') {
            let heading = heading.strip_suffix(']').unwrap_or_default();
            let (section, name) =
                heading.strip_suffix('"').and_then(|rest| rest.split_once(" \"")).unwrap_or((heading, ""));
            keys = HARMLESS.iter().find(|(known, _)| *known == section && is_plain(name)).map_or(&[], |(_, keys)| keys);
            kept.extend(keys.first().map(|_| format!("{line}\n")));
        } else if let Some((key, value)) = line.split_once(" = ")
            && keys.contains(&key)
            && is_plain(value)
            // A remote on this machine would be entered too.
            && (key != "url" || value.starts_with("https://"))
        {
            kept.push_str(&format!("\t{line}\n"));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn keeps_only_plain_and_harmless_settings() {
        let written = "[core]\n\tfilemode = true\n\tfsmonitor = ./x\n[core] pager = x\n\tsymlinks = true\n[include]\n\tpath = x\n\
                       [remote \"origin\"]\n\turl = https://g.test/a.git\n\turl = ext::sh\n\tuploadpack = x\n[user]\n\tname = a\\\n";
        assert_eq!(
            super::harmless(written),
            "[core]\n\tfilemode = true\n[remote \"origin\"]\n\turl = https://g.test/a.git\n[user]\n"
        );
    }
}
