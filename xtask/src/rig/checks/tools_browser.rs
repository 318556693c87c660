//! Playwright takes a screenshot of a local page from inside the sandbox, with the system's Chromium.

use anyhow::Result;

use crate::rig::Rig;
use crate::rig::trial::Trial;

pub(super) const TOOLS: &[&str] = &["node", "playwright"];

const SCENARIO: &str = r#"
agent:
  - shell: |
      node -e 'require("http").createServer((_, reply) => reply.end("<title>Local page</title><h1>Hello</h1>")).listen(8123)' &> /dev/null &
      until curl --silent localhost:8123; do sleep 0.1; done
      playwright-cli open http://localhost:8123
      playwright-cli screenshot --filename /tmp/gh-aw/agent/page.png
  - shell: od -An -tx1 -N24 /tmp/gh-aw/agent/page.png | tr -d ' \n'
  - shell: playwright-cli goto http://unlisted.invalid/; playwright-cli eval 'document.body.innerText'
"#;
/// The start of a PNG file of 1280 by 720 pixels.
const PNG: &str = "89504e470d0a1a0a0000000d4948445200000500000002d0";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let trial = Trial::run(rig, "on: workflow_dispatch\ntools: {playwright: }", SCENARIO, &[]).await?;
    trial.expect(&["Page Title: Local page", PNG, "network.allowed"])
}
