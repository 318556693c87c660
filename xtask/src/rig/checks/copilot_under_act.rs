//! act runs a workflow that names no engine, with the real Copilot CLI, on each of Copilot's two credentials.

use std::fs;

use anyhow::{Context, Result, ensure};
use awl_twin::{Purpose, world::from_yaml};

use crate::rig::{
    Rig,
    act::{Hosted, Scenario},
    commit, git,
};

pub(super) const TOOLS: &[&str] = &["act", "copilot"];

const WORKFLOW: &str = "---
on: {issues: {types: [opened]}}
permissions: {contents: read, issues: read PERMISSION}
safe-outputs: {add-labels: }
---

Label the issue.
";

const SCENARIO: &str = "
event: {name: issues, action: opened, actor: maintainer, issue: 7}
github:
  collaborators: {maintainer: write}
  labels: [bug]
  issues: [{number: 7, author: maintainer, title: Crash on start}]
agent:
  - shell: git log -1 --format=%s
  - {call: add_labels, with: {labels: [bug]}}
";

const KEY: &str = "github_pat_not-a-real-token";

/// The one key of these lock files that act does not know.
const REJECTED: &str = "copilot-requests:";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let workflows = rig.folder("source/.github/workflows")?;
    fs::write(workflows.join("secret.md"), WORKFLOW.replace(" PERMISSION", ""))?;
    fs::write(workflows.join("billed.md"), WORKFLOW.replace(" PERMISSION", ", copilot-requests: write"))?;
    let mut scenario: Scenario = from_yaml(SCENARIO)?;
    let hosted = Hosted::new(rig, "demo", &rig.work.join("source"), &scenario.github).await?;

    let billed = hosted.checkout.join(".github/workflows/billed.lock.yml");
    let lock = fs::read_to_string(&billed)?;
    let (rejected, kept): (Vec<_>, Vec<_>) = lock.lines().partition(|line| line.trim_start().starts_with(REJECTED));
    ensure!(rejected.len() == 2, "the agent's and detection's jobs should both ask for it: {rejected:?}");
    fs::write(&billed, kept.join("\n") + "\n")?;
    commit(&hosted.checkout).await?;
    git(&hosted.checkout, &["push", "origin", "main"]).await?;

    for (workflow, secret) in [("billed", None), ("secret", Some(KEY))] {
        scenario.workflow = workflow.into();
        scenario.secrets.extend(secret.map(|key| ("COPILOT_GITHUB_TOKEN".into(), key.into())));
        works(&hosted, &scenario).await.with_context(|| format!("in {workflow}.lock.yml"))?;
    }
    let labels = hosted.twin.get("/repos/octo/demo/issues/7/labels")?;
    ensure!(labels[0]["name"] == "bug", "the labels are {labels}");
    Ok(())
}

async fn works(hosted: &Hosted<'_>, scenario: &Scenario) -> Result<()> {
    let ran = hosted.run(scenario).await?;
    ran.expect_jobs(&["activation", "agent", "detection", "safe_outputs"].map(|job| (job, "success")))?;
    let requests = ran.model.requests();
    ensure!(requests.iter().any(|request| request.tools.contains(&"awl-add_labels".into())), "Copilot did not run");
    ensure!(requests.iter().any(|request| request.purpose == Purpose::Detection), "no verdict was asked for");
    for request in requests {
        let has_key = !["no-key", "held-by"].iter().any(|stand_in| request.headers["authorization"].contains(stand_in));
        ensure!(
            request.status == 200 && request.path == "/chat/completions" && has_key,
            "{} gave {}",
            request.path,
            request.status
        );
    }
    Ok(())
}
