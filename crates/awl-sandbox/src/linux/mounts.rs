//! Builds the sandbox's view of the files.
//!
//! Every source is first taken as a detached mount, while the host's tree is in reach. Then the root changes to an
//! empty one, the host's tree goes, and only then are targets looked up, so that no link in one can lead outside.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxFlags, openat, statfs, statx};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags,
    fsconfig_create, fsconfig_set_flag, fsconfig_set_string, fsmount, fsopen, mount_change, move_mount, open_tree,
    unmount,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::layout::{Layout, describe};
use super::{Step, sys};
use crate::{Failure, Mount, Way};

const INERT: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
const CLONE_TREE: OpenTreeFlags =
    OpenTreeFlags::OPEN_TREE_CLONE.union(OpenTreeFlags::OPEN_TREE_CLOEXEC).union(OpenTreeFlags::AT_RECURSIVE);
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Where storage is attached during set-up: a folder that every host has and that is never a source.
const STAGE: &str = "/proc";
/// Inside: the files that lie over others.
const STAND_INS: &str = "/dev/.awl";

pub(super) struct View {
    pub writable: Vec<PathBuf>,
    /// File systems whose contents count as the sandbox's memory.
    pub memory_backed: Vec<OwnedFd>,
}

pub(super) fn build(layout: &Layout, storage: Option<&Path>, way: Way) -> Result<View, Failure> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).step("make mounts private")?;
    // Every source is held open until the root has changed.
    let descriptors = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors })
        .step("raise the limit on open files")?;
    let proc = fresh_proc().step("mount a fresh /proc")?;
    let devices = DEVICES.into_iter().filter(|device| Path::new(device).exists());
    // Read-only protects the node's owner and mode; the device itself can still be written.
    let devices = devices.map(|device| Ok((device, take(Path::new(device), READ_ONLY)?)));
    let devices: Vec<_> = devices.collect::<io::Result<_>>().step("take the host's devices")?;

    let mut view = View { writable: vec!["/dev".into()], memory_backed: Vec::new() };
    stage(storage, &mut view).step("set up storage")?;
    let sources = layout.mounts.iter().enumerate().map(|(index, mount)| {
        match take_source(mount, &Path::new(STAGE).join(index.to_string()), way) {
            Err(_) if layout.incidental.contains(mount.target()) => Ok(None),
            taken => taken.step(format_args!("mount {}", describe(mount))),
        }
    });
    let sources: Vec<_> = sources.collect::<Result<_, _>>()?;

    let mut builder = Builder { to_seal: vec![change_root().step("change the root")?], own: Vec::new(), stand_ins: 0 };
    attach(&proc, Path::new("/proc")).step("attach /proc")?;
    fill_dev(&devices, &mut view).step("fill /dev")?;
    for (mount, source) in layout.mounts.iter().zip(sources) {
        if source.is_none() && mount.source().is_some() {
            continue;
        }
        builder.apply(mount, source).step(format_args!("mount {}", describe(mount)))?;
        if matches!(mount, Mount::Writable { .. } | Mount::CopyOnWrite { .. } | Mount::Scratch { .. }) {
            view.writable.push(mount.target().into());
        }
    }
    for socket in &layout.sockets {
        if fs::metadata(socket).is_ok_and(|found| found.file_type().is_socket()) {
            builder.cover(socket, b"").step(format_args!("hide the socket {}", socket.display()))?;
        }
    }
    builder
        .to_seal
        .iter()
        .try_for_each(|mount| sys::restrict_mount(mount.as_fd(), READ_ONLY, false))
        .step("seal the root")?;
    setrlimit(Resource::Nofile, descriptors).step("restore the limit on open files")?;
    Ok(view)
}

