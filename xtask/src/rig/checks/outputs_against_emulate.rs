//! The last stage makes its core writes on `emulate`, a GitHub stand-in that we did not write.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use awl_github::{Client, Host, Patience, Route};
use awl_syntax::Node;
use awl_twin::world::from_yaml;
use awl_twin::{Grant, Twin, World};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::Run;
use crate::rig::Rig;

pub(super) const TOOLS: &[&str] = &["emulate", "node"];

const API: &str = "http://127.0.0.1:4001";
const TOKEN: &str = "not-a-real-token";
const SEED: &str = "
tokens: {not-a-real-token: {login: octo, scopes: [repo, user]}}
github:
  users: [{login: octo}, {login: helper}]
  repos: [{owner: octo, name: demo, default_branch: main, auto_init: true}]
";

const WORKFLOW: &str = "---
on: workflow_dispatch
tools: {github: false}
safe-outputs:
  create-issue: {labels: [report]}
  add-comment: {target: '*'}
  add-labels: {target: '*'}
  remove-labels: {target: '*'}
  update-issue: {target: '*', title: }
  assign-to-user: {target: '*'}
  assign-milestone: {target: '*'}
  close-issue: {target: '*'}
  update-pull-request: {target: '*'}
  submit-pull-request-review: {target: '3'}
  close-pull-request: {target: '*'}
---
Tidy up.
";

/// The same world as `prepare` makes in emulate.
const SCENARIO: &str = "
workflow: tidy
github:
  milestones: [First]
  issues: [{number: 1, labels: [stale]}, {number: 2}]
  pull-requests: [{number: 3, head: fix}]
agent:
  - {call: create_issue, with: {title: Weekly report, body: Nothing has changed since last week.}}
  - {call: add_comment, with: {item_number: 1, body: Still happening?}}
  - {call: add_labels, with: {item_number: 1, labels: [bug]}}
  - {call: remove_labels, with: {item_number: 1, labels: [stale]}}
  - {call: update_issue, with: {issue_number: 1, title: Renamed}}
  - {call: assign_to_user, with: {issue_number: 1, assignees: [octo]}}
  - {call: assign_milestone, with: {issue_number: 1, milestone_number: 1}}
  - {call: close_issue, with: {issue_number: 2, body: This is done now.}}
  - {call: update_pull_request, with: {pull_request_number: 3, title: A better title}}
  - {call: submit_pull_request_review, with: {event: COMMENT, body: One remark.}}
  - {call: close_pull_request, with: {pull_request_number: 3, body: No longer needed.}}
";

/// A path below the repository, a place in its reply, and how the value there starts.
const AFTERWARDS: &[(&str, &str, &str)] = &[
    ("issues/4", "/title", "Weekly report"),
    ("issues/4", "/labels/0/name", "report"),
    ("issues/1/comments", "/0/body", "Still happening?"),
    ("issues/1", "/labels/0/name", "bug"),
    ("issues/1", "/title", "Renamed"),
    ("issues/1", "/assignees/0/login", "octo"),
    ("issues/1", "/milestone/title", "First"),
    ("issues/2", "/state", "closed"),
    ("pulls/3", "/title", "A better title"),
    ("pulls/3/reviews", "/0/body", "One remark."),
    ("pulls/3", "/state", "closed"),
];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let folder = rig.folder("demo")?;
    fs::create_dir_all(folder.join(".github/workflows"))?;
    for (path, text) in [(".github/workflows/tidy.md", WORKFLOW), ("tidy.test.yml", SCENARIO), ("seed.yaml", SEED)] {
        fs::write(folder.join(path), text)?;
    }
    let mut emulate = Command::new("emulate");
    emulate.args("start --service github --host 127.0.0.1 --port 4001 --seed seed.yaml".split(' '));
    let _emulate = emulate.current_dir(&folder).kill_on_drop(true).spawn()?;

    let report: Value =
        serde_json::from_str(&rig.awl(&folder).args(["try", "--json", "--scenario=tidy.test.yml"]).succeed().await?)?;
    ensure!(
        report["receipts"].as_array().map(Vec::len) == Some(AFTERWARDS.len()),
        "the twin did not take them: {report:#}"
    );
    let patience = Patience { attempts: 10, backoff: Duration::from_millis(100), ..Patience::default() };
    let github = Client::new(Host::from_api_url(API)?).with_token(TOKEN).with_patience(patience);
    prepare(&github).await?;

    // The second attempt must find every write of the first, on a server whose lists we did not write either.
    for attempt in ["1", "2"] {
        last_stage(rig, &folder, Path::new(report["record"].as_str().context("there is no record")?), attempt).await?;
        for (path, pointer, expected) in AFTERWARDS {
            let reply = call(&github, "GET", path, Value::Null).await?;
            let found = reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            ensure!(found.starts_with(expected), "{path} has {found:?} at {pointer}");
        }
        for (path, count) in
            [("issues?state=all", 4), ("issues/1/comments", 1), ("issues/2/comments", 1), ("pulls/3/reviews", 1)]
        {
            let found = call(&github, "GET", path, Value::Null).await?.as_array().map(Vec::len);
            ensure!(found == Some(count), "after attempt {attempt}, {path} has {found:?} items");
        }
    }
    Ok(())
}

