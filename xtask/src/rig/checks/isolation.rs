//! The rig keeps its own promise: no network but loopback, and nothing of the caller's.

use std::{env, fs};

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{process::Run, rig::Rig};

pub(super) const TOOLS: &[&str] = &[];

pub(super) async fn run(_: &Rig) -> Result<()> {
    let links = Command::new("ip").args(["-brief", "link", "show", "up"]).succeed().await?;
    ensure!(links.lines().count() == 1 && links.starts_with("lo "), "more than loopback is up:\n{links}");

    let set_by_the_shell = ["PWD", "SHLVL", "_"];
    let mut names: Vec<_> =
        env::vars().map(|(name, _)| name).filter(|name| !set_by_the_shell.contains(&&**name)).collect();
    names.sort();
    ensure!(names == ["HOME", "LANG", "PATH"], "the environment holds {names:?}");
    ensure!(fs::read_dir(env::var("HOME")?)?.next().is_none(), "the home folder is not empty");
    Ok(())
}
