use awl_syntax::expr::Scope;
use insta::assert_snapshot;
use serde_json::{Value as Json, json};

use crate::harness::{Repository, lock, messages, part, writes};

/// Whether the first job starts for an event.
fn starts(frontmatter: &str, name: &str, event: &Json) -> bool {
    let mut contexts = json!({ "github": { "event_name": name, "event": event } });
    contexts["github"]["event"]["repository"] = json!({ "id": 1 });
    let lock = lock(frontmatter);
    lock.workflow.jobs[0]
        .condition
        .as_ref()
        .is_none_or(|condition| Scope::new(&contexts).condition(condition.as_str()).unwrap())
}

#[test]
fn only_real_events_reach_the_lock_file() {
    let lock = lock(
        "on:
  issues: {types: [labeled], names: [bug], lock-for-agent: true}
  pull_request: {draft: false, forks: [friend/*], paths: src/**}
  roles: all
  reaction: eyes
  stop-after: 2040-01-01
  skip-if-match: is:open
  labels: bug
  needs: [first]
jobs:
  first: {steps: [{run: date}]}",
    );
    assert_snapshot!(part(&lock, "on"), @r"
    issues:
      types: [labeled]
    pull_request:
      paths: [src/**]
    ");
}

#[test]
fn shorthands_expand() {
    let shorthands = [
        "push",
        "[push, fork]",
        "/review",
        "label-command deploy",
        "issue labeled bug, urgent",
        "push to main",
        "push tags v*",
        "pull_request merged",
        "pull affecting src/**",
        "issue opened labeled bug",
        "manual with input version",
        "workflow completed CI",
        "comment created",
        "repository starred",
        "api dispatch sync",
        "deployment failed or error",
        "every 10 minutes",
    ];
    let events = |on: &str| {
        format!("{on}: {}\n", lock(&format!("on: {on}")).workflow.on.keys().cloned().collect::<Vec<_>>().join(" "))
    };
    assert_snapshot!(shorthands.map(events).concat(), @r"
    push: push
    [push, fork]: push fork
    /review: workflow_dispatch issues issue_comment pull_request pull_request_review_comment discussion discussion_comment
    label-command deploy: workflow_dispatch issues pull_request discussion
    issue labeled bug, urgent: issues workflow_dispatch
    push to main: push workflow_dispatch
    push tags v*: push workflow_dispatch
    pull_request merged: pull_request workflow_dispatch
    pull affecting src/**: pull_request workflow_dispatch
    issue opened labeled bug: issues workflow_dispatch
    manual with input version: workflow_dispatch
    workflow completed CI: workflow_run
    comment created: issue_comment workflow_dispatch
    repository starred: watch workflow_dispatch
    api dispatch sync: repository_dispatch
    deployment failed or error: deployment_status
    every 10 minutes: schedule workflow_dispatch
    ");
    assert!(!starts("on: pull_request merged", "pull_request", &json!({ "pull_request": { "merged": false } })));
    assert!(starts("on: pull_request merged", "workflow_dispatch", &json!({})));
}

#[test]
fn a_command_gets_through_whatever_whitespace_ends_it() {
    let on = "on: {slash_command: {name: recap, events: [issue_comment]}, schedule: daily}\nif: github.event.action != 'deleted'";
    let comment = |body: &str| json!({ "action": "created", "issue": {}, "comment": { "body": body } });
    assert!(["/recap", "/recap\r\nmore", "/recap\tx", " /recap"].iter().all(|body| starts(
        on,
        "issue_comment",
        &comment(body)
    )));
    assert!(!starts(on, "issue_comment", &comment("thanks")));
    assert!(!starts(on, "issue_comment", &json!({ "issue": { "pull_request": {} }, "comment": { "body": "/recap" } })));
    assert!(starts(on, "schedule", &json!({})));
}

#[test]
fn a_command_and_a_label_event_share_one_trigger() {
    let on = "on: {slash_command: go, issues: {types: [labeled], names: [ready]}}";
    assert_eq!(part(&lock(on), "on.issues"), "types: [labeled, opened, edited, reopened]\n");
    let issue = |action: &str, label: &str, body: &str| json!({ "action": action, "label": { "name": label }, "issue": { "body": body } });
    let events = [
        issue("labeled", "ready", ""),
        issue("labeled", "other", ""),
        issue("opened", "", "/go"),
        issue("opened", "", "hello"),
    ];
    assert_eq!(events.map(|event| starts(on, "issues", &event)), [true, false, true, false]);
}

#[test]
fn forks_start_nothing_unless_listed() {
    let from = |id: u8, name: &str| json!({ "pull_request": { "head": { "repo": { "id": id, "full_name": name } } } });
    let heads = [from(1, "us/repo"), from(2, "friend/repo"), from(3, "friendly/repo")];
    let started = |on: &str| heads.each_ref().map(|event| starts(on, "pull_request", event));
    assert_eq!(started("on: pull_request"), [true, false, false]);
    assert_eq!(started("on: {pull_request: {forks: friend/*}}"), [true, true, false]);
    assert_eq!(started("on: {pull_request: {forks: '*'}}"), [true, true, true]);
}

#[test]
fn a_schedule_is_scattered_by_repository_and_stable() {
    let cron = |repository: &str| {
        let settings = format!(r#"{{"version": 1, "repository": "{repository}"}}"#);
        part(&Repository::of("on: daily").file(".github/aw/awl.json", &settings).lock(), "on.schedule")
    };
    assert_eq!(cron("octo/one"), cron("Octo/One"));
    assert_ne!(cron("octo/one"), cron("octo/two"));
}

#[test]
fn a_relative_deadline_is_not_put_off_by_compiling_again() {
    let first = lock("on: {push: , stop-after: +7d}").text;
    let deadline = first.lines().find_map(|line| line.strip_prefix("# Stops after +7d, at ")).unwrap();
    let earlier = first.replace(deadline, "2020-01-01T00:00:00Z");
    let again = |on: &str| Repository::of(on).file(".github/workflows/job.lock.yml", &earlier).lock().text;
    assert_eq!(again("on: {push: , stop-after: +7d}"), earlier);
    assert!(!again("on: {push: , stop-after: +8d}").contains("2020"));
}

#[test]
fn no_group_is_coarser_than_the_authors() {
    let group = |frontmatter: &str| {
        let lock = lock(frontmatter);
        assert!(lock.workflow.jobs.values().all(|job| job.concurrency.is_none()));
        lock.workflow.concurrency.map_or("none".into(), |concurrency| concurrency.group.value) + "\n"
    };
    let dispatch = "on: {workflow_dispatch: {inputs: {n: }}}";
    let cases = [
        "on: daily",
        "on: issues",
        "on: workflow_call",
        dispatch,
        &format!("{dispatch}\nconcurrency: by-${{{{ inputs.n }}}}"),
    ];
    assert_snapshot!(cases.map(group).concat(), @r"
    awl-job
    awl-job-${{ github.event.issue.number || github.run_id }}
    none
    awl-job-${{ github.run_id }}
    by-${{ inputs.n }}
    ");
}

#[test]
fn permissions_follow_the_triggers() {
    let outputs = "safe-outputs: {add-comment: , add-labels: }";
    assert_eq!(writes(&lock(&format!("on: issues\n{outputs}"))), ["safe_outputs: issues"]);
    assert_eq!(writes(&lock(&format!("on: pull_request\n{outputs}"))), ["safe_outputs: pull-requests"]);
    assert_eq!(writes(&lock("on: issues")), [""; 0]);
    let reacts = lock("on: {slash_command: {events: pull_request_comment}, status-comment: false}");
    assert_eq!(writes(&reacts), ["activation: issues", "activation: pull-requests"]);
}

#[test]
fn a_reusable_workflow_carries_its_prompt_and_declares_its_secrets() {
    let source = "---\non: {workflow_call: {inputs: {topic: }}}\nengine: claude\nsafe-outputs: {create-issue: }\n---\nOn ${{ inputs.topic }}.\n";
    let lock = Repository::default().file(crate::harness::MAIN, source).lock();
    assert!(lock.policy.prompt.self_contained && lock.policy.start.sources.is_none());
    assert_snapshot!(part(&lock, "on.workflow_call"), @r"
    inputs:
      topic:
        type: string
    outputs:
      created_issue_number:
        value: ${{ jobs.safe_outputs.outputs.created_issue_number }}
      created_issue_url:
        value: ${{ jobs.safe_outputs.outputs.created_issue_url }}
    secrets:
      ANTHROPIC_API_KEY:
        required: false
      COPILOT_GITHUB_TOKEN:
        required: false
      GH_AW_GITHUB_MCP_SERVER_TOKEN:
        required: false
      GH_AW_GITHUB_TOKEN:
        required: false
    ");
    let variables = &lock.workflow.jobs["activation"].step("sanitized").unwrap().env;
    assert!(variables.values().any(|value| value.text().ends_with("On $\\{{ inputs.topic }}.\n")));
}

#[test]
fn mistakes_in_triggers_are_named() {
    assert_snapshot!(messages("on:
  isues:
  push: {branches: [a b], branches-ignore: [c], path: x}
  release: {types: [publish]}
  schedule: weekly on funday
  workflow_dispatch: {inputs: {size: {type: choice, options: [s], default: m}}}
  workflow_run:"), @r"
    job.md:3: Error[unknown-key] unknown key `isues` in `on`; did you mean `issues`?
    job.md:4: Error[invalid-trigger] `a b` can match nothing; a ref's name holds no space, `~`, `^` or `:`
    job.md:4: Error[invalid-trigger] `push` cannot have both `branches` and `branches-ignore`; list them all under `branches`, with `!` before those to leave out
    job.md:4: Error[unknown-key] unknown key `path` in `on.push`; did you mean `paths`?
    job.md:5: Error[invalid-value] `release` has no activity `publish`; did you mean `published`?
    job.md:6: Error[invalid-schedule] `funday` is not a day of the week; write words such as `daily`, `weekly on monday around 9am` or `every 6h`, or five fields of cron
    job.md:7: Error[invalid-trigger] the input `size` has a default that is not among its `options`; see GitHub's reference for the event
    job.md:8: Warning[dangerous-trigger] `workflow_run` follows runs on every branch; list the `branches` to follow
    job.md:8: Error[invalid-trigger] `workflow_run` names no workflow to follow; add `workflows: [NAME]`
    ");
}

#[test]
fn a_shorthand_for_an_event_that_actions_lacks_says_so() {
    assert!(messages("on: security alert").contains("GitHub starts no workflow for a code scanning alert"));
}
