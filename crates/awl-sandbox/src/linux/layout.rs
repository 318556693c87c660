//! Turns a spec's mounts into the list to apply, in order, with what the host's present state adds to it.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Access, access};

use super::Step;
use crate::{Failure, Mount, Spec, Way};

pub(super) struct Layout {
    pub mounts: Vec<Mount>,
    /// The targets of mounts that nobody asked for by name. One that fails, or has gone since, is left out.
    pub incidental: HashSet<PathBuf>,
    /// Where the host's listening sockets would show. A read-only mount does not stop a connection to one.
    pub sockets: Vec<PathBuf>,
}

impl Layout {
    pub(super) fn of(spec: &Spec, host_sockets: File, way: Way) -> Result<Self, Failure> {
        let mount_points = mount_points().step("list the host's mounts")?;
        let mut mounts = Vec::new();
        for mount in &spec.mounts {
            match checked(mount.clone()).step(format_args!("mount {}", describe(mount)))? {
                Mount::CopyOnWrite { source, target } => add_copy(&mut mounts, source, target, &mount_points, way),
                mount => mounts.push(mount),
            }
        }
        let sockets = visible_sockets(host_sockets, &mounts).step("list the host's sockets")?;
        let asked: HashSet<_> = spec.mounts.iter().map(Mount::target).collect();
        let incidental =
            mounts.iter().map(Mount::target).filter(|target| !asked.contains(target)).map(Path::to_owned).collect();
        Ok(Self { mounts: in_order(mounts), incidental, sockets })
    }
}

pub(super) fn describe(mount: &Mount) -> String {
    match mount.source() {
        Some(source) if source != mount.target() => format!("{} at {}", source.display(), mount.target().display()),
        _ => mount.target().display().to_string(),
    }
}

fn checked(mut mount: Mount) -> io::Result<Mount> {
    let target = mount.target();
    if !target.is_absolute()
        || target.parent().is_none()
        || target.components().any(|part| part == Component::ParentDir)
    {
        return Err(io::Error::other("the target must be an absolute path below /, without `..`"));
    }
    if let Mount::ReadOnly { source, .. } | Mount::Writable { source, .. } | Mount::CopyOnWrite { source, .. } =
        &mut mount
    {
        *source = source.canonicalize()?;
    }
    Ok(mount)
}

/// An overlay shows one file system only, so each mount below the folder gets its own. A user namespace may not look
/// under those mounts at all, and there the folder is put together entry by entry.
fn add_copy(mounts: &mut Vec<Mount>, source: PathBuf, target: PathBuf, mount_points: &BTreeSet<PathBuf>, way: Way) {
    let below = || mount_points.iter().filter(|point| **point != source && point.starts_with(&source));
    let parts: Vec<PathBuf> = if way == Way::Unprivileged && below().next().is_some() {
        mounts.push(Mount::scratch(&target));
        fs::read_dir(&source).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    } else {
        mounts.push(Mount::copy_on_write(&source, &target));
        below().filter(|point| below().all(|other| other == *point || !point.starts_with(other))).cloned().collect()
    };
    for part in parts {
        let (Ok(found), Ok(name)) = (part.symlink_metadata(), part.strip_prefix(&source)) else { continue };
        let target = target.join(name);
        if let Ok(points_to) = part.read_link() {
            mounts.push(Mount::Link { target, points_to });
        } else if found.is_file() {
            mounts.push(Mount::ReadOnly { source: part, target });
        // This asks for the user, and not with the privileges that set-up has.
        } else if found.is_dir() && access(&part, Access::READ_OK | Access::EXEC_OK).is_ok() {
            add_copy(mounts, part, target, mount_points, way);
        }
    }
}

/// Shallow before deep. Entries that change what others show come last, when the links on their way lead where they
/// will for good; only a hidden folder with something to show inside keeps its place.
fn in_order(mounts: Vec<Mount>) -> Vec<Mount> {
    let shows_below = |folder: &Path| {
        let shown = mounts
            .iter()
            .filter(|other| !matches!(other, Mount::Hidden { .. } | Mount::Sealed { .. } | Mount::Pinned { .. }));
        shown.map(Mount::target).any(|target| target != folder && target.starts_with(folder))
    };
    let round = |mount: &Mount| match mount {
        Mount::File { .. } => 1,
        Mount::Hidden { target } if !shows_below(target) => 2,
        Mount::Sealed { .. } | Mount::Pinned { .. } => 3,
        _ => 0,
    };
    let mut pinned = HashSet::new();
    let mut is_repeat = |mount: &&Mount| matches!(mount, Mount::Pinned { target } if !pinned.insert(target.clone()));
    let mut ordered: Vec<_> = mounts.iter().filter(|mount| !is_repeat(mount)).cloned().collect();
    ordered.sort_by_cached_key(|mount| (round(mount), mount.target().components().count()));
    ordered
}

fn mount_points() -> io::Result<BTreeSet<PathBuf>> {
    let table = fs::read("/proc/self/mounts")?;
    Ok(table
        .split(|&byte| byte == b'\n')
        .filter_map(|line| line.split(|&byte| byte == b' ').nth(1))
        .map(unescape)
        .collect())
}

/// The kernel writes a space, tab, newline or backslash in a path as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|&byte| byte == b'\\');
    let mut path = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        path.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

/// Copy-on-write folders need no entry: a socket cannot be reached through an overlay.
fn visible_sockets(mut listing: File, mounts: &[Mount]) -> io::Result<Vec<PathBuf>> {
    let mut table = Vec::new();
    listing.read_to_end(&mut table)?;
    let mut bound: Vec<&[u8]> = table
        .split(|&byte| byte == b'\n')
        .filter_map(|line| line.windows(2).position(|pair| pair == b" /").map(|space| &line[space + 1..]))
        .collect();
    bound.sort_unstable();
    bound.dedup();
    let mut visible = Vec::new();
    for socket in bound.into_iter().filter_map(|path| fs::canonicalize(OsString::from_vec(path.to_vec())).ok()) {
        for mount in mounts {
            if let Mount::ReadOnly { source, target } | Mount::Writable { source, target } = mount
                && let Ok(rest) = socket.strip_prefix(source)
            {
                visible.push(target.components().chain(rest.components()).collect());
            }
        }
    }
    Ok(visible)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_escaped_mount_points() {
        assert_eq!(unescape(br"/media/My\040Disk\134x"), Path::new(r"/media/My Disk\x"));
    }
}
