//! Timing whole commands, and printing the figures.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use crate::process::Run;

pub(super) const HEADING: &str = "| Work | awl | Peer | Peer's figure | Peer / awl |\n|---|---|---|---|---|";

pub(super) struct Sample {
    /// The median, from start to exit.
    pub(super) milliseconds: f64,
    /// User and system time of one run, children included.
    pub(super) cpu_milliseconds: f64,
    /// The largest resident size of any one process in that run.
    pub(super) megabytes: f64,
}

/// Runs a command once under GNU time, which also warms the caches, and then `runs` times by the clock.
pub(super) async fn measure(runs: usize, mut command: impl FnMut() -> Command) -> Result<Sample> {
    let plain = command();
    let plain = plain.as_std();
    let mut timed = Command::new("time");
    timed.arg("--format=\n%U %S %M").arg(plain.get_program()).args(plain.get_args());
    timed.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let finished = timed.current_dir(plain.get_current_dir().unwrap_or(".".as_ref())).finish().await?;
    ensure!(finished.code == Some(0), "{plain:?} failed:\n{}{}", finished.stdout, finished.stderr);
    let usage: Vec<f64> = finished.stderr.lines().last().unwrap_or_default().split(' ').flat_map(str::parse).collect();
    let [user, system, kibibytes] = usage[..].try_into().context("time printed no figures")?;

    let mut times = Vec::new();
    for _ in 0..runs {
        let mut command = command().into_std();
        let start = Instant::now();
        let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        times.push(start.elapsed());
        ensure!(status.success(), "{command:?} failed");
    }
    let cpu_milliseconds = (user + system) * 1e3;
    Ok(Sample { milliseconds: median(times), cpu_milliseconds, megabytes: kibibytes * 1024.0 / 1e6 })
}

/// In milliseconds.
pub(super) fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times.get(times.len() / 2).map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
}

/// Prints one line of the table.
pub(super) fn row(work: &str, unit: &str, ours: f64, peer: Option<(&str, f64)>) {
    let figure = |value: f64| format!("{value:.*}", (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize);
    let beside = peer.map(|(name, theirs)| format!("{name} | {} {unit} | {}", figure(theirs), figure(theirs / ours)));
    println!("| {work} | {} {unit} | {} |", figure(ours), beside.as_deref().unwrap_or(" | |"));
}
