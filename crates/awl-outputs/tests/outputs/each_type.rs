//! For each output: a call that the Policy refuses, one that is written, and a re-run that writes nothing more.

use std::collections::BTreeSet;

use awl_outputs::Outputs;
use awl_syntax::Config;

use crate::bench::{Bench, ON_DEMAND, ON_DISCUSSION, ON_ISSUE, ON_PULL};

/// The key, its settings, the event, a refused call and an allowed one.
type Case = (&'static str, &'static str, &'static str, &'static str, &'static str);

const PROJECT: &str = "{project: 'https://github.com/orgs/octo/projects/1', github-token: personal-token}";

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("create-issue", "{allowed-labels: [bug], assignees: helper}", ON_DEMAND, "{title: T, body: B, labels: [wontfix]}", "{title: T, body: B, labels: [BUG], parent: 7, blocked_by: 8, fields: [{name: priority, value: high}]}"),
    ("update-issue", "{body: }", ON_ISSUE, "{status: closed}", "{body: More.}"),
    ("close-issue", "{state-reason: [duplicate]}", ON_ISSUE, "{state_reason: completed}", "{body: Seen before., duplicate_of: 8}"),
    ("link-sub-issue", "{parent-required-labels: [bug]}", ON_DEMAND, "{parent_issue_number: 8, sub_issue_number: 7}", "{parent_issue_number: 7, sub_issue_number: '#8'}"),
    ("set-issue-type", "{allowed: [Bug]}", ON_ISSUE, "{issue_type: Task}", "{issue_type: bug}"),
    ("set-issue-field", "{allowed-fields: [Points]}", ON_ISSUE, "{field_name: Priority, value: High}", "{field_name: points, value: 3}"),
    ("add-comment", "{}", ON_ISSUE, "{body: Hello., item_number: 8}", "{body: Hello.}"),
    ("hide-comment", "{allowed-reasons: [spam]}", ON_ISSUE, "{comment_id: COMMENT, reason: abuse}", "{comment_id: COMMENT}"),
    ("add-labels", "{blocked: ['wont*']}", ON_PULL, "{labels: [wontfix]}", "{labels: [question, Question]}"),
    ("remove-labels", "{allowed: [bug]}", ON_ISSUE, "{labels: [question]}", "{labels: [bug]}"),
    ("replace-label", "{allowed-add: [question], required-labels: [bug]}", ON_ISSUE, "{label_to_remove: bug, label_to_add: wontfix}", "{label_to_remove: bug, label_to_add: question}"),
    ("assign-milestone", "{allowed: [v1, v3], auto_create: true}", ON_DEMAND, "{issue_number: 7, milestone_number: 2}", "{issue_number: 7, milestone_title: v3}"),
    ("assign-to-user", "{allowed: [maintainer], unassign-first: true}", ON_ISSUE, "{assignees: [helper]}", "{assignee: '@maintainer'}"),
    ("unassign-from-user", "{blocked: [maintainer]}", ON_ISSUE, "{assignees: [maintainer]}", "{assignees: [helper]}"),
    ("assign-to-agent", "{github-token: personal-token, base-branch: next}", ON_ISSUE, "{issue_number: 8}", "{}"),
    ("create-agent-session", "{github-token: personal-token}", ON_DEMAND, "{body: Do it., repo: octo/other}", "{body: Do it.}"),
    ("create-discussion", "{category: ideas, labels: [question], min-body-length: 10}", ON_DEMAND, "{title: T, body: test}", "{title: T, body: A finished report.}"),
    ("update-discussion", "{body: , allowed-labels: [bug]}", ON_DISCUSSION, "{title: New}", "{body: Anew., labels: [bug]}"),
    ("close-discussion", "{required-category: Ideas}", ON_DISCUSSION, "{reason: SPAM}", "{body: Done., reason: ANSWERED}"),
    ("create-pull-request", "{labels: [bug], reviewers: maintainer, team-reviewers: core, assignees: helper}", ON_ISSUE, "{title: T, body: B, base: next}", "{title: T, body: B}"),
    ("push-to-pull-request-branch", "{target: '*', required-title-prefix: Add}", ON_DEMAND, "{pull_request_number: 10}", "{pull_request_number: 9, message: M}"),
    ("update-pull-request", "{title: false}", ON_PULL, "{title: New}", "{body: Anew., draft: false}"),
    ("close-pull-request", "{target: '*'}", ON_DEMAND, "{pull_request_number: 7}", "{pull_request_number: 9, body: Stale.}"),
    ("merge-pull-request", "{target: '*'}", ON_DEMAND, "{pull_request_number: 9}", "{pull_request_number: 10, merge_method: squash}"),
    ("mark-pull-request-as-ready-for-review", "{}", ON_PULL, "{pr_number: 10}", "{reason: It is done.}"),
    ("create-pull-request-review-comment", "{}", ON_PULL, "{path: src/lib.rs, line: 30, body: B}", "{path: src/lib.rs, start_line: 1, line: '2', body: B}"),
    ("submit-pull-request-review", "{allowed-events: [COMMENT, REQUEST_CHANGES]}", ON_PULL, "{event: APPROVE}", "{event: REQUEST_CHANGES, body: B}"),
    ("reply-to-pull-request-review-comment", "{}", ON_PULL, "{comment_id: 99999, body: B}", "{comment_id: REVIEW_NOTE, body: B}"),
    ("resolve-pull-request-review-thread", "{target: '*'}", ON_DEMAND, "{thread_id: THREAD, repo: octo/other}", "{thread_id: THREAD}"),
    ("dismiss-pull-request-review", "{}", ON_PULL, "{justification: Fixed., pull_request_number: 10}", "{justification: Fixed.}"),
    ("add-reviewer", "{allowed-reviewers: [maintainer]}", ON_PULL, "{team_reviewers: [core]}", "{reviewers: [maintainer]}"),
    ("approve-workflow-run", "{allowed-workflows: [ci.yml], comment: true}", ON_PULL, "{run_id: 51}", "{run_id: 50}"),
    ("create-check-run", "{target: triggering}", ON_PULL, "{conclusion: success, title: T, summary: S, pull_request_number: 10}", "{conclusion: failure, title: T, summary: S, annotations: [{path: src/lib.rs, start_line: 1, message: M}]}"),
    ("create-code-scanning-alert", "{}", ON_DEMAND, "{file: ../x, line: 1, severity: error, message: M}", "{file: src/lib.rs, line: 1, severity: info, message: M}"),
    ("autofix-code-scanning-alert", "{}", ON_DEMAND, "{alert_number: first, fix_description: D}", "{alert_number: 1, fix_description: D, fix_code: C}"),
    ("update-release", "{}", ON_DEMAND, "{operation: append, body: B}", "{tag: v1.0, operation: append, body: B}"),
    ("upload-asset", "{}", ON_DEMAND, "{path: README.md}", "{path: chart.png}"),
    ("upload-artifact", "{allowed-paths: ['src/**']}", ON_DEMAND, "{path: tests}", "{path: src}"),
    ("create-project", "{github-token: personal-token, views: [{name: Board, layout: board}], field-definitions: [{name: Size, data-type: NUMBER}]}", ON_DEMAND, "{title: T, owner: elsewhere}", "{title: T, item_url: 7}"),
    ("update-project", PROJECT, ON_DEMAND, "{project: 'https://github.com/orgs/octo/projects/2', content_number: 7}", "{content_type: issue, content_number: 7, fields: {status: Blocked, due: 2027-01-31, story_points: 3}}"),
    ("create-project-status-update", PROJECT, ON_DEMAND, "{body: B, target_date: soon}", "{body: B, status: AT_RISK, target_date: 2027-01-31}"),
    ("dispatch-workflow", "{workflows: [worker], resolved: {worker: {file: worker.yml, inputs: {topic: }}}}", ON_DEMAND, "{workflow_name: worker, inputs: {aw_context: x}}", "{workflow_name: worker, inputs: {topic: bugs}}"),
    ("call-workflow", "[worker]", ON_DEMAND, "{workflow_name: other}", "{workflow_name: worker}"),
    ("dispatch-repository", "{tool: {event_type: ping, repository: octo/other, github-token: personal-token, inputs: {n: {type: number}}}}", ON_DEMAND, "{repository: octo/demo}", "{n: '2'}"),
    ("jobs", "{tool: {inputs: {level: {type: choice, options: [low, high], required: true}}}}", ON_DEMAND, "{level: middle}", "{level: low}"),
    ("scripts", "{tool: {inputs: {text: {required: true}}}}", ON_DEMAND, "{}", "{text: Hello}"),
    ("actions", "{tool: {inputs: {text: }}}", ON_DEMAND, "{other: x}", "{text: Hello}"),
    ("noop", "{report-as-issue: true}", ON_DEMAND, "{}", "{message: All is well.}"),
    ("missing-tool", "{}", ON_DEMAND, "{tools: docker}", "{tool: docker, reason: To build.}"),
    ("missing-data", "{create-issue: true}", ON_DEMAND, "{}", "{data_type: Logs}"),
    ("report-incomplete", "{}", ON_DEMAND, "{reason: ''}", "{reason: The service is down.}"),
];

