//! The output tools from start to first list, and a run that opens a pull request.
//!
//! The peer `gh-aw-source` is a checkout of gh-aw, whose Node server is asked for its tools on standard input. awl has
//! no such process, so its figure is the whole agent stage, which lists the tools to a model that ends at once.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use awl_twin::{Script, ScriptedModel};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::Run;
use crate::rig::Rig;
use crate::rig::measure::{measure, row};

pub(super) const TOOLS: &[&str] = &["node"];

const RUNS: usize = 15;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let peer = match rig.peer("gh-aw-source") {
        Some(source) => Some(("gh-aw's Node server", node_server(rig, source).await?)),
        None => None,
    };
    row("Output tools, start to first list", "ms", agent_stage(rig).await?, peer);
    for kilobytes in [40, 400, 4000] {
        row(&format!("`awl test` with a patch of {kilobytes} KB"), "ms", pull_request(rig, kilobytes).await?, None);
    }
    Ok(())
}

async fn agent_stage(rig: &Rig) -> Result<f64> {
    let (model, work, temp) = (ScriptedModel::start(Script::default())?, rig.folder("work")?, rig.folder("temp")?);
    fs::write(rig.folder("temp/awl/record")?.join("prompt.md"), "Stop.")?;
    fs::write(temp.join("event.json"), "{}")?;
    let tools = json!({"github": false, "bash": false, "edit": false});
    let policy = json!({"version": 1, "engine": "builtin", "tools": tools, "outputs": {"create-issue": true}});
    let stage = || {
        let mut stage = rig.awl(&work);
        stage.args(["stage", "agent"]).env("AWL_POLICY", policy.to_string()).env("AWL_MODEL_URL", model.url());
        stage.envs([("GITHUB_REPOSITORY", "octo/demo"), ("GITHUB_RUN_ID", "1"), ("GITHUB_ACTOR", "octo")]);
        stage.envs([("GITHUB_EVENT_NAME", "schedule"), ("GITHUB_SERVER_URL", "http://127.0.0.1")]);
        stage.envs([
            ("GITHUB_WORKSPACE", &work),
            ("RUNNER_TEMP", &temp),
            ("GITHUB_EVENT_PATH", &temp.join("event.json")),
        ]);
        stage
    };
    let sample = measure(RUNS, stage).await?;
    ensure!(format!("{:?}", model.requests()).contains("create_issue"), "the model was not shown the tool");
    Ok(sample.milliseconds)
}

async fn node_server(rig: &Rig, source: &Path) -> Result<f64> {
    let (scripts, folder) = (source.join("actions/setup/js"), rig.folder("peer/gh-aw/safeoutputs")?);
    let mut tools: Vec<Value> = serde_json::from_slice(&fs::read(scripts.join("safe_outputs_tools.json"))?)?;
    let config =
        json!({"create_issue": {}, "noop": {}, "missing_tool": {}, "missing_data": {}, "report_incomplete": {}});
    tools.retain(|tool| tool["name"].as_str().is_some_and(|name| config.get(name).is_some()));
    fs::write(folder.join("config.json"), config.to_string())?;
    fs::write(folder.join("tools.json"), json!(tools).to_string())?;
    let request =
        |id: u8, method: &str| format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": {}}));
    fs::write(folder.join("requests"), request(1, "initialize") + &request(2, "tools/list"))?;
    let server = || {
        let mut server = Command::new("sh");
        server.args(["-c", r#"exec node "$0" < requests"#]).arg(scripts.join("safe_outputs_mcp_server.cjs"));
        server.current_dir(&folder).env("RUNNER_TEMP", rig.work.join("peer"));
        server
    };
    ensure!(server().finish().await?.stdout.contains("create_issue"), "the peer did not list the tool");
    Ok(measure(RUNS, server).await?.milliseconds)
}

/// Rewrites every other line of a file, which is the hardest kind of change to compare.
async fn pull_request(rig: &Rig, kilobytes: usize) -> Result<f64> {
    let source = rig.folder(&format!("source-{kilobytes}"))?;
    fs::create_dir_all(source.join(".github/workflows"))?;
    let workflow = "---\non: workflow_dispatch\npermissions: {contents: read}\nsafe-outputs: {create-pull-request: }\n---\nEdit.\n";
    fs::write(source.join(".github/workflows/edit.md"), workflow)?;
    fs::write(source.join("lines.txt"), (0..kilobytes * 16).map(|line| format!("{line:040}\n")).collect::<String>())?;
    let edit = json!({"shell": "sed -i '0~2s/^0/x/' lines.txt && git commit -qam Edit"});
    let open = json!({"call": "create_pull_request", "with": {"title": "Edit", "body": "Edited."}});
    let scenario = json!({"workflow": "edit", "agent": [edit, open], "expect": {"outcome": "applied"}});
    fs::write(source.join("edit.test.yml"), scenario.to_string())?;
    let repository = rig.repository(&format!("patch-{kilobytes}"), &source).await?;
    let test = || {
        let mut test = rig.awl(&repository);
        test.args(["test", "edit.test.yml"]);
        test
    };
    Ok(measure(3, test).await?.milliseconds)
}
