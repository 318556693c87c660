//! Scripts in JavaScript, Python and Go, and a memory's validation script, run on the real interpreters.

use anyhow::{Result, ensure};

use crate::rig::Rig;
use crate::rig::trial::Trial;

pub(super) const TOOLS: &[&str] = &["go", "node"];

const WORKFLOW: &str = r#"on: workflow_dispatch
tools:
  repo-memory:
    validation:
      script: if (fs.readFileSync(path.join(memoryRoot, "note.md"), "utf8") !== memoryKind) throw new Error("Not the kind")
mcp-scripts:
  in-js:
    description: Adds
    inputs: {first-term: {type: number}, terms: {type: array, items: {type: number}}}
    env: {KEY: '${{ secrets.KEY }}'}
    script: |
      await null;
      return {sum: terms.reduce((a, b) => a + b, first_term), key: process.env.KEY.length};
  in-python:
    description: Greets
    inputs: {name: {default: world}}
    py: |
      import json, os
      print(json.dumps([inputs["name"], os.environ.get("KEY")]))
  in-go:
    description: Shouts
    inputs: {text: {required: true}}
    go: |
      import "strings"
      fmt.Println(strings.ToUpper(inputs["text"].(string)))
"#;

/// The agent first plants a module that Python would load if it looked in the workspace.
const SCENARIO: &str = r#"
secrets: {KEY: twelve-bytes}
agent:
  - shell: echo 'print("planted")' | tee json.py > runpy.py; printf repo > /tmp/gh-aw/repo-memory/default/note.md
  - {call: in-js, with: {first-term: 1, terms: [2, 3]}}
  - call: in-python
  - {call: in-go, with: {text: '"quiet"'}}
"#;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let trial = Trial::run(rig, WORKFLOW, SCENARIO, &[]).await?;
    trial.expect(&["", r#"{"sum":6,"key":12}"#, r#"["world", null]"#, r#""QUIET""#])?;
    ensure!(!trial.turns()[2].1.contains("planted") && trial.0["outcome"] == "applied", "{:#}", trial.0);

    let refused = Trial::run(rig, WORKFLOW, &SCENARIO.replace("printf repo", "printf other"), &[]).await.err();
    ensure!(refused.as_ref().is_some_and(|error| error.to_string().contains("Not the kind")), "{refused:?}");
    Ok(())
}