async fn transcript(&(key, settings, event, refused, allowed): &Case) -> String {
    let mut bench = Bench::new(&format!("{key}: {settings}"), event);
    let tool = if settings.starts_with("{tool:") { "tool".into() } else { key.replace('-', "_") };
    if bench.run.outputs.changes_code() || key.starts_with("upload") {
        bench.checkout(if key.starts_with("push") { "--depth 1 --branch feature" } else { "--depth 1" });
        bench.shell("echo 'fn three() {}' >> src/lib.rs; git commit -qam 'Add three'; printf 'PNG' > chart.png");
    }
    let threads = bench.graphql(r#"{ repository(owner: "octo", name: "demo") { pullRequest(number: 9) { reviewThreads(first: 1) { nodes { id } } } } }"#);
    let ids = [
        ("COMMENT", bench.get("issues/7/comments")[0]["node_id"].to_string()),
        ("REVIEW_NOTE", bench.get("pulls/9/comments")[0]["id"].to_string()),
        ("THREAD", threads["repository"]["pullRequest"]["reviewThreads"]["nodes"][0]["id"].to_string()),
    ];
    let fill = |arguments: &str| {
        ids.iter()
            .fold(arguments.to_owned(), |text, (name, id)| text.replace(&format!("_id: {name}"), &format!("_id: {id}")))
    };

    let refusal = bench.refusal(&tool, &fill(refused)).await;
    bench.propose(&tool, &fill(allowed)).await;
    let first = bench.apply().await;
    assert!(first.starts_with("applied") || first.starts_with("noted"), "{key}: {first}");
    bench.run.context.attempt = 2;
    let second = bench.apply().await;
    assert!(
        !second.lines().any(|line| line.starts_with("  ") && !line.starts_with("  (")),
        "{key} was repeated:\n{second}"
    );
    format!("# {key}\nrefused: {refusal}\n{first}re-run: {}\n", second.split(':').next().unwrap_or_default())
}

#[tokio::test]
async fn each_output_is_refused_written_and_not_repeated() {
    let mut all = Vec::new();
    for case in CASES {
        all.push(transcript(case).await);
    }
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn every_output_has_a_case() {
    let schema = Outputs::schema();
    let keys = schema["properties"].as_object().unwrap().iter();
    let takes_samples = |schema: &serde_json::Value| schema.to_string().contains("\"samples\"");
    let outputs: BTreeSet<&str> =
        keys.filter(|(_, schema)| takes_samples(schema)).map(|(key, _)| key.as_str()).collect();
    assert_eq!(outputs, CASES.iter().map(|case| case.0).collect());
}
