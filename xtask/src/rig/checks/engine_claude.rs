//! The real Claude Code in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["claude"];

const CLI: Cli = Cli {
    id: "claude",
    package: "@anthropic-ai/claude-code-linux-x64",
    program: "claude",
    model: "claude-sonnet-5",
    secret: "ANTHROPIC_API_KEY",
    shell: "Bash",
    editors: &["Edit", "Write", "NotebookEdit"],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
