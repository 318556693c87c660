//! What GitHub would refuse for its size is refused while the agent can still shorten it.

use awl_policy::Toolset;
use serde_json::{Value as Json, json};

use crate::bench::{Bench, ON_DEMAND, ON_ISSUE, WORLD};

#[tokio::test]
async fn a_call_past_a_limit_is_refused() {
    let outputs = "{create-issue: {allowed-repos: ['*']}, update-issue: , create-check-run: , dispatch-workflow: [worker],
        dispatch-repository: {ping: {event_type: ping, repository: octo/other, inputs: {text: }}}, actions: {greet: {inputs: {text: }}}}";
    let bench = Bench::new(outputs, ON_ISSUE);
    let names = |count: usize| (1..=count).map(|n| n.to_string()).collect::<Vec<_>>();
    let mut refusals = Vec::new();
    for (tool, arguments) in [
        ("create_issue", json!({ "title": "T", "body": "b".repeat(2 << 20) })),
        ("create_issue", json!({ "title": "T", "body": "B", "labels": names(50_000) })),
        ("create_issue", json!({ "title": "T", "body": "B", "blocked_by": names(51) })),
        ("create_issue", json!({ "title": "T", "body": "B", "repo": "far/away", "parent": "octo/demo#7" })),
        ("update_issue", json!({ "labels": names(101) })),
        ("update_issue", json!({ "labels": ["l".repeat(51)] })),
        ("update_issue", json!({ "assignees": names(11) })),
        (
            "create_check_run",
            json!({ "conclusion": "success", "title": "T", "summary": "S", "text": "é".repeat(40_000) }),
        ),
        ("worker", json!({ "inputs": names(26).into_iter().map(|name| (name, "x")).collect::<Json>() })),
        ("worker", json!({ "topic": "t".repeat(66_000) })),
        ("ping", json!({ "text": "t".repeat(66_000) })),
        ("greet", json!({ "text": "t".repeat(132_000) })),
    ] {
        refusals.push(bench.desk.call(tool, arguments).await.text.replace("Not recorded: ", ""));
    }
    insta::assert_snapshot!(refusals.join("\n"));
}

#[tokio::test]
async fn the_notes_of_a_release_may_be_longer_than_a_body() {
    let world = WORLD.replace("body: Notes.", &format!("body: {}", "n".repeat(100_000)));
    let bench = Bench::with_world("update-release: {max: 2}", ON_DEMAND, &world);
    for length in [20_000, 10_000] {
        bench
            .propose("update_release", &format!("{{tag: v1.0, operation: append, body: {}}}", "b".repeat(length)))
            .await;
    }
    let report = bench.apply().await;
    assert!(report.starts_with("applied") && report.contains("over GitHub's limit of 125000 characters"), "{report}");
}
