//! Under act, an author's script and action get the calls that detection cleared, and no others.

use std::fs;

use anyhow::{Result, ensure};
use awl_twin::Detector;
use awl_twin::world::from_yaml;

use crate::rig::Rig;
use crate::rig::act::{Hosted, Scenario};

pub(super) const TOOLS: &[&str] = &["act", "node"];

const WORKFLOW: &str = r#"---
on: workflow_dispatch
engine: builtin
permissions: {contents: read, issues: read, pull-requests: read}
safe-outputs:
  create-issue:
  scripts:
    announce:
      inputs: {words: {required: true}, channel: {}}
      script: |
        if (words === "fail") return { success: false, error: "no" + "body listens" };
        console.log(`announced ${words} on ${channel} for ${resolvedTemporaryIds.aw_one.number}`);
  actions:
    greet: {uses: ./greet}
---
Do it.
"#;
const ACTION: &str = r#"
inputs: {name: {description: Whom, required: true}, greeting: {description: How, default: Hello}}
runs:
  using: composite
  steps:
    - run: echo "greeted $WORDS"
      shell: bash
      env: {WORDS: "${{ inputs.greeting }} ${{ inputs.name }}"}
"#;
const SCENARIO: &str = "
workflow: job
agent:
  - {call: create_issue, with: {title: News, body: Something has happened today., temporary_id: aw_one}}
  - {call: announce, with: {words: '@stranger'}}
  - {call: announce, with: {words: fail}}
  - {call: announce, with: {words: more, channel: radio}}
  - {call: greet, with: {name: Ada}}
";
const LOGGED: [&str; 4] =
    ["announced `@stranger` on null for 1", "nobody listens", "announced more on radio for 1", "greeted Hello Ada"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    fs::write(rig.folder("source/.github/workflows")?.join("job.md"), WORKFLOW)?;
    fs::write(rig.folder("source/greet")?.join("action.yml"), ACTION)?;
    let scenario: Scenario = from_yaml(SCENARIO)?;
    let hosted = Hosted::new(rig, "demo", &rig.folder("source")?, &scenario.github).await?;

    let ran = hosted.run(&scenario).await?;
    let missing: Vec<_> = LOGGED.iter().filter(|line| !ran.log.contains(*line)).collect();
    ensure!(missing.is_empty(), "the log lacks {missing:?}");
    ensure!(ran.jobs["safe_outputs"] == "failure", "a script that failed left the job green");

    let blocked = hosted.run(&Scenario { detector: Detector::Threat, ..scenario }).await?;
    ensure!(LOGGED.iter().all(|line| !blocked.log.contains(line)), "the author's code ran for a blocked call");
    Ok(())
}
