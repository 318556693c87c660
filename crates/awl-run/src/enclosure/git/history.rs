//! Carries what git recorded inside the sandbox over to the host's repository: data only, never settings or programs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::index;

/// Files at the top of a repository that git only reads as data.
const SHARED_FILES: &[&str] = &["packed-refs", "shallow"];
const WORKTREE_FILES: &[&str] = &["HEAD", "index", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG"];
const TREES: &[&str] = &["refs", "reftable", "logs"];
const OBJECT_STORES: &[&str] = &["objects", "lfs/objects"];

/// A time before that of any file written from now on. Files are stamped by a coarser clock than ours.
pub(super) fn now() -> SystemTime {
    SystemTime::now() - Duration::from_millis(20)
}

/// `inside` is the sandbox's view of the repository at `host`, and nothing runs there any more. `worktree` is the
/// checkout's own folder within both. What changed on the host alone since `started` stays as it is.
pub(super) fn carry(inside: &Path, host: &Path, worktree: &Path, started: SystemTime) -> io::Result<()> {
    let mut named: Vec<PathBuf> = SHARED_FILES.iter().map(PathBuf::from).collect();
    if is_plain(inside, worktree) {
        named.extend(WORKTREE_FILES.iter().map(|name| worktree.join(name)));
    }
    let listed = |root: &Path| -> Vec<PathBuf> {
        let top =
            named.iter().filter(|file| root.join(file).symlink_metadata().is_ok_and(|found| found.is_file())).cloned();
        top.chain(TREES.iter().flat_map(|tree| files(root, tree))).collect()
    };
    let modified = |file: PathBuf| file.symlink_metadata().and_then(|found| found.modified()).ok();
    let is_new = |file: &PathBuf| {
        let (theirs, ours) = (modified(inside.join(file)), modified(host.join(file)));
        theirs != ours && theirs >= Some(started) && theirs >= ours && is_sound(inside, file)
    };
    let is_gone = |file: &PathBuf| {
        let is_vital = file.ends_with("HEAD") && named.contains(file);
        !is_vital
            && modified(inside.join(file)).is_none()
            && modified(host.join(file)) < Some(started + Duration::from_millis(20))
    };
    let changed: Vec<_> = listed(inside).into_iter().filter(is_new).collect();
    if changed.is_empty() && !listed(host).iter().any(is_gone) {
        return Ok(());
    }
    // Objects come first, so that no ref ever points to one that is missing.
    let objects = OBJECT_STORES.iter().flat_map(|store| files(inside, store)).filter(|file| is_object(file));
    objects.filter(|file| !host.join(file).exists()).try_for_each(|file| copy(inside, host, &file, |_| true))?;
    let gone: Vec<_> = listed(host).into_iter().filter(is_gone).collect();
    gone.iter().try_for_each(|file| fs::remove_file(host.join(file)))?;
    let (index, is_sound_index) =
        (worktree.join("index"), |copy: &Path| index::checked_submodules(&host.join(worktree), copy).is_some());
    changed.iter().filter(|file| **file != index).try_for_each(|file| copy(inside, host, file, |_| true))?;
    if changed.contains(&index) { copy(inside, host, &index, is_sound_index) } else { Ok(()) }
}

/// Whether `path` below `root` leads through no link.
fn is_plain(root: &Path, path: &Path) -> bool {
    path.ancestors().all(|part| part.as_os_str().is_empty() || !root.join(part).is_symlink())
}

/// The regular files in a tree, relative to `root`.
fn files(root: &Path, tree: &str) -> Vec<PathBuf> {
    if !is_plain(root, Path::new(tree)) {
        return Vec::new();
    }
    let entries =
        WalkDir::new(root.join(tree)).min_depth(1).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let relative = entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
    relative.filter(|file| file.extension().is_none_or(|ending| ending != "lock")).collect()
}

/// Leaves out `info/alternates`, which names other folders, and promisor packs, which make git fetch.
fn is_object(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_pack = file.starts_with("objects/pack") && [".pack", ".idx"].iter().any(|ending| name.ends_with(ending));
    is_pack || name.len() >= 38 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// With a broken `HEAD` git passes over `.git`, and would take a repository laid out in the workspace itself.
fn is_sound(inside: &Path, file: &Path) -> bool {
    let mut head = String::new();
    let is_valid = |head: &str| {
        head.starts_with("ref: refs/") || head.len() >= 40 && head.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    !file.ends_with("HEAD")
        || file.iter().any(|part| part == "logs")
        || File::open(inside.join(file)).and_then(|file| file.take(4096).read_to_string(&mut head)).is_ok()
            && is_valid(head.trim_end())
}

/// Replaces a file in one step, as git does.
fn copy(inside: &Path, host: &Path, file: &Path, is_acceptable: impl FnOnce(&Path) -> bool) -> io::Result<()> {
    let target = host.join(file);
    fs::create_dir_all(target.parent().unwrap_or(host))?;
    if target.is_dir() {
        // A branch `a/b` was deleted and `a` made.
        fs::remove_dir_all(&target)?;
    }
    let mut source = File::open(inside.join(file))?;
    let mut copy = tempfile::Builder::new().make_in(host, |path| File::create_new(path))?;
    io::copy(&mut source, copy.as_file_mut())?;
    // Git compares the index's own time with those of the files that it lists.
    copy.as_file().set_modified(source.metadata()?.modified()?)?;
    if !is_acceptable(copy.path()) {
        return Err(io::Error::other(format!("the new {} is not one that git would write", file.display())));
    }
    copy.persist(target).map(drop).map_err(|failure| failure.error)
}
