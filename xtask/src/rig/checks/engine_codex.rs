//! The real Codex in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["codex"];

const CLI: Cli = Cli {
    id: "codex",
    package: "@openai/codex",
    program: "vendor/x86_64-unknown-linux-musl/bin/codex",
    model: "gpt-6.2-sol",
    shell: "exec_command",
    editors: &[],
    reader: None,
    variant: r#"{"engine": {"model": "gpt-5.5?effort=high"}, "tools": {"web-search": true}}"#,
    variant_sends: &[r#""type":"web_search""#, r#""effort":"high""#],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
