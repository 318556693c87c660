use serde_json::json;

use super::{OPEN_ISSUE, workflow};
use crate::harness::Project;

const TRIAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/issue-triage.test.yml");

#[test]
fn the_first_example_runs_all_four_stages() {
    let project = Project::empty();
    let report = project.awl(&["try", "--json", "--scenario", TRIAGE]).success().json();
    let column = |list: &str, key: &str| {
        report[list].as_array().unwrap().iter().map(|item| item[key].clone()).collect::<Vec<_>>()
    };
    assert_eq!(report["outcome"], "applied");
    assert_eq!(column("jobs", "name"), ["activation", "agent", "detection", "safe_outputs"]);
    assert_eq!(column("jobs", "result"), ["success"; 4]);
    assert_eq!(column("turns", "ok"), [true, true, false, true, true]);
    assert_eq!(column("writes", "path"), ["/repos/octo/demo/issues/7/labels", "/repos/octo/demo/issues/7/comments"]);
    assert_eq!(report["writes"][0]["body"], json!({"labels": ["bug"]}));
    let record = awl_record::Record::open(report["record"].as_str().unwrap().as_ref()).unwrap();
    assert_eq!(record.stages.len(), 4);
    assert_eq!(json!(record.prompt().unwrap()), report["prompt"]);

    let shown = project.awl(&["try", "--scenario", TRIAGE]).success().stdout;
    assert!(shown.lines().nth(1).unwrap().contains("The model is scripted"), "{shown}");
}

#[test]
fn the_agent_sees_uncommitted_work_and_cannot_change_the_checkout() {
    let project = Project::with_workflow(&workflow("tools: {bash: true, edit: }"));
    project.write("kept.txt", "committed\n").write(".gitignore", "ignored.txt\n").git(&["init"]);
    project.git(&["add", "."]);
    project.git(&["commit", "-m", "The last commit"]);
    project.write("kept.txt", "edited\n").write("new.txt", "new\n").write("ignored.txt", "private\n");
    project.write("scenario.test.yml", "");
    let state = || (project.git(&["status", "--porcelain"]), project.git(&["count-objects"]), project.read("kept.txt"));
    let before = state();

    let report = project
        .try_scenario("agent:\n  - shell: git log --format=%s; git status --porcelain; cat *.txt; rm -rf *.txt .git/*");
    assert_eq!(report["turns"][0]["output"].as_str().unwrap().trim(), "The last commit\nedited\nnew", "{report:#}");
    assert_eq!(state(), before);
}

#[test]
fn a_finding_or_a_broken_detector_writes_nothing() {
    let project = Project::with_workflow(&workflow(""));
    for detector in ["threat", "broken"] {
        let report = project.try_scenario(&format!("agent: [{OPEN_ISSUE}]\ndetector: {detector}"));
        assert_eq!((&report["outcome"], &report["writes"]), (&json!("blocked"), &json!([])), "{detector}");
    }
}

#[test]
fn an_event_that_the_workflow_does_not_listen_for_is_skipped() {
    let project = Project::with_workflow("---\non: {issues: {types: [opened]}}\n---\nDo it.\n");
    let reason = |event| {
        project.try_scenario(&format!("event: {event}\ngithub: {{issues: [{{}}]}}\nagent: []"))["reason"].clone()
    };
    assert_eq!(reason("push"), "the workflow runs on issues, not on push");
    assert_eq!(reason("{name: issues, action: closed}"), "the workflow runs on issues that are opened, not closed");
}

#[test]
fn what_an_event_leaves_out_comes_from_the_triggers_and_flags_add_to_it() {
    let project = Project::with_workflow(
        "---\non: {issues: {types: [labeled], names: [ready]}}\n---\nTake ${{ github.event.issue.number }} from ${{ github.actor }}.\n",
    );
    let world = "github: {collaborators: {maintainer: write}, issues: [{number: 3}, {number: 4}]}\nagent: []";
    let report = project.try_scenario(&format!("event: {{issue: 3, actor: maintainer}}\n{world}"));
    assert!(report["prompt"].as_str().unwrap().contains("Take 3 from maintainer."), "{report:#}");
    let report = project.awl(&["try", "--json", "--scenario", "scenario.test.yml", "--issue", "4"]).json();
    assert!(report["prompt"].as_str().unwrap().contains("Take 4 from maintainer."), "{report:#}");
}

