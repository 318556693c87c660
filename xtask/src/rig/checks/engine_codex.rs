//! The real Codex in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["codex"];

const CLI: Cli = Cli {
    id: "codex",
    package: "@openai/codex",
    program: "vendor/x86_64-unknown-linux-musl/bin/codex",
    model: "gpt-6.2-sol",
    secret: "OPENAI_API_KEY",
    shell: "exec_command",
    editors: &[],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
