//! Under act, a comment reaches the agent through the central router, and a very large issue runs.

use std::fs;

use anyhow::{Context, Result, ensure};
use awl_policy::start::ROUTER_FILE;
use awl_twin::{Purpose, world::from_yaml};
use serde_json::json;

use crate::rig::{
    Rig,
    act::{Hosted, Ran, Scenario},
};

pub(super) const TOOLS: &[&str] = &["act"];

const HELPER: &str = "---
on:
  slash_command: {name: helper, strategy: centralized, events: [issue_comment]}
engine: builtin
safe-outputs:
  add-comment:
---
Answer on #${{ github.event.issue.number }}: ${{ steps.sanitized.outputs.text }}
";

const READER: &str = "---
on: {issues: {types: [opened]}}
engine: builtin
safe-outputs:
  add-comment:
---
Read this: ${{ steps.sanitized.outputs.text }}
";

const SCENARIO: &str = "
github:
  visibility: private
  collaborators: {maintainer: write, outsider: read}
  issues:
    - {number: 7, author: maintainer, title: Crash on start, body: It panics.}
agent:
  - {call: add_comment, with: {body: An answer.}}
";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let source = rig.folder("source")?;
    fs::create_dir_all(source.join(".github/workflows"))?;
    fs::write(source.join(".github/workflows/helper.md"), HELPER)?;
    fs::write(source.join(".github/workflows/reader.md"), READER)?;
    let mut scenario: Scenario = from_yaml(SCENARIO)?;
    scenario.github.home.issues[0].post.body = format!("{}The last line.", "A line of the log.\n".repeat(22_000));
    let hosted = Hosted::new(rig, "demo", &source, &scenario.github).await?;

    let ran = command(&hosted, &scenario, "outsider").await?;
    ensure!(ran.jobs["activation"] == "success" && ran.jobs["agent"] == "skipped", "for an outsider: {:?}", ran.jobs);
    ensure!(ran.log.contains("outsider has the role read") && ran.writes.is_empty(), "it wrote {:?}", ran.writes);

    let ran = command(&hosted, &scenario, "maintainer").await?;
    ensure!(prompt(&ran)?.contains("Answer on #7: \\/helper\nwhy?"), "the prompt is {}", prompt(&ran)?);
    ensure!(answered(&ran), "for a maintainer: {:?} and {:?}", ran.jobs, ran.writes);

    let ran = hosted.run(&Scenario { workflow: "reader".into(), event: from_yaml("issues")?, ..scenario }).await?;
    ensure!(prompt(&ran)?.len() > 400 << 10 && prompt(&ran)?.contains("The last line."), "the issue was cut");
    ensure!(answered(&ran), "for a large issue: {:?} and {:?}", ran.jobs, ran.writes);
    Ok(())
}

/// Runs the router on a comment, and then the workflow that it dispatched.
async fn command(hosted: &Hosted<'_>, scenario: &Scenario, author: &str) -> Result<Ran> {
    let comment = json!({"name": "issue_comment", "actor": author, "comment": "/helper\r\nwhy?"});
    let event = from_yaml(&comment.to_string())?;
    let routed = hosted.run(&Scenario { workflow: ROUTER_FILE.into(), event, ..scenario.clone() }).await?;
    let [dispatch] = &routed.writes[..] else { anyhow::bail!("the router wrote {:?}", routed.writes) };
    ensure!(dispatch.path.ends_with("/helper.lock.yml/dispatches"), "the router wrote {dispatch:?}");
    let event = json!({"name": "workflow_dispatch", "actor": "github-actions[bot]", "inputs": dispatch.body["inputs"]});
    hosted.run(&Scenario { workflow: "helper".into(), event: from_yaml(&event.to_string())?, ..scenario.clone() }).await
}

fn prompt(ran: &Ran) -> Result<String> {
    let first = ran.model.requests().into_iter().find(|request| request.purpose == Purpose::Agent);
    Ok(first.with_context(|| format!("the agent asked nothing: {:?}", ran.jobs))?.prompt)
}

fn answered(ran: &Ran) -> bool {
    let is_answer = |body: &str| body.starts_with("An answer.");
    ran.jobs.values().all(|result| result == "success")
        && ran.writes.iter().any(|write| write.body["body"].as_str().is_some_and(is_answer))
}
