//! Gives up every privilege. The first process does so once, and all commands inherit the result.

use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use rustix::io::Errno;
use rustix::process::{DumpableBehavior, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use super::{Step, seccomp, sys};
use crate::{Failure, Limits, Way};

pub(super) fn confine(writable: &[PathBuf], stdio: Vec<OwnedFd>, limits: Limits, way: Way) -> Result<(), Failure> {
    set_limits(limits, way).step("set resource limits")?;
    drop_capabilities().step("drop capabilities")?;
    thread::set_no_new_privs(true).step("forbid new privileges")?;
    // Commands run as the same user. This keeps them out of this process's memory and descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).step("forbid tracing")?;
    restrict_writes(writable, stdio)
        .map_err(io::Error::other)
        .step("apply Landlock (Linux 5.19 or later is needed, with Landlock enabled)")?;
    sys::install_seccomp(&seccomp::program()).step("install the seccomp filter")
}

fn set_limits(limits: Limits, way: Way) -> io::Result<()> {
    // Without a user namespace the kernel counts the user's processes outside too, so leave room for all that run now.
    let outside = if way == Way::Unprivileged { 0 } else { tasks_on_host()? };
    let processes =
        limits.processes.saturating_add(outside).min(getrlimit(Resource::Nproc).maximum.unwrap_or(u64::MAX));
    setrlimit(Resource::Nproc, Rlimit { current: Some(processes), maximum: Some(processes) })?;
    // The kernel may hand a core dump to a helper that runs on the host. A limit of 1 is its signal not to.
    let core = getrlimit(Resource::Core).maximum.map_or(1, |maximum| maximum.min(1));
    Ok(setrlimit(Resource::Core, Rlimit { current: Some(core), maximum: Some(core) })?)
}

fn tasks_on_host() -> io::Result<u64> {
    let load = std::fs::read_to_string("/proc/loadavg")?;
    load.split(['/', ' ']).nth(4).unwrap_or_default().parse().map_err(io::Error::other)
}

/// With the bounding set empty, not even user 0 regains a capability by running a program.
pub(super) fn drop_capabilities() -> io::Result<()> {
    for bit in 0..u64::BITS {
        match thread::remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            // Past the last one that this kernel knows.
            Err(Errno::INVAL) => break,
            result => result?,
        }
    }
    let none = CapabilitySet::empty();
    Ok(thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}

/// A second layer behind the read-only mounts, which also covers what they do not: named pipes, files reopened through
/// `/proc`, and (from Landlock's ninth version) any socket that was made outside.
fn restrict_writes(writable: &[PathBuf], stdio: Vec<OwnedFd>) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default()
        // The first version forbids every move between folders, which no build survives.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes | AccessFs::ResolveUnix)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?;
    for stream in stdio.into_iter().filter(is_named_output) {
        ruleset = ruleset.add_rule(PathBeneath::new(stream, AccessFs::WriteFile | AccessFs::Truncate))?;
    }
    ruleset.restrict_self().map(drop)
}

/// Pipes and sockets have no path, so Landlock neither restricts them nor takes rules for them.
fn is_named_output(stream: &OwnedFd) -> bool {
    let has_path = |found: rustix::fs::Stat| match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => found.st_nlink > 0,
        kind => kind == FileType::CharacterDevice,
    };
    fstat(stream).is_ok_and(has_path) && fcntl_getfl(stream).is_ok_and(|flags| flags.intersects(OFlags::RWMODE))
}