#[test]
fn the_schema_of_scenarios_names_their_keys() {
    assert!(Project::empty().awl(&["schema", "scenario"]).success().json()["properties"]["detector"].is_object());
}

#[test]
fn a_payload_file_and_a_workflow_path_are_read_from_the_scenarios_folder() {
    let project = Project::empty();
    project
        .write("cases/echo.md", "---\non: {issues: , roles: all}\n---\nAbout ${{ steps.sanitized.outputs.title }}.\n");
    project.write(
        "cases/event.json",
        "\u{feff}{\"action\": \"opened\", \"issue\": {\"number\": 3, \"title\": \"the payload\"}}",
    );
    project.write("cases/a.test.yml", "workflow: echo.md\nevent: {name: issues, payload: event.json}\nagent: []\n");
    let report = project.awl(&["try", "--json", "--scenario", "cases/a.test.yml"]).success().json();
    assert!(report["prompt"].as_str().unwrap().contains("About the payload."), "{report:#}");
}

#[test]
fn a_scenario_or_a_payload_past_its_limit_is_refused() {
    let project = Project::with_workflow(&workflow(""));
    let values = format!("{{\"x\": [{}0]}}", "0,".repeat(600_000));
    project.write("big.json", &values);
    project.write("a.yml", "workflow: job\nevent: {name: issues, payload: big.json}\nagent: []");
    for (scenario, limit) in [("a.yml", "limit of 1 MiB"), ("big.json", "limit of 500000 values")] {
        let ran = project.awl(&["try", "--scenario", scenario]);
        assert!(ran.status == 1 && ran.stderr.contains(limit), "{}", ran.stderr);
    }
}

#[test]
fn a_mistake_in_a_scenario_is_shown_in_its_place_and_still_gives_a_report() {
    let project = Project::with_workflow(&workflow(""));
    project.write("a.test.yml", "workflow: job\ndetecter: clean\nagent: [{call: noop, shell: ls}]\n");
    let ran = project.awl(&["try", "--json", "--scenario", "a.test.yml"]);
    assert_eq!((ran.status, &ran.json()["outcome"], &ran.json()["writes"]), (1, &json!("failed"), &json!([])));
    insta::assert_snapshot!(ran.stderr, @r"
    error[unknown-key]: unknown key `detecter`
     --> a.test.yml:2:1
      |
    2 | detecter: clean
      | ^^^^^^^^
      |
      = help: did you mean `detector`?

    error[invalid-value]: `agent` has both `shell` and `call`
     --> a.test.yml:3:9
      |
    3 | agent: [{call: noop, shell: ls}]
      |         ^^^^^^^^^^^^^^^^^^^^^^^
      |
      = help: make them two turns
    ");
}

#[test]
fn a_run_whose_every_call_was_refused_says_so() {
    let project =
        Project::with_workflow("---\non: issues\nsafe-outputs: {add-labels: {allowed: [bug]}}\n---\nLabel it.\n");
    project.git(&["init", "-q"]);
    let report = project.try_scenario("agent: [{call: add_labels, with: {labels: [urgent]}}]\n");
    assert_eq!(report["outcome"], "nothing-to-do", "{report:#}");
    assert_eq!(report["reason"], "the agent proposed nothing that is allowed; refused calls: 1");
}

#[test]
fn a_scenario_needs_no_world_for_any_kind_of_event() {
    let runs = "{workflow_run: {workflows: [CI], types: [completed], branches: [main]}}";
    let command = "{slash_command: go}";
    for on in [
        "issues",
        "issue_comment",
        "pull_request",
        "pull_request_review_comment",
        "discussion",
        "release",
        runs,
        command,
    ] {
        let project = Project::with_workflow(&format!("---\non: {on}\n---\nLook.\n"));
        project.git(&["init", "-q"]);
        let report = project.try_scenario("agent: [{say: Done.}]\n");
        assert_eq!(report["outcome"], "nothing-to-do", "{on}: {report:#}");
    }
}
