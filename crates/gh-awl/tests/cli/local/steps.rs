//! The author's own steps in a local run.

use serde_json::json;

use super::{OPEN_ISSUE, workflow};
use crate::harness::Project;

#[test]
fn scripts_pass_on_outputs_variables_and_files_and_obey_their_conditions() {
    let project = Project::with_workflow(&workflow(
        r#"tools: {bash: true}
steps:
  - id: first
    run: |
      printf 'lines<<END\none\ntwo\nEND\n' >> "$GITHUB_OUTPUT"
      echo "GREETING=hello" >> "$GITHUB_ENV"
  - {name: Set up a toolchain, uses: actions/setup-go@v7}
  - {id: probe, uses: actions/github-script@v8, with: {script: "1"}}
  - if: steps.probe.outputs.answer == 'no'
    run: exit 1
  - {run: exit 1, continue-on-error: true}
  - env: {LINES_OF_TEXT: "${{ steps.first.outputs.lines }}"}
    run: echo "$GREETING $LINES_OF_TEXT" > /tmp/gh-aw/agent/note.txt"#,
    ));
    let report =
        project.try_scenario("steps: {probe: {answer: 'yes'}}\nagent: [{shell: cat /tmp/gh-aw/agent/note.txt}]");
    assert_eq!(report["turns"][0]["output"].as_str().map(str::trim), Some("hello one\ntwo"), "{report:#}");
    assert_eq!(report["jobs"][1]["skipped_steps"], json!(["Set up a toolchain"]));
}

#[test]
fn a_script_cannot_reach_the_rest_of_the_machine() {
    let project = Project::empty();
    let step = format!("steps: [{{run: 'mkdir -p {0} && echo x > {0}/escaped; true'}}]", project.root.display());
    project.write(".github/workflows/job.md", workflow(&step));
    assert_eq!(project.try_scenario("agent: []")["jobs"][1]["result"], "success");
    assert!(!project.root.join("escaped").exists());
}

#[test]
fn after_a_failed_step_nothing_is_written() {
    let project = Project::with_workflow(&workflow("post-steps: [{name: Check, run: echo it broke; exit 3}]"));
    let report = project.try_scenario(&format!("agent: [{OPEN_ISSUE}]"));
    assert_eq!((&report["outcome"], &report["writes"]), (&json!("failed"), &json!([])));
    assert_eq!(report["reason"], "the step `Check` failed: exit status 3 after: it broke");
}

#[test]
fn a_condition_sees_which_files_exist_and_a_step_is_replaced_by_its_name() {
    let project = Project::with_workflow(&workflow(
        "steps:
  - {if: \"hashFiles('**/package.json') != ''\", run: exit 1}
  - {if: \"hashFiles('src') == ''\", run: exit 2}
  - {if: \"hashFiles('src/*.rs', '!src/lib.rs') != ''\", run: exit 3}
  - {name: Install the gems, run: exit 4}",
    ));
    project.write("src/lib.rs", "");
    let reason = |name| project.try_scenario(&format!("steps: {{{name}: {{}}}}\nagent: []"))["reason"].to_string();
    assert_eq!(reason("Install the gems"), r#""the agent proposed nothing""#);
    assert!(reason("Install the gem").contains("did you mean `Install the gems`?"));
}
