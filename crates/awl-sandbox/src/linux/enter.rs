//! From a fresh start of this program to the first process of new namespaces.

use std::fs;
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::process::{Gid, Uid, WaitOptions, getegid, geteuid, getpid, set_child_subreaper, waitpid};
use rustix::thread::{self, CapabilitySet, CapabilitySets, UnshareFlags};

use super::layout::Layout;
use super::watchdog::Watchdog;
use super::wire::{self, ENTER_ARGUMENT, Entry, User};
use super::{Step, confine, init, mounts, sys};
use crate::{Failure, Spec, Way};

/// Becomes a sandbox's first process, and never returns, if that is what this program was started for. Call it first
/// in `main`, before any thread starts. In a static build it also makes name lookups safe.
pub fn enter_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ENTER_ARGUMENT) {
        enter_and_exit();
    }
    sys::use_built_in_name_services();
}

#[expect(clippy::exit, reason = "the caller's `main` must not run in this process")]
pub(super) fn enter_and_exit() -> ! {
    std::process::exit(enter().is_err().into())
}

fn enter() -> std::io::Result<()> {
    let closed = sys::close_inherited_descriptors().step("close inherited descriptors (Linux 5.19 or later is needed)");
    let control = UnixStream::from(rustix::stdio::stdin().try_clone_to_owned()?);
    let (entry, _) = wire::receive(&control)?;
    match closed.and_then(|()| set_up(&control, &entry)) {
        Ok(Role::Keeper) => Ok(()),
        Ok(Role::First { way, spec, watchdog }) => {
            wire::send(&control, &Ok::<_, Failure>(way), &[])?;
            init::serve(&control, *spec, watchdog)
        }
        Err(failure) => wire::send(&control, &Err::<Way, _>(failure), &[]),
    }
}

enum Role {
    /// Stayed outside the PID namespace, and has seen its first process end.
    Keeper,
    First {
        way: Way,
        spec: Box<Spec>,
        watchdog: Option<Watchdog>,
    },
}

fn set_up(control: &UnixStream, entry: &Entry) -> Result<Role, Failure> {
    let receive_spec = || wire::receive::<Box<Spec>>(control).step("receive the sandbox's description");
    let way = match entry {
        Entry::Unconfined => {
            let (spec, _) = receive_spec()?;
            set_child_subreaper(Some(getpid())).step("adopt orphans")?;
            enter_workdir(&spec)?;
            return Ok(Role::First { way: Way::Unconfined, spec, watchdog: None });
        }
        Entry::Sudo(user) => become_user(user).map(|()| Way::Sudo).step("take on the caller's user")?,
        Entry::Direct if thread::capabilities(None).step("read capabilities")?.effective.contains(NEEDED) => Way::Root,
        Entry::Direct => Way::Unprivileged,
    };
    // Once open, it goes on listing the network namespace that is about to be left.
    let host_sockets = fs::File::open("/proc/self/net/unix").step("list the host's sockets")?;
    make_namespaces(way)?;
    if let Some(first) = sys::fork().step("fork the first process")? {
        confine::drop_capabilities().step("drop capabilities")?;
        retry_on_intr(|| waitpid(Some(first), WaitOptions::empty())).step("wait for the first process")?;
        return Ok(Role::Keeper);
    }
    rustix::process::setsid().step("leave the terminal")?;
    sys::bring_up_loopback().step("bring up the loopback interface")?;
    let (spec, stdio) = receive_spec()?;
    let view = mounts::build(&Layout::of(&spec, host_sockets, way)?, spec.storage.as_deref(), way)?;
    confine::confine(&view.writable, stdio, spec.limits, way)?;
    enter_workdir(&spec)?;
    let watchdog = Some(Watchdog::new(spec.limits, view.memory_backed));
    Ok(Role::First { way, spec, watchdog })
}

/// What setting up takes when there is no user namespace to grant it.
const NEEDED: CapabilitySet = CapabilitySet::SYS_ADMIN.union(CapabilitySet::NET_ADMIN).union(CapabilitySet::SETPCAP);

fn enter_workdir(spec: &Spec) -> Result<(), Failure> {
    std::env::set_current_dir(&spec.workdir).step(format_args!("enter {}", spec.workdir.display()))
}

/// Changes user before anything is made, so that all of it is the caller's. Capabilities stay until set-up is done.
fn become_user(user: &User) -> rustix::io::Result<()> {
    let (uid, gid) = (Uid::from_raw(user.uid), Gid::from_raw(user.gid));
    thread::set_keep_capabilities(true)?;
    thread::set_thread_groups(&user.groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())?;
    thread::set_thread_res_gid(gid, gid, gid)?;
    thread::set_thread_res_uid(uid, uid, uid)?;
    let held = thread::capabilities(None)?;
    thread::set_capabilities(None, CapabilitySets { effective: held.permitted, ..held })
}

fn make_namespaces(way: Way) -> Result<(), Failure> {
    if way == Way::Unprivileged {
        let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
        sys::unshare(UnshareFlags::NEWUSER).step("make a user namespace")?;
        fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{uid} {uid} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{gid} {gid} 1")))
            .step("map this user into the user namespace")?;
    }
    let namespaces = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWNET | UnshareFlags::NEWIPC;
    sys::unshare(namespaces).step("make the mount, PID, network and IPC namespaces")
}
