//! The real Copilot CLI in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["copilot"];

const CLI: Cli = Cli {
    id: "copilot",
    package: "@github/copilot-linux-x64",
    program: "copilot",
    model: "claude-sonnet-5",
    shell: "bash",
    editors: &["edit", "create", "apply_patch"],
    reader: Some(("view", "path")),
    variant: r#"{"engine": {"model": "gpt-5.5?effort=high"}}"#,
    variant_sends: &["/responses ", r#""effort":"high""#],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
