//! Requests and replies, checked against the OpenAPI description and GraphQL schema that GitHub publishes.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use awl_twin::{Twin, World};
use serde::Deserialize;
use tokio::process::Command;

use super::Rig;
use crate::{process::Run, project};

#[derive(Debug, Deserialize)]
pub(super) struct Report {
    pub(super) exchanges: usize,
    /// Distinct REST operations.
    pub(super) operations: usize,
    /// Distinct GraphQL documents.
    pub(super) queries: usize,
    pub(super) problems: Vec<String>,
}

/// A twin that holds one of everything.
pub(super) fn full_twin() -> Result<Twin> {
    Ok(Twin::start(&World::parse(&fs::read_to_string(project::root().join("xtask/github/world.yml"))?)?)?)
}

pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

/// Saves a twin's exchanges, and names their files.
pub(super) fn exchanges_of(rig: &Rig, twin: &Twin) -> Result<Vec<PathBuf>> {
    let folder = rig.folder("traffic")?;
    twin.save_exchanges(&folder)?;
    files_in(&folder)
}

/// Checks `.graphql` files and saved exchanges. It needs the tools `api-schemas` and `node`.
pub(super) async fn check(rig: &Rig, files: &[PathBuf]) -> Result<Report> {
    let folder = rig.work.join("api");
    if !folder.exists() {
        Command::new("cp").arg("-R").arg(project::root().join("xtask/scripts/api")).arg(&folder).succeed().await?;
        symlink(rig.tool("api-schemas")?.join("node_modules"), folder.join("node_modules"))?;
    }
    let list = folder.join("files");
    fs::write(&list, files.iter().map(|file| format!("{}\n", file.display())).collect::<String>())?;
    let output = Command::new("node").arg(folder.join("check.ts")).stdin(File::open(list)?).output().await?;
    ensure!(output.status.success(), "the check did not run: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

impl Report {
    pub(super) fn ensure_clean(&self) -> Result<()> {
        println!(
            "{} exchanges, {} REST operations, {} GraphQL documents",
            self.exchanges, self.operations, self.queries
        );
        ensure!(self.problems.is_empty(), "{}", self.problems.join("\n"));
        Ok(())
    }
}
