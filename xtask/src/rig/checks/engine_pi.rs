//! The real Pi in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["node", "pi"];

const CLI: Cli = Cli {
    id: "pi",
    package: "@earendil-works/pi-coding-agent",
    program: "dist/bundle/cli.js",
    model: "gpt-5.6-sol",
    shell: "bash",
    editors: &["edit", "write"],
    reader: Some(("read", "path")),
    variant: r#"{"engine": {"model": "anthropic/claude-sonnet-5"}}"#,
    variant_sends: &["/v1/messages "],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
