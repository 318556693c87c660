//! The real Gemini CLI in the sandbox.

use anyhow::Result;

use crate::rig::{Rig, engines::Cli};

pub(super) const TOOLS: &[&str] = &["gemini", "node"];

const CLI: Cli = Cli {
    id: "gemini",
    package: "@google/gemini-cli",
    program: "bundle/gemini.js",
    model: "gemini-3.8-flash",
    shell: "run_shell_command",
    editors: &["write_file", "replace"],
    reader: Some(("read", "path")),
    variant: r#"{"engine": {"model": "gemini-3.8-flash?effort=low"}, "tools": {"web-search": true}}"#,
    variant_sends: &["google_web_search", r#""thinkingLevel":"LOW""#],
};

pub(super) async fn run(rig: &Rig) -> Result<()> {
    CLI.check(rig).await
}
