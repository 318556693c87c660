//! Our own workflows, and our scripts in other languages, pass their linters and the type checker.

use std::os::unix::fs::symlink;

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{
    process::Run,
    project,
    rig::{Rig, git, validators},
};

pub(super) const TOOLS: &[&str] =
    &["actionlint", "api-schemas", "biome", "node", "typescript", "workflow-parser", "zizmor"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let root = project::root();
    let shell = git(root, &["-c", "safe.directory=*", "ls-files", "*.sh", ".ci/run"]).await?;
    Command::new("shellcheck").args(shell.lines()).current_dir(root).succeed().await?;

    let workflows = rig.repository("workflows", &root.join(".github/workflows")).await?;
    let findings = validators::validate(rig, &["ci.yml", "release.yml"].map(|name| workflows.join(name))).await?;
    ensure!(findings.is_empty(), "{findings:#?}");

    let scripts = rig.repository("scripts", &root.join("xtask/scripts")).await?;
    let helpers = root.join("crates/awl-engines/src/defined/helpers.cjs");
    std::fs::copy(helpers, scripts.join("helpers.cjs"))?;
    Command::new("biome").args(["ci", "--error-on-warnings"]).current_dir(&scripts).succeed().await?;
    std::fs::remove_file(scripts.join("helpers.cjs"))?;
    symlink(rig.tool("workflow-parser")?.join("node_modules"), scripts.join("node_modules"))?;
    symlink(rig.tool("api-schemas")?.join("node_modules"), scripts.join("api/node_modules"))?;
    let types = rig.tool("typescript")?.join("node_modules/@types");
    Command::new("tsc").arg("--typeRoots").arg(types).current_dir(&scripts).succeed().await.map(drop)
}
