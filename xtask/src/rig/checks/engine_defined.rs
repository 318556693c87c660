//! The real OpenCode in the sandbox, from an imported definition that has install scripts, an adapter and a harness.

use std::{fs, os::unix::fs::symlink};

use anyhow::{Context, Result, ensure};
use awl_twin::{Script, ScriptedModel, Turn};
use serde_json::json;

use crate::rig::{Rig, trial::Trial};

pub(super) const TOOLS: &[&str] = &["node", "opencode"];

const KEY: &str = "the-real-key-7c41d9";
const VERSION: &str = "1.18.33";

const DEFINITION: &str = r#"---
engine:
  id: opencode
  version: VERSION
  provider: {name: github}
  behaviors:
    secret-strategy: universal-llm-consumer
    installation: {package-name: opencode-ai, post-install-scripts: true, verify-command: opencode --version}
    execution:
      command-name: opencode
      args: [run]
      model-env-var: CHOSEN
      mcp-config-env-var: OPENCODE_CONFIG
      env: {OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"}
    config-file: {path: /tmp/opencode.json, content: '{"permission": "allow"}', merge-strategy: json-merge}
    mcp:
      config-path: /tmp/opencode.json
      config-adapter: |
        const gateway = require("./convert_gateway_config_shared.cjs");
        const { servers, cliServers } = gateway.loadGatewayContext();
        const mcp = gateway.filterAndTransformServers(servers, cliServers, (_, { url }) => ({ type: "remote", url }));
        gateway.writeSecureOutput("/tmp/opencode.json", JSON.stringify({ mcp }));
    harness-script: |
      const proxy = require("./awf_reflect.cjs");
      const { runProcess } = require("./process_runner.cjs");
      const [command, ...args] = process.argv.slice(2);
      const model = process.env.CHOSEN.replace("copilot/", "");
      proxy.fetchAWFReflect().then(async ({ reflectData }) => {
        const options = { baseURL: proxy.deriveBaseUrlFromModelsURL(reflectData.endpoints[0].models_url), apiKey: "x" };
        const own = { npm: "@ai-sdk/openai-compatible", options, models: { [model]: {} } };
        process.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ model: `own/${model}`, provider: { own } });
        const stdin = require("fs").readFileSync(process.env.GH_AW_PROMPT);
        process.exitCode = (await runProcess({ command, args, stdin })).exitCode;
      });
---
"#;

const WORKFLOW: &str = "on: {issues: {types: [opened]}}
imports: [shared/opencode.md]
engine: {id: opencode, url: URL}
model: copilot/claude-sonnet-5
safe-outputs: {add-labels: }";

const SCENARIO: &str = "
event: {name: issues, action: opened, actor: maintainer, issue: 7}
github:
  collaborators: {maintainer: write}
  labels: [bug]
  issues: [{number: 7, author: maintainer, title: Crash on start}]
secrets: {COPILOT_GITHUB_TOKEN: KEY}
";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let cache = std::env::home_dir().context("no home")?.join(".cache/awl/tools/awl-npm-opencode-ai").join(VERSION);
    fs::create_dir_all(&cache)?;
    symlink(rig.tool("opencode")?, cache.join("x64"))?;
    fs::write(cache.join("x64.complete"), "")?;
    let shared = rig.folder("project/.github/workflows/shared")?;
    fs::write(shared.join("opencode.md"), DEFINITION.replace("VERSION", VERSION))?;

    let turns = vec![
        Turn::shell("echo \"key $(env | grep -c 'real-ke[y]')\""),
        Turn::call("awl_add_labels", json!({"labels": ["bug"]})),
    ];
    let model = ScriptedModel::start(Script { turns, keys: vec![KEY.into()], ..Script::default() })?;
    let Trial(report) =
        Trial::run(rig, &WORKFLOW.replace("URL", model.url()), &SCENARIO.replace("KEY", KEY), &[]).await?;
    ensure!(report["outcome"] == "applied" && report["writes"][0]["body"]["labels"][0] == "bug", "{report:#}");
    let results = model.results();
    ensure!(results[0].text.contains("key 0"), "looking for the key gave {results:?}");
    Ok(())
}
