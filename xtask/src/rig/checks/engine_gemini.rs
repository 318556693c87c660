//! The real Gemini CLI in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["gemini", "node"];

const CLI: Cli = Cli {
    id: "gemini",
    package: "@google/gemini-cli",
    program: "bundle/gemini.js",
    model: "gemini-3.5-flash",
    secret: "GEMINI_API_KEY",
    shell: "run_shell_command",
    editors: &["write_file", "replace"],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