/// A `/proc` for the new PID namespace. It is read-only, since the kernel lets user 0 change the host's settings
/// there without any capability.
fn fresh_proc() -> io::Result<OwnedFd> {
    let proc = new_filesystem("proc", &[], INERT | MountAttrFlags::MOUNT_ATTR_NOEXEC)?;
    let set = |path: &str, value: &str| {
        File::from(openat(&proc, path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?).write_all(value.as_bytes())
    };
    // This setting belongs to the new network namespace. It lets the gateway listen on 53, 80 and 443.
    set("sys/net/ipv4/ip_unprivileged_port_start", "0")?;
    // Nothing can congest a loopback interface, and the pacing of a host's choice such as BBR halves its speed.
    let _ = set("sys/net/ipv4/tcp_congestion_control", "reno");
    // When the host runs short of memory, the kernel should end what is in here before the process that records it.
    set("self/oom_score_adj", "500")?;
    sys::restrict_mount(proc.as_fd(), READ_ONLY, false)?;
    Ok(proc)
}

fn stage(storage: Option<&Path>, view: &mut View) -> io::Result<()> {
    let holds_overlays = |folder: &&Path| {
        let unfit = [libc::OVERLAYFS_SUPER_MAGIC, libc::NFS_SUPER_MAGIC, libc::FUSE_SUPER_MAGIC];
        statfs(*folder).is_ok_and(|found| !unfit.iter().any(|&kind| i128::from(kind) == i128::from(found.f_type)))
    };
    match storage.filter(holds_overlays) {
        Some(folder) => attach(&take(folder, INERT)?, Path::new(STAGE)),
        None => {
            let memory = new_filesystem("tmpfs", &[], INERT)?;
            attach(&memory, Path::new(STAGE))?;
            view.memory_backed.push(memory);
            Ok(())
        }
    }
}

fn take_source(mount: &Mount, store: &Path, way: Way) -> io::Result<Option<OwnedFd>> {
    Ok(Some(match mount {
        Mount::ReadOnly { source, .. } => take(source, INERT | READ_ONLY)?,
        Mount::Writable { source, .. } => take(source, INERT)?,
        Mount::CopyOnWrite { source, .. } => overlay(source, store, way)?,
        Mount::Scratch { .. } => fs::create_dir(store).and_then(|()| take(store, INERT))?,
        _ => return Ok(None),
    }))
}

fn overlay(lower: &Path, store: &Path, way: Way) -> io::Result<OwnedFd> {
    let (upper, work) = (store.with_extension("upper"), store.with_extension("work"));
    fs::create_dir(&upper)?;
    fs::create_dir(&work)?;
    fs::set_permissions(&upper, Permissions::from_mode(fs::metadata(lower)?.permissions().mode() | 0o700))?;
    // Naming the folder as `.` avoids the option's limits on length and on characters.
    std::env::set_current_dir(lower)?;
    let (upper, work) = (upper.to_string_lossy(), work.to_string_lossy());
    // `volatile` spares a sync of the whole disk when the sandbox stops.
    let mut options = vec![("lowerdir", "."), ("upperdir", &upper), ("workdir", &work), ("volatile", "")];
    options.extend((way == Way::Unprivileged).then_some(("userxattr", "")));
    new_filesystem("overlay", &options, INERT)
}

fn change_root() -> io::Result<OwnedFd> {
    let root = new_filesystem("tmpfs", &[("mode", "755")], INERT)?;
    attach(&root, &Path::new(STAGE).join("root"))?;
    rustix::process::fchdir(&root)?;
    rustix::process::pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")?;
    Ok(root)
}

fn fill_dev(devices: &[(&str, OwnedFd)], view: &mut View) -> io::Result<()> {
    fs::create_dir_all(STAND_INS)?;
    devices.iter().try_for_each(|(path, device)| attach(device, Path::new(path)))?;
    let terminals =
        new_filesystem("devpts", &[("ptmxmode", "666"), ("mode", "620")], MountAttrFlags::MOUNT_ATTR_NOSUID)?;
    attach(&terminals, Path::new("/dev/pts"))?;
    let shared_memory = new_filesystem("tmpfs", &[], INERT)?;
    attach(&shared_memory, Path::new("/dev/shm"))?;
    view.memory_backed.push(shared_memory);
    symlink("pts/ptmx", "/dev/ptmx")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    let streams = ["/dev/stdin", "/dev/stdout", "/dev/stderr"];
    streams.iter().enumerate().try_for_each(|(number, link)| symlink(format!("/proc/self/fd/{number}"), link))
}

struct Builder {
    /// Folders of ours that stay writable only until all mount points in them are made.
    to_seal: Vec<OwnedFd>,
    /// The ids of scratch and copy-on-write mounts, in which a change never reaches the host.
    own: Vec<u64>,
    stand_ins: usize,
}

impl Builder {
    fn apply(&mut self, mount: &Mount, source: Option<OwnedFd>) -> io::Result<()> {
        let target = mount.target();
        if let Some(source) = source {
            attach(&source, target)?;
        }
        match mount {
            Mount::ReadOnly { .. } | Mount::Writable { .. } => {}
            Mount::CopyOnWrite { .. } | Mount::Scratch { .. } => self.own.push(mount_id(target)?),
            Mount::Link { points_to, .. } if !target.is_symlink() => {
                make_parent(target).and_then(|()| symlink(points_to, target))?
            }
            Mount::Link { .. } => {}
            Mount::Pinned { .. } => pin(target)?,
            Mount::File { contents, .. } => self.put(target, contents)?,
            Mount::Hidden { .. } => existing(target)?.map_or(Ok(()), |path| self.hide(&path))?,
            Mount::Sealed { .. } => existing(target)?.map_or(Ok(()), |path| attach(&take(&path, READ_ONLY)?, &path))?,
        }
        Ok(())
    }

    fn put(&mut self, target: &Path, contents: &[u8]) -> io::Result<()> {
        make_parent(target)?;
        if self.remove_if_own(target) { write_file(target, contents) } else { self.cover(target, contents) }
    }

    fn hide(&mut self, path: &Path) -> io::Result<()> {
        if path.is_dir() {
            let empty = new_filesystem("tmpfs", &[("mode", "755")], INERT)?;
            attach(&empty, path)?;
            self.to_seal.push(empty);
        } else if !self.remove_if_own(path) {
            self.cover(path, b"")?;
        }
        Ok(())
    }

    /// Whether the file is now absent from a folder that only the sandbox sees.
    fn remove_if_own(&self, file: &Path) -> bool {
        file.parent().is_some_and(|parent| mount_id(parent).is_ok_and(|id| self.own.contains(&id)))
            && fs::remove_file(file).map_or_else(|error| error.kind() == io::ErrorKind::NotFound, |()| true)
    }

    fn cover(&mut self, file: &Path, contents: &[u8]) -> io::Result<()> {
        self.stand_ins += 1;
        let stand_in = Path::new(STAND_INS).join(self.stand_ins.to_string());
        write_file(&stand_in, contents)?;
        attach(&take(&stand_in, INERT | READ_ONLY)?, file)
    }
}

fn write_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mode = if contents.starts_with(b"#!") { 0o755 } else { 0o644 };
    File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(contents)
}

