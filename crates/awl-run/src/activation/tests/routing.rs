use awl_policy::start::{ROUTES, Relay, Route};
use awl_policy::{Level, Permissions, Scope};
use awl_syntax::Config;
use serde_json::{Value as Json, json};

use super::{Bench, Ran};
use crate::activation::route;

const START: &str = "
slash_command: {name: go, strategy: centralized}
label_command: {name: deploy, strategy: centralized}
status-comment: false
reaction: none
";

fn bench() -> Bench {
    let bench = Bench::new(START);
    bench.commit(&[(
        ".github/workflows/job.lock.yml",
        "on: {workflow_dispatch: {inputs: {aw_context: {type: string}}}}",
    )]);
    bench
}

/// What the router dispatches for `event`, if anything.
async fn routed(bench: &Bench, event: &str) -> Option<Json> {
    let mut permissions = Permissions::default();
    permissions.grant(Scope::Actions, Level::Write, "");
    let mut env = bench.env(&bench.deliver(event), &permissions);
    env.set(ROUTES, Vec::from_iter(Route::of("job", &bench.start().gates)).write().to_json().to_string());
    route(&env).await.unwrap().first()?;
    let dispatch = bench.twin.writes().pop().unwrap().body;
    assert_eq!(dispatch["ref"], "main");
    Some(serde_json::from_str(dispatch["inputs"][Relay::INPUT].as_str().unwrap()).unwrap())
}

async fn dispatched(bench: &Bench, claim: &Json) -> Ran {
    let event = json!({"name": "workflow_dispatch", "actor": "github-actions[bot]", "inputs": {Relay::INPUT: claim.to_string()}});
    bench.run(&event.to_string()).await
}

#[tokio::test]
async fn a_command_reaches_the_agent_from_every_place() {
    let bench = bench();
    let cases = [
        ("{name: issue_comment, actor: writer, comment: \"/go\\r\\nissue\"}", "Task: \\/go\nissue\n"),
        ("{name: issue_comment, actor: writer, pull-request: 2, comment: /go pull}", "Task: \\/go pull\n"),
        (
            "{name: pull_request_review_comment, actor: writer, pull-request: 2, comment: /go line}",
            "Task: \\/go line\n",
        ),
        ("{name: discussion_comment, actor: writer, comment: /go talk}", "Task: \\/go talk\n"),
        ("{name: discussion}", "Task: Idea\n\n\\/go on\n"),
        ("{name: pull_request, pull-request: 2, actor: writer, label: deploy}", "Task: Fix\n"),
    ];
    for (event, task) in cases {
        assert_eq!(dispatched(&bench, &routed(&bench, event).await.unwrap()).await.task(), task);
    }
}

#[tokio::test]
async fn the_router_passes_over_other_text_and_edits_by_others() {
    let bench = bench();
    for event in ["{name: issue_comment, comment: please /go}", "{name: discussion, action: edited, actor: outsider}"] {
        assert_eq!(routed(&bench, event).await, None, "{event}");
    }
}

#[tokio::test]
async fn only_the_real_author_counts() {
    let bench = bench();
    let innocent =
        bench.deliver("{name: issue_comment, actor: boss, comment: Thanks}").payload["comment"]["id"].clone();
    let elsewhere = routed(&bench, "{name: issue_comment, actor: boss, pull-request: 2, comment: /go}").await.unwrap();
    let claim = routed(&bench, "{name: issue_comment, actor: outsider, comment: /go}").await.unwrap();
    let cases = [
        (json!({}), "outsider has the role read here, and `on.roles` allows admin, maintainer, write"),
        (json!({"actor": "boss"}), "the routed command is from outsider, but its dispatch names someone else"),
        (json!({"actor": "boss", "comment_id": innocent}), "the text does not start with /go"),
        (
            json!({"actor": "boss", "comment_id": elsewhere["comment_id"]}),
            "the routed command's comment cannot be found",
        ),
        (json!({"actor": "boss", "trigger_label": "other"}), "the routed command's label cannot be found"),
        (json!({"item_number": ""}), "the routed command names no item"),
    ];
    for (lie, reason) in cases {
        let mut claim = claim.clone();
        claim.as_object_mut().unwrap().extend(lie.as_object().unwrap().clone());
        assert_eq!(dispatched(&bench, &claim).await.verdict(), format!("skipped: {reason}"));
    }
}

#[tokio::test]
async fn a_routed_command_does_not_bring_in_a_fork() {
    let bench = bench();
    let claim = routed(&bench, "{name: issue_comment, actor: boss, pull-request: 3, comment: /go}").await.unwrap();
    assert!(dispatched(&bench, &claim).await.verdict().starts_with("skipped: the code comes from outsider/demo"));
}
