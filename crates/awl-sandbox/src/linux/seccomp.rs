//! The system calls that nothing in the sandbox may make.
//!
//! Arbitrary builds must run, so this lists what is refused. The program is assembled here because it needs two things
//! that filter libraries lack: several error numbers in one filter, and a bound on call numbers.

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, EAFNOSUPPORT, ENOSYS, EPERM, c_long,
    sock_filter,
};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xC000_00B7;

/// On x86-64, numbers from here on are the same calls again, for the x32 interface.
const FIRST_FOREIGN_CALL: u32 = 0x4000_0000;
const SYS_OPEN_TREE_ATTR: c_long = 467;

const FORBIDDEN: &[c_long] = &[
    // Changing the view of the files, or leaving the namespaces.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_open_tree,
    SYS_OPEN_TREE_ATTR,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_open_by_handle_at,
    libc::SYS_setns,
    // State that no namespace separates: the user's keyrings and the kernel's log.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_syslog,
    // Large parts of the kernel that builds do not need.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
];

/// Calls whose arguments a filter cannot read. Told that they do not exist, programs use the older ones.
const ABSENT: &[c_long] =
    &[libc::SYS_clone3, libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register];

/// In a user namespace of its own, a process would have every capability again.
const NEW_NAMESPACES: i32 = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// The families that a network namespace contains. `AF_VSOCK`, for one, reaches the hypervisor from any namespace.
const SOCKET_FAMILIES: [i32; 4] = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];

/// These type into a terminal that the sandbox was given.
const TERMINAL_INJECTION: [u32; 2] = [libc::TIOCSTI as u32, libc::TIOCLINUX as u32];

// Offsets in `seccomp_data`. An argument's offset is that of its low half, which is all that these calls read.
const CALL: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENT_0: u32 = 16;
const ARGUMENT_1: u32 = 24;

const ALLOW: sock_filter = instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0, 0);

pub(super) fn program() -> Vec<sock_filter> {
    let mut program = vec![load(ARCH), instruction(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0), fail(ENOSYS)];
    program.push(load(CALL));
    program.extend(when(BPF_JGE, FIRST_FOREIGN_CALL, vec![fail(ENOSYS)]));

    let mut ioctl = vec![load(ARGUMENT_1)];
    ioctl.extend(if_any_of(TERMINAL_INJECTION, fail(EPERM)));
    ioctl.push(ALLOW);
    program.extend(when(BPF_JEQ, libc::SYS_ioctl as u32, ioctl));

    let mut socket = vec![load(ARGUMENT_0)];
    socket.extend(if_any_of(SOCKET_FAMILIES.map(i32::cast_unsigned), ALLOW));
    socket.push(fail(EAFNOSUPPORT));
    program.extend(when(BPF_JEQ, libc::SYS_socket as u32, socket));

    for call in [libc::SYS_clone, libc::SYS_unshare] {
        let mut flags = vec![load(ARGUMENT_0)];
        flags.extend(when(BPF_JSET, NEW_NAMESPACES.cast_unsigned(), vec![fail(EPERM)]));
        flags.push(ALLOW);
        program.extend(when(BPF_JEQ, call as u32, flags));
    }
    program.extend(if_any_of(FORBIDDEN.iter().map(|&call| call as u32), fail(EPERM)));
    program.extend(if_any_of(ABSENT.iter().map(|&call| call as u32), fail(ENOSYS)));
    program.push(ALLOW);
    program
}

/// Runs `then` if the loaded word passes `test` against `value`, and skips it otherwise.
fn when(test: u32, value: u32, mut then: Vec<sock_filter>) -> Vec<sock_filter> {
    then.insert(0, instruction(BPF_JMP | test | BPF_K, value, 0, then.len() as u8));
    then
}

fn if_any_of(values: impl IntoIterator<Item = u32>, verdict: sock_filter) -> impl Iterator<Item = sock_filter> {
    values.into_iter().flat_map(move |value| when(BPF_JEQ, value, vec![verdict]))
}

const fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

const fn fail(errno: i32) -> sock_filter {
    instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno.cast_unsigned(), 0, 0)
}

const fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}