/// Mounts an entry on itself, since a mount point cannot be renamed or removed.
fn pin(path: &Path) -> io::Result<()> {
    match open_tree(CWD, path, CLONE_TREE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW) {
        // What does not show needs no pin.
        Err(rustix::io::Errno::NOENT) => Ok(()),
        tree => attach(&tree?, path),
    }
}

/// Where a path leads, if anywhere that the sandbox could reach.
fn existing(path: &Path) -> io::Result<Option<PathBuf>> {
    match path.canonicalize() {
        Ok(path) => Ok(Some(path)),
        Err(error)
            if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP | libc::EACCES)) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn mount_id(path: &Path) -> io::Result<u64> {
    Ok(statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID)?.stx_mnt_id)
}

/// A detached copy of the mounts at `path` and below.
fn take(path: &Path, attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let tree = open_tree(CWD, path, CLONE_TREE)?;
    sys::restrict_mount(tree.as_fd(), attributes, true)?;
    Ok(tree)
}

/// An option with an empty value is a flag.
fn new_filesystem(kind: &str, options: &[(&str, &str)], attributes: MountAttrFlags) -> io::Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&context, "source", kind)?;
    for &(key, value) in options {
        if value.is_empty() { fsconfig_set_flag(&context, key) } else { fsconfig_set_string(&context, key, value) }?;
    }
    fsconfig_create(&context)?;
    Ok(fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, attributes)?)
}

/// Attaches a detached mount, making its mount point if there is none. A file lies over a link, not over what the link
/// points to, which may not be there.
fn attach(mount: &OwnedFd, target: &Path) -> io::Result<()> {
    let mut flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
    if rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(mount)?.st_mode).is_dir() {
        fs::create_dir_all(target)?;
        flags |= MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
    } else if fs::symlink_metadata(target).is_err() {
        make_parent(target)?;
        File::create_new(target)?;
    }
    Ok(move_mount(mount, "", CWD, target, flags)?)
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
