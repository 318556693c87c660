//! The real Claude Code in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["claude"];

const CLI: Cli = Cli {
    id: "claude",
    package: "@anthropic-ai/claude-code-linux-x64",
    program: "claude",
    model: "claude-sonnet-5",
    shell: "Bash",
    editors: &["Edit", "Write", "NotebookEdit"],
    reader: Some(("Read", "file_path")),
    variant: r#"{"engine": {"model": "claude-opus-5?effort=low"}, "tools": {"web-search": true}}"#,
    variant_sends: &["WebSearch", r#""effort":"low""#],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