async fn call(github: &Client, method: &str, path: &str, body: Value) -> Result<Value> {
    let request = github.request(method.parse()?, Route::encoded(&format!("/repos/octo/demo/{path}")));
    Ok(if body.is_null() { request } else { request.body(&body) }.json().await?)
}

async fn prepare(github: &Client) -> Result<()> {
    let head = call(github, "GET", "git/ref/heads/main", Value::Null).await?["object"]["sha"].take();
    for (method, path, body) in [
        ("POST", "milestones", json!({"title": "First"})),
        ("POST", "labels", json!({"name": "bug", "color": "ff0000"})),
        ("POST", "issues", json!({"title": "One", "labels": ["stale"]})),
        ("POST", "issues", json!({"title": "Two"})),
        ("POST", "git/refs", json!({"ref": "refs/heads/fix", "sha": head})),
        ("PUT", "contents/a.txt", json!({"message": "Add a", "content": "YQ==", "branch": "fix"})),
        ("POST", "pulls", json!({"title": "Three", "head": "fix", "base": "main"})),
    ] {
        call(github, method, path, body).await?;
    }
    Ok(())
}

async fn last_stage(rig: &Rig, folder: &Path, record: &Path, attempt: &str) -> Result<()> {
    rig.awl(folder).args(["compile", "--offline", "--allow-action-refs"]).succeed().await?;
    let lock: Node = from_yaml(&fs::read_to_string(folder.join(".github/workflows/tidy.lock.yml"))?)?;
    let detection: Value = serde_json::from_slice(&fs::read(record.join("detection.json"))?)?;
    let temp = rig.folder(&format!("attempt-{attempt}"))?;
    fs::create_dir(temp.join("awl"))?;
    Command::new("cp").arg("-R").arg(record).arg(temp.join("awl/record")).succeed().await?;
    fs::write(temp.join("event.json"), "{}")?;

    // emulate has no GraphQL, and the stage asks it one thing: whose token this is.
    let twin = Twin::start(&World::default())?;
    twin.accept_token(TOKEN, Grant::user("octo"));
    let mut stage = rig.awl(folder);
    stage.args(["stage", "safe-outputs"]).env("GITHUB_GRAPHQL_URL", twin.graphql_url()).envs([
        ("AWL_POLICY", lock.find("env.AWL_POLICY").and_then(Node::text).context("the lock file has no Policy")?),
        ("AWL_TOKEN", TOKEN),
        ("AWL_AGENT_RESULT", "success"),
        ("AWL_DETECTION_RESULT", "success"),
        ("AWL_VERDICT", "clean"),
        ("AWL_DIGEST", detection["outputs"]["digest"].as_str().context("detection gave no digest")?),
        ("GITHUB_ACTOR", "octo"),
        ("GITHUB_API_URL", API),
        ("GITHUB_EVENT_NAME", "workflow_dispatch"),
        ("GITHUB_REPOSITORY", "octo/demo"),
        ("GITHUB_RUN_ATTEMPT", attempt),
        ("GITHUB_RUN_ID", "1"),
        ("GITHUB_SERVER_URL", API),
    ]);
    stage.envs([
        ("GITHUB_EVENT_PATH", temp.join("event.json")),
        ("GITHUB_WORKSPACE", folder.into()),
        ("RUNNER_TEMP", temp),
    ]);
    println!("{}", stage.succeed().await?);
    ensure!(twin.writes().is_empty(), "a write went to the twin: {:?}", twin.writes());
    Ok(())
}
