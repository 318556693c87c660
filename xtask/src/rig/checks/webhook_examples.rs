//! Every payload in Octokit's examples, for each event that Actions has, gets a prompt or a stated reason.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use awl_policy::wire;
use awl_twin::{Twin, World};
use serde_json::{Value, json};

use crate::{process::Run, rig::Rig};

pub(super) const TOOLS: &[&str] = &["webhook-examples"];

/// All that we support but `registry_package`, which has no example, and `schedule`, which is no webhook.
const EVENTS: &str = "branch_protection_rule check_run check_suite create delete deployment deployment_status discussion \
    discussion_comment fork gollum issue_comment issues label merge_group milestone page_build public pull_request \
    pull_request_review pull_request_review_comment push release repository_dispatch status watch \
    workflow_dispatch workflow_run";

const PROMPT: &str = "\
{{#if github.event.issue.number}}Issue: ${{ github.event.issue.title }}
{{#elseif github.event.pull_request.number}}Pull request: ${{ github.event.pull_request.title }}
{{else}}Event: ${{ github.event_name }} ${{ github.event.workflow_run.id || github.event.release.assets[0].id }}
{{/if}}
${{ steps.sanitized.outputs.text }}";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let index = rig.tool("webhook-examples")?.join("node_modules/@octokit/webhooks-examples/api.github.com/index.json");
    let definitions: Vec<Value> = serde_json::from_slice(&fs::read(index)?)?;
    let world = json!({"collaborators": {"Codertocat": "write"}, "files": {".github/workflows/job.md": PROMPT}});
    let twin = Twin::start(&World::parse(&world.to_string())?)?;
    let folder = rig.folder("job")?;
    let mut decisions = BTreeMap::<String, usize>::new();
    for event in EVENTS.split_whitespace() {
        let definition = definitions.iter().find(|definition| definition["name"] == event);
        let examples = definition.and_then(|found| found["examples"].as_array()).context(event)?;
        // The two events have one payload.
        let names = [event].into_iter().chain((event == "pull_request").then_some("pull_request_target"));
        for (name, (index, payload)) in names.flat_map(|name| examples.iter().enumerate().map(move |one| (name, one))) {
            let decision = activate(rig, &twin, &folder, name, payload).await;
            *decisions.entry(decision.with_context(|| format!("{name}, example {index}"))?).or_default() += 1;
        }
    }
    println!("{decisions:#?}");
    ensure!(decisions.get("a prompt").is_some_and(|&count| count > 100), "too few prompts");
    Ok(())
}

async fn activate(rig: &Rig, twin: &Twin, folder: &Path, event: &str, payload: &Value) -> Result<String> {
    let home = payload["repository"]["full_name"].as_str().context("no repository")?;
    fs::write(folder.join("event.json"), payload.to_string().replace(home, twin.repository()))?;
    let record = folder.join(wire::RECORD_FOLDER);
    _ = fs::remove_dir_all(&record);
    let policy = json!({
        "version": awl_policy::VERSION,
        "start": {"reaction": "eyes"},
        "prompt": {"files": [".github/workflows/job.md"]},
    });
    let finished = rig
        .awl(folder)
        .args(["stage", "activation"])
        .env(wire::POLICY, policy.to_string())
        .env(wire::TOKEN, twin.admin_token())
        .env("GITHUB_ACTOR", payload["sender"]["login"].as_str().context("no sender")?)
        .env("GITHUB_API_URL", twin.url())
        .env("GITHUB_EVENT_NAME", event)
        .env("GITHUB_EVENT_PATH", folder.join("event.json"))
        .env("GITHUB_GRAPHQL_URL", twin.graphql_url())
        .env("GITHUB_REPOSITORY", twin.repository())
        .env("GITHUB_RUN_ID", "1")
        .env("GITHUB_SERVER_URL", twin.url())
        .env("GITHUB_SHA", twin.resolve(twin.repository(), "main").context("no commit")?)
        .env("GITHUB_WORKSPACE", folder)
        .env("RUNNER_TEMP", folder)
        .finish()
        .await?;
    let stage: Value = serde_json::from_slice(&fs::read(record.join("activation.json")).context(finished.stderr)?)?;
    match (stage["outcome"].as_str(), stage["reason"].as_str().unwrap_or_default()) {
        (None, _) => {
            let prompt = fs::read_to_string(record.join(wire::PROMPT_FILE))?;
            let title = ["issue", "pull_request"].iter().find_map(|item| payload[item]["title"].as_str());
            ensure!(prompt.contains(title.unwrap_or(&format!("Event: {event}"))), "the prompt is {prompt}");
            Ok("a prompt".into())
        }
        (Some("skipped"), reason) if !reason.is_empty() => Ok(reason.into()),
        (Some(outcome), reason) => bail!("{outcome}: {reason}"),
    }
}
