//! The real Copilot CLI in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["copilot"];

const CLI: Cli = Cli {
    id: "copilot",
    package: "@github/copilot-linux-x64",
    program: "copilot",
    model: "claude-sonnet-5",
    secret: "COPILOT_GITHUB_TOKEN",
    shell: "bash",
    editors: &["edit", "create", "apply_patch"],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
