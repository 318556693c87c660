//! Keeps the sandbox within its limits by looking at it several times a second.
//!
//! Control groups would be exact, but an unprivileged user cannot count on having one.

use std::fs;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::Limits;

const INTERVAL: Duration = Duration::from_millis(200);

pub(super) struct Watchdog {
    limits: Limits,
    memory_backed: Vec<OwnedFd>,
    due: Instant,
}

pub(super) enum Excess {
    Memory { largest: Pid },
    Processes,
}

impl Watchdog {
    pub(super) fn new(limits: Limits, memory_backed: Vec<OwnedFd>) -> Self {
        Self { limits, memory_backed, due: Instant::now() + INTERVAL }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }

    pub(super) fn check_if_due(&mut self) -> Option<Excess> {
        if !self.time_left().is_zero() {
            return None;
        }
        let excess = self.check();
        self.due = Instant::now() + INTERVAL;
        excess
    }

    fn check(&self) -> Option<Excess> {
        let statuses: Vec<_> = processes().filter_map(|pid| Some((pid, read(pid, "status")?))).collect();
        // The kernel's own limit on processes does not bind user 0.
        if statuses.iter().filter_map(|(_, status)| field(status, "Threads:")).sum::<u64>() > self.limits.processes {
            return Some(Excess::Processes);
        }
        let in_files = self.memory_backed.iter().filter_map(|mount| rustix::fs::fstatvfs(mount).ok());
        let in_files: u64 = in_files.map(|usage| (usage.f_blocks - usage.f_bfree) * usage.f_frsize).sum();
        let limit_kib = self.limits.memory?.saturating_sub(in_files) / 1024;

        let resident = |status: &str| field(status, "RssAnon:").unwrap_or(0) + field(status, "RssShmem:").unwrap_or(0);
        if statuses.iter().map(|(_, status)| resident(status)).sum::<u64>() <= limit_kib {
            return None;
        }
        // That sum counts a shared page once for each process. The fair figure is slow to get, so it only confirms.
        let share = |pid| {
            let rollup = read(pid, "smaps_rollup")?;
            Some(field(&rollup, "Pss_Anon:")? + field(&rollup, "Pss_Shmem:")?)
        };
        let shares: Vec<_> =
            statuses.iter().map(|(pid, status)| (*pid, share(*pid).unwrap_or(resident(status)))).collect();
        let &(largest, _) = shares.iter().max_by_key(|(_, share)| share)?;
        (shares.iter().map(|(_, share)| share).sum::<u64>() > limit_kib).then_some(Excess::Memory { largest })
    }
}

/// All but the first.
fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).filter(|pid| !pid.is_init())
}

/// A process chooses its own name, which need not be text.
fn read(pid: Pid, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{}/{file}", pid.as_raw_nonzero())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
