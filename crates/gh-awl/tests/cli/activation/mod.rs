//! Tests of activation, from a workflow's source through its lock file.

use serde_json::Value as Json;

use crate::harness::Project;

const WORLD: &str = "
github:
  visibility: private
  collaborators: {writer: write}
  labels: [bug, other]
  issues: [{number: 1, author: writer, title: Crash, body: It panics.}]
  pull-requests: [{number: 2, author: writer, title: Fix, files: {a.txt: from the head}}]
";

fn workflow(on: &str, body: &str) -> Project {
    Project::with_workflow(&format!("---\non: {on}\nengine: builtin\nsafe-outputs:\n  add-comment:\n---\n{body}\n"))
}

fn tried(project: &Project, event: &str) -> Json {
    project.try_scenario(&format!("event: {event}{WORLD}agent: [{{call: add_comment, with: {{body: Done.}}}}]"))
}

fn task(report: &Json) -> &str {
    let prompt = report["prompt"].as_str().and_then(|prompt| prompt.split_once("</run-rules>"));
    prompt.unwrap_or_else(|| panic!("{report:#}")).1.trim()
}

#[test]
fn a_command_ended_by_crlf_passes_the_lock_file_and_the_stage() {
    let project = workflow("{slash_command: go}", "${{ steps.sanitized.outputs.text }}");
    let report = tried(&project, r#"{name: issue_comment, actor: writer, issue: 1, comment: "/go\r\nnow"}"#);
    assert_eq!((task(&report), &report["outcome"]), ("\\/go\nnow", &"applied".into()));
}

#[test]
fn a_label_filter_lets_only_its_labels_through() {
    let project = workflow("{issues: {types: [labeled], names: [bug]}}", "Go.");
    let outcome =
        |label| tried(&project, &format!("{{name: issues, actor: writer, label: {label}}}"))["outcome"].clone();
    assert_eq!([outcome("bug"), outcome("other")], ["applied", "skipped"]);
}

#[test]
fn inputs_keep_their_types_and_stay_text() {
    let on = "{workflow_dispatch: {inputs: {dry: {type: boolean}, note: {type: string}}}}";
    let project = workflow(on, "{{#if inputs.dry == true}}Dry{{else}}Wet{{/if}}: ${{ inputs.note }}");
    let report =
        tried(&project, "{name: workflow_dispatch, inputs: {dry: true, note: '{{#if a}} ${{ github.actor }}'}}");
    assert_eq!(task(&report), "Dry: {{#if a}} ${{ github.actor }}");
}

#[test]
fn a_comment_on_a_pull_request_checks_out_its_head() {
    let project = workflow("{slash_command: go}", "Go.");
    let event = "{name: issue_comment, actor: writer, pull-request: 2, comment: /go}";
    let report = project.try_scenario(&format!(
        "event: {event}{WORLD}agent: [{{shell: cat a.txt}}, {{call: noop, with: {{message: Read.}}}}]"
    ));
    assert!(report["turns"][0]["output"].as_str().is_some_and(|text| text.contains("from the head")), "{report:#}");
}

#[test]
fn fanned_out_runs_share_no_concurrency_group() {
    let project = Project::with_workflow(
        "---\non: {workflow_dispatch: {inputs: {item: {}}}}\nconcurrency: item-${{ inputs.item }}\nengine: claude\n---\nGo.\n",
    );
    project.awl(&["compile", "--offline"]).success();
    let lock = project.read(".github/workflows/job.lock.yml");
    let groups: Vec<_> = lock.lines().filter(|line| line.trim_start().starts_with("concurrency:")).collect();
    assert!(groups.len() == 1 && !groups[0].starts_with(' ') && lock.contains("item-${{ inputs.item }}"), "{lock}");
}

#[test]
fn an_allowed_link_survives_every_pass() {
    let project = Project::with_workflow(
        "---\non: issues\nengine: builtin\nsafe-outputs:\n  allowed-domains: [docs.example.com]\n  add-comment:\n---\nGo.\n",
    );
    let body = "See https://docs.example.com/a and `<a>`.";
    let report =
        project.try_scenario(&format!("event: issues{WORLD}agent: [{{call: add_comment, with: {{body: '{body}'}}}}]"));
    assert!(report["writes"][0]["body"]["body"].as_str().is_some_and(|text| text.starts_with(body)), "{report:#}");
}

#[test]
fn a_locked_issue_is_unlocked_before_the_run_comments() {
    let report = tried(&workflow("{issues: {types: [opened], lock-for-agent: true}}", "Go."), "{name: issues}");
    let writes: Vec<_> = report["writes"].as_array().unwrap().iter().map(|write| write["method"].clone()).collect();
    assert_eq!((&report["outcome"], writes), (&"applied".into(), vec!["PUT".into(), "DELETE".into(), "POST".into()]));
}

#[test]
fn the_output_of_a_later_step_is_empty() {
    let project = workflow("issues", "Found [${{ steps.later.outputs.name }}].");
    assert!(project.awl(&["compile", "--offline"]).success().stderr.contains("no earlier step with the id `later`"));
    assert_eq!(task(&tried(&project, "issues")), "Found [].");
}

#[test]
fn a_label_command_can_be_run_by_hand() {
    let project = workflow(
        "{label_command: bug}",
        "On #${{ github.event.issue.number }}.${{ needs.activation.outputs.label_command }}",
    );
    assert_eq!(task(&tried(&project, "{name: issues, actor: writer, label: bug}")), "On #1.bug");
    assert_eq!(task(&tried(&project, "{name: workflow_dispatch, inputs: {item_number: '1'}}")), "On #1.");
}

/// With the tools' schemas, which are limited where they are made, it is under half of gh-aw's 15.8 KB.
#[test]
fn the_preamble_is_short() {
    let project =
        Project::with_workflow("---\non: issues\nengine: builtin\nsafe-outputs:\n  create-issue:\n---\nGo.\n");
    let report = project.try_scenario(&format!("event: issues{WORLD}agent: []"));
    let prompt = report["prompt"].as_str().unwrap();
    assert!(prompt.len() < 1500 && prompt.contains("create_issue") && prompt.contains("`noop`"), "{prompt}");
}
