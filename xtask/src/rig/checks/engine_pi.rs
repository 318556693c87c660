//! The real Pi in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["node", "pi"];

const CLI: Cli = Cli {
    id: "pi",
    package: "@earendil-works/pi-coding-agent",
    program: "dist/bundle/cli.js",
    model: "gpt-5.6-sol",
    secret: "COPILOT_GITHUB_TOKEN",
    shell: "bash",
    editors: &["edit", "write"],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
