//! The checkout that these tasks belong to.

use std::{
    env,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

pub(crate) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Builds the awl binary with this cargo command, and says where it is.
pub(crate) async fn build_awl(command: &str, options: &[&str]) -> Result<PathBuf> {
    let mut build = cargo();
    build.args([command, "--locked", "--bin", "awl", "--message-format", "json-render-diagnostics"]);
    build.args(options).current_dir(root());
    let output = build.stdout(Stdio::piped()).spawn().context("cannot start cargo")?.wait_with_output().await?;
    ensure!(output.status.success(), "awl did not build");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|message| message.ok()?["executable"].as_str().map(PathBuf::from))
        .context("cargo named no binary")
}
