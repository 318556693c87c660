//! The system calls that rustix does not wrap safely. All of awl's `unsafe` is in this file.

#![expect(unsafe_code, reason = "these calls have no safe wrapper")]

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;

use rustix::mount::MountAttrFlags;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::Pid;
use rustix::thread::UnshareFlags;

fn check<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Closes all but the standard streams. Call it before anything is opened.
pub(super) fn close_inherited_descriptors() -> io::Result<()> {
    // SAFETY: this is the first thing that the process does. In a copy, the owners of these are never returned to.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) }).map(drop)
}

pub(super) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: the only hazard is a descriptor table that threads no longer share, and that flag is removed.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// Returns the child's id in the parent, and `None` in the child.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the process was entered before `main` could start a thread, so the child inherits no held lock.
    check(unsafe { libc::fork() }).map(Pid::from_raw)
}

/// Sets attributes on a mount, and with `recursive` on all below it.
pub(super) fn restrict_mount(mount: BorrowedFd<'_>, attributes: MountAttrFlags, recursive: bool) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: attributes.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if recursive { libc::AT_RECURSIVE } else { 0 };
    let size = size_of::<libc::mount_attr>();
    // SAFETY: the path and the structure outlive the call, and `size` is the structure's.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount.as_raw_fd(), c"".as_ptr(), flags, &raw const change, size)
    })
    .map(drop)
}

/// Also gives the interface a second address. While 127.0.0.1 is the only one, glibc concludes that there is no IPv4,
/// and fails such lookups without asking any resolver.
pub(super) fn bring_up_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let configure = |name: &[u8], request: libc::c_ulong, value| {
        let mut change = libc::ifreq { ifr_name: [0; libc::IFNAMSIZ], ifr_ifru: value };
        change.ifr_name.iter_mut().zip(name).for_each(|(slot, &byte)| *slot = byte as libc::c_char);
        // SAFETY: both requests read one `ifreq`, which outlives the call.
        check(unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), request as _, &raw const change) }).map(drop)
    };
    let flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
    configure(b"lo", libc::SIOCSIFFLAGS, libc::__c_anonymous_ifr_ifru { ifru_flags: flags })?;
    let port_and_address = [0, 0, 127, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0];
    let address = libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data: port_and_address };
    configure(b"lo:1", libc::SIOCSIFADDR, libc::__c_anonymous_ifr_ifru { ifru_addr: address })
}

pub(super) fn install_seccomp(program: &[libc::sock_filter]) -> io::Result<()> {
    let len = program.len().try_into().map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel copies `len` instructions from `filter`, and writes to neither.
    check(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const program) }).map(drop)
}

/// Makes `signals` the only blocked ones.
fn block_only(signals: &[libc::c_int]) -> io::Result<libc::sigset_t> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        check(libc::sigprocmask(libc::SIG_SETMASK, set.as_ptr(), ptr::null_mut()))?;
        Ok(set.assume_init())
    }
}

/// A descriptor that becomes readable when a child ends.
pub(super) fn child_signals() -> io::Result<OwnedFd> {
    let set = block_only(&[libc::SIGCHLD])?;
    // SAFETY: the set is initialised, and the new descriptor has no other owner.
    unsafe {
        // An inherited SIG_IGN would make the kernel discard exit statuses.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let descriptor = check(libc::signalfd(-1, &raw const set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
        Ok(OwnedFd::from_raw_fd(descriptor))
    }
}

/// Starts the command in a new session, which has no terminal to type into, and with no signal blocked.
pub(super) fn in_new_session(command: &mut Command) {
    let prepare = || {
        rustix::process::setsid()?;
        block_only(&[]).map(drop)
    };
    // SAFETY: both calls are safe between fork and exec, and nothing is allocated.
    unsafe { command.pre_exec(prepare) };
}

/// Has `command` call `main` in a copy of this process, with its arguments and variables wiped, and load no program.
/// A process with other threads cannot be copied, and then `command` stays as it is.
pub(super) fn in_wiped_copy(command: &mut Command, main: fn() -> !) {
    // The fields of proc_pid_stat(5), which are counted from one. The second is the name, and may hold spaces.
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let field = |number: usize| stat.rsplit(") ").next()?.split_whitespace().nth(number - 3)?.parse::<usize>().ok();
    let (Some(1), Some(arguments_start @ 1..), Some(variables_end)) = (field(20), field(48), field(51)) else { return };
    let wipe_and_enter = move || {
        // SAFETY: the kernel laid these strings out side by side on our stack, and only C's pointers lead to them.
        unsafe {
            ptr::with_exposed_provenance_mut::<u8>(arguments_start).write_bytes(0, variables_end - arguments_start)
        };
        main()
    };
    // SAFETY: with no other thread, the copy inherits no held lock and may do all that a fresh process may.
    unsafe { command.pre_exec(wipe_and_enter) };
}

/// Kills every other process in this PID namespace. It does nothing unless called by the namespace's first process.
pub(super) fn kill_namespace() {
    if rustix::process::getpid().is_init() {
        // SAFETY: no memory is involved. It fails only when there is nothing to kill.
        unsafe { libc::kill(-1, libc::SIGKILL) };
    }
}

/// A static glibc still loads the name service modules that the host lists, and those built for another version of it
/// can crash the process. This keeps it to the two that are built in.
pub(super) fn use_built_in_name_services() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        // SAFETY: both strings are static and terminated, and no other thread exists yet.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
