//! The client's promises, against a server that misbehaves on request.

use std::time::Duration;

use awl_github::{Error, Patience, route};
use awl_twin::{Fault, RateLimits};
use serde_json::{Value, json};

use crate::{REPO, job, start};

#[tokio::test]
async fn lists_are_read_to_their_end_and_no_further_than_wanted() {
    let twin = start(&format!("issues: [{}]", vec!["{title: T}"; 250].join(", ")));
    let github = job(&twin, &[]);
    let issues = || github.get(route!("/repos/{repo}/issues", REPO)).query("direction", "asc");
    let all: Vec<Value> = issues().all().await.unwrap();
    assert!(all.iter().map(|issue| issue["number"].as_u64().unwrap()).eq(1..=250));
    assert_eq!(twin.request_count(), 3);
    assert!(issues().find(|issue: &Value| issue["number"] == 101).await.unwrap().is_some());
    assert_eq!(twin.request_count(), 5);
}

#[tokio::test]
async fn a_read_outlasts_passing_faults() {
    let twin = start("{}");
    for (nth, fault) in (1..).zip([Fault::Status(502), Fault::LostReply, Fault::RateLimit(0)]) {
        twin.inject(nth, fault);
    }
    let repo: Value = job(&twin, &[]).get(route!("/repos/{repo}", REPO)).json().await.unwrap();
    assert_eq!((repo["full_name"].as_str(), twin.request_count()), (Some(REPO), 4));
}

#[tokio::test]
async fn a_write_is_sent_again_only_if_it_certainly_did_not_happen() {
    for (fault, uncertain, requests, writes) in [
        (Fault::Status(500), true, 1, 0),
        (Fault::StatusAfterwards(502), true, 1, 1),
        (Fault::LostReply, true, 1, 1),
        (Fault::RateLimit(0), false, 2, 1),
    ] {
        let twin = start("{}");
        twin.inject(1, fault);
        let request = job(&twin, &[("issues", "write")]).post(route!("/repos/{repo}/issues", REPO));
        let outcome = request.body(&json!({"title": "Once"})).send().await;
        let found = (outcome.is_err_and(|error| error.may_have_happened()), twin.request_count(), twin.writes().len());
        assert_eq!(found, (uncertain, requests, writes), "{fault:?}");
    }
}

#[tokio::test]
async fn a_write_to_a_closed_port_did_not_happen() {
    let twin = start("{}");
    let github = job(&twin, &[]);
    drop(twin);
    let error = github.post(route!("/repos/{repo}/issues", REPO)).send().await.unwrap_err();
    assert!(matches!(error, Error::Unreachable { .. }) && !error.may_have_happened(), "{error}");
}

#[tokio::test]
async fn the_primary_limit_is_waited_out_unless_that_takes_too_long() {
    let twin = start("{}");
    let github = job(&twin, &[]);
    let read = async |github: &awl_github::Client| github.get(route!("/repos/{repo}", REPO)).send().await;
    twin.limit_rate(RateLimits { requests: 1, window: Duration::from_secs(1), ..RateLimits::default() });
    read(&github).await.unwrap();
    read(&github).await.unwrap();

    twin.limit_rate(RateLimits { requests: 0, ..RateLimits::default() });
    for github in [github.with_patience(Patience::NONE), github] {
        assert!(matches!(read(&github).await, Err(Error::RateLimited { wait, .. }) if wait.as_secs() > 3000));
    }
}

#[tokio::test]
async fn a_refusal_names_the_remedy() {
    let twin = start("{actions-may-open-pull-requests: false, branches: {fix: {files: {a: b}}}}");
    let pull = json!({"title": "Fix", "head": "fix", "base": "main"});
    let mut messages = Vec::new();
    for level in ["read", "write"] {
        let request = job(&twin, &[("pull-requests", level)]).post(route!("/repos/{repo}/pulls", REPO));
        messages.push(request.body(&pull).send().await.unwrap_err().to_string());
    }
    insta::assert_snapshot!(messages.join("\n"), @r#"
    POST /repos/octo/demo/pulls: GitHub answered 403 (Resource not accessible by integration); the token needs `pull_requests: write`
    POST /repos/octo/demo/pulls: GitHub answered 403 (GitHub Actions is not permitted to create or approve pull requests.); turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General
    "#);
}

#[tokio::test]
async fn downloads_follow_redirects_and_respect_a_limit() {
    let twin = start("runs: [{id: 5, conclusion: failure, jobs: [{log: it broke}]}]");
    let github = job(&twin, &[("actions", "read")]);
    let jobs: Vec<Value> =
        github.get(route!("/repos/{repo}/actions/runs/5/jobs", REPO)).under("jobs").all().await.unwrap();
    let log = || github.get(route!("/repos/{repo}/actions/jobs/{id}/logs", REPO, jobs[0]["id"]));
    assert_eq!(log().bytes().await.unwrap(), "it broke");
    assert!(matches!(log().limit(3).bytes().await, Err(Error::TooLarge { .. })));
}
