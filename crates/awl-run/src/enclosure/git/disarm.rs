//! Makes a repository that was created inside the sandbox safe for the host's git to enter. Its history stays,
//! and the rest is moved to where git does not look.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::index;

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

/// If `root` is a repository, disarms it and all below it, which may be its submodules. Gives the folders to which
/// things were moved. A repository whose settings are older than `started` is its owner's, and stays as it is.
pub(super) fn repositories(root: &Path, started: SystemTime) -> io::Result<Vec<PathBuf>> {
    if root.join(".git").symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(Vec::new());
    }
    let (mut pending, mut moved_to) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = pending.pop() {
        // Git can enter a folder that cannot be listed. One that is another user's was not made inside.
        if fs::read_dir(folder.join(".")).is_err() && unlock(&folder).is_err() {
            continue;
        }
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if entry.file_name() == ".git" {
                moved_to.extend(disarm(&entry.path(), started)?);
            } else if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    Ok(moved_to)
}

fn disarm(dot_git: &Path, started: SystemTime) -> io::Result<Option<PathBuf>> {
    let is_new = |path: &Path| {
        WalkDir::new(path)
            .follow_root_links(false)
            .into_iter()
            .any(|entry| entry.and_then(|entry| entry.metadata()).map_or(true, |found| changed(&found) >= started))
    };
    let aside = |parent: &Path| {
        unlock(parent)
            .and_then(|()| tempfile::Builder::new().prefix("disarmed-").tempdir_in(parent))
            .map(tempfile::TempDir::keep)
    };
    if !dot_git.symlink_metadata()?.is_dir() {
        let aside = is_new(dot_git).then(|| aside(dot_git.parent().unwrap_or(dot_git))).transpose()?;
        aside.iter().try_for_each(|aside| fs::rename(dot_git, aside.join("git")))?;
        return Ok(aside);
    }
    unlock(dot_git)?;
    let entries = fs::read_dir(dot_git)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let is_data = |path: &PathBuf| DATA.iter().any(|name| path.ends_with(name)) && !path.is_symlink();
    let others: Vec<_> = entries.into_iter().filter(|path| !is_data(path)).collect();
    if !others.iter().any(|path| is_new(path)) {
        return Ok(None);
    }
    let (config, mut written) = (dot_git.join("config"), Vec::new());
    if config.symlink_metadata().is_ok_and(|found| found.is_file()) {
        // An unreadable config is simply not kept.
        let _ = File::open(&config).and_then(|file| file.take(MAX_CONFIG).read_to_end(&mut written));
    }
    let aside = aside(dot_git)?;
    for path in others {
        if path.symlink_metadata()?.is_dir() {
            unlock(&path)?;
        }
        fs::rename(&path, aside.join(path.file_name().unwrap_or_default()))?;
    }
    fs::write(config, harmless(&String::from_utf8_lossy(&written)))?;
    let index = dot_git.join("index");
    if index.exists() && (!index.is_file() || index::checked_submodules(dot_git, &index).is_none()) {
        fs::rename(index, aside.join("index"))?;
    }
    Ok(Some(aside))
}

/// When a file last changed in any way. Unlike the time of its contents, this cannot be set back.
fn changed(found: &fs::Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH + std::time::Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32)
    }
    #[cfg(not(unix))]
    found.modified().unwrap_or_else(|_| SystemTime::now())
}

/// Gives the owner back the rights that were taken away to stop a clean-up.
fn unlock(folder: &Path) -> io::Result<()> {
    let _permissions = fs::metadata(folder)?.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if _permissions.mode() & 0o700 != 0o700 {
            fs::set_permissions(folder, PermissionsExt::from_mode(_permissions.mode() | 0o700))?;
        }
    }
    Ok(())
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
