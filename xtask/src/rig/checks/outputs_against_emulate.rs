//! The last stage makes its core writes on `emulate`, a GitHub stand-in that we did not write.
//!
//! A second attempt must then repeat none of them.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use awl_github::{Client, Host, Patience, Route};
use awl_syntax::Node;
use awl_twin::world::from_yaml;
use awl_twin::{Grant, Twin, World};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::Run;
use crate::rig::{Rig, git};

pub(super) const TOOLS: &[&str] = &["emulate", "node"];

const API: &str = "http://127.0.0.1:4001";
const TOKEN: &str = "not-a-real-token";
const SEED: &str = "
tokens: {not-a-real-token: {login: octo, scopes: [repo, user]}}
github:
  users: [{login: octo}, {login: helper}]
  repos: [{owner: octo, name: demo, default_branch: main, auto_init: true}]
";

/// Signing a commit for a person takes GraphQL, which emulate lacks.
const WORKFLOW: &str = "---
on: workflow_dispatch
tools: {github: false, bash: true}
safe-outputs:
  create-issue: {labels: [report]}
  add-comment: {target: '*'}
  add-labels: {target: '*'}
  remove-labels: {target: '*'}
  update-issue: {target: '*', title: }
  assign-to-user: {target: '*'}
  assign-milestone: {target: '*'}
  close-issue: {target: '*'}
  create-pull-request: {fallback-as-issue: false, signed-commits: false}
---
Tidy up.
";

/// The same world as `prepare` makes in emulate.
const SCENARIO: &str = "
workflow: tidy
github:
  milestones: [First]
  issues: [{number: 1, labels: [stale]}, {number: 2}]
agent:
  - {call: create_issue, with: {title: Weekly report, body: Nothing has changed since last week.}}
  - {call: add_comment, with: {item_number: 1, body: Still happening?}}
  - {call: add_labels, with: {item_number: 1, labels: [bug]}}
  - {call: remove_labels, with: {item_number: 1, labels: [stale]}}
  - {call: update_issue, with: {issue_number: 1, title: Renamed}}
  - {call: assign_to_user, with: {issue_number: 1, assignees: [octo]}}
  - {call: assign_milestone, with: {issue_number: 1, milestone_number: 1}}
  - {call: close_issue, with: {issue_number: 2, body: This is done now.}}
  - shell: mkdir src && echo fixed > src/fix.txt && git add src && git commit -m Fix
  - {call: create_pull_request, with: {title: Fix it, body: This is the fix., branch: fix}}
";

const FILES: [(&str, &str); 3] =
    [(".github/workflows/tidy.md", WORKFLOW), ("tidy.test.yml", SCENARIO), ("seed.yaml", SEED)];

/// A path below the repository, a place in its reply, and how the value there starts.
const AFTERWARDS: &[(&str, &str, &str)] = &[
    ("issues/3", "/title", "Weekly report"),
    ("issues/3", "/labels/0/name", "report"),
    ("issues/1/comments", "/0/body", "Still happening?"),
    ("issues/1", "/labels/0/name", "bug"),
    ("issues/1", "/title", "Renamed"),
    ("issues/1", "/assignees/0/login", "octo"),
    ("issues/1", "/milestone/title", "First"),
    ("issues/2", "/state", "closed"),
    ("pulls/4", "/title", "Fix it"),
    ("pulls/4", "/base/ref", "main"),
];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let source = rig.folder("source")?;
    fs::create_dir_all(source.join(".github/workflows"))?;
    for (path, text) in FILES {
        fs::write(source.join(path), text)?;
    }
    let folder = rig.repository("demo", &source).await?;
    let mut emulate = Command::new("emulate");
    emulate.args("start --service github --host 127.0.0.1 --port 4001 --seed seed.yaml".split(' '));
    let _emulate = emulate.current_dir(&folder).kill_on_drop(true).spawn()?;

    let report: Value =
        serde_json::from_str(&rig.awl(&folder).args(["try", "--json", "--scenario=tidy.test.yml"]).succeed().await?)?;
    ensure!(report["receipts"].as_array().map(Vec::len) == Some(9), "the twin did not take them: {report:#}");
    let patience = Patience { attempts: 10, backoff: Duration::from_millis(100), ..Patience::default() };
    let github = Client::new(Host::from_api_url(API)?).with_token(TOKEN).with_patience(patience);
    prepare(&github, &folder).await?;

    let record = Path::new(report["record"].as_str().context("there is no record")?);
    for attempt in ["1", "2"] {
        last_stage(rig, &folder, record, attempt).await?;
    }
    for (list, count) in [("pulls?state=all", 1), ("issues?state=all", 3), ("issues/1/comments", 1)] {
        let found = call(&github, "GET", list, Value::Null).await?;
        ensure!(found.as_array().map(Vec::len) == Some(count), "{list} holds {found:#}");
    }
    for (path, pointer, expected) in AFTERWARDS {
        let reply = call(&github, "GET", path, Value::Null).await?;
        let found = reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        ensure!(found.starts_with(expected), "{path} has {found:?} at {pointer}");
    }
    let branch = call(&github, "GET", "pulls/4", Value::Null).await?["head"]["sha"].take();
    let file =
        call(&github, "GET", &format!("contents/src/fix.txt?ref={}", branch.as_str().unwrap_or_default()), Value::Null)
            .await?;
    ensure!(file["content"].as_str().map(str::trim) == Some("Zml4ZWQK"), "the pull request holds {file}");
    Ok(())
}

async fn call(github: &Client, method: &str, path: &str, body: Value) -> Result<Value> {
    let request = github.request(method.parse()?, Route::encoded(&format!("/repos/octo/demo/{path}")));
    Ok(if body.is_null() { request } else { request.body(&body) }.json().await?)
}

/// Gives emulate the scenario's items, and the checkout's commit as its default branch.
async fn prepare(github: &Client, checkout: &Path) -> Result<()> {
    let entries = FILES.map(|(path, text)| json!({"path": path, "mode": "100644", "type": "blob", "content": text}));
    // The first request is a read, which is tried again until the server is up.
    call(github, "GET", "labels", Value::Null).await?;
    let tree = call(github, "POST", "git/trees", json!({"tree": entries})).await?["sha"].take();
    let log = git(checkout, &["log", "--format=%H%n%s%n%an%n%ae%n%aI%n%cI"]).await?;
    let [id, message, name, email, authored, committed] = log.lines().collect::<Vec<_>>()[..] else {
        bail!("git said {log}")
    };
    let [author, committer] = [authored, committed].map(|date| json!({"name": name, "email": email, "date": date}));
    let commit = json!({"message": message, "tree": tree, "parents": [], "author": author, "committer": committer});
    for (method, path, body) in [
        ("POST", "git/commits", commit),
        ("PATCH", "git/refs/heads/main", json!({"sha": id, "force": true})),
        ("POST", "milestones", json!({"title": "First"})),
        ("POST", "labels", json!({"name": "bug", "color": "ff0000"})),
        ("POST", "issues", json!({"title": "One", "labels": ["stale"]})),
        ("POST", "issues", json!({"title": "Two"})),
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
