//! What a run does about the items of earlier runs: it joins, replaces or closes them.

use awl_outputs::Cause;
use insta::assert_snapshot;
use jiff::{SignedDuration, Timestamp};

use crate::bench::{Bench, ON_DEMAND, ON_DISCUSSION, ON_PULL, PERSONAL, REPO, WORLD};

/// What each of two runs of a workflow does with the same call.
async fn two_runs(outputs: &str, event: &str, tool: &str, arguments: &str) -> String {
    // Somebody else's copy of the marker must not count.
    let copy = "  - {number: 6, author: mimic, body: '<!-- gh-aw-workflow-id: job -->'}\n  - {number: 7";
    let (mut bench, mut report) =
        (Bench::with_world(outputs, event, &WORLD.replace("  - {number: 7", copy)), format!("# {outputs}\n"));
    for run in [100, 101] {
        bench.restart(run, 1);
        bench.propose(tool, arguments).await;
        report += &bench.apply().await;
    }
    report
}

#[tokio::test]
async fn a_later_run_replaces_joins_or_yields_to_an_earlier_one() {
    let (issue, comment) = ("{title: T, body: B}", "{body: B}");
    let reports = [
        two_runs("create-issue: {close-older-issues: true}", ON_DEMAND, "create_issue", issue).await,
        two_runs("create-issue: {group: true}", ON_DEMAND, "create_issue", issue).await,
        two_runs("create-issue: {group-by-day: true}", ON_DEMAND, "create_issue", issue).await,
        two_runs("create-issue: {deduplicate-by-title: 1}", ON_DEMAND, "create_issue", issue).await,
        two_runs(
            "create-discussion: {close-older-discussions: true, min-body-length: 1}",
            ON_DEMAND,
            "create_discussion",
            issue,
        )
        .await,
        two_runs("add-comment: {hide-older-comments: true}", ON_PULL, "add_comment", comment).await,
        two_runs("add-comment: {hide-older-comments: true, discussions: true}", ON_DISCUSSION, "add_comment", comment)
            .await,
        two_runs(
            "submit-pull-request-review: {supersede-older-reviews: true}",
            ON_PULL,
            "submit_pull_request_review",
            "{event: REQUEST_CHANGES, body: B}",
        )
        .await,
        two_runs("noop: {report-as-issue: true}", ON_DEMAND, "noop", "{message: M}").await,
    ];
    assert_snapshot!(reports.join("\n"));
}

#[tokio::test]
async fn what_has_expired_is_closed_once() {
    let bench = Bench::new("{create-issue: {expires: 2h}, create-discussion: {min-body-length: 1}}", ON_DEMAND);
    bench.propose("create_issue", "{title: T, body: B}").await;
    bench.propose("create_discussion", "{title: T, body: B}").await;
    bench.apply().await;
    let github =
        awl_github::Client::new(awl_github::Host::from_api_url(bench.twin.url()).unwrap()).with_token(PERSONAL);
    let mut closed = Vec::new();
    for hours in [1, 3, 3, 200] {
        let then = Timestamp::now() + SignedDuration::from_hours(hours);
        let expired = awl_outputs::expire(github.clone(), REPO.parse().unwrap(), then).await;
        assert!(expired.iter().all(|item| item.error.is_none()), "{expired:?}");
        closed.push(bench.new_writes().join(", "));
    }
    assert_eq!(
        closed,
        ["", "PATCH issues/12, POST issues/12/comments", "", "mutation CloseDiscussion, mutation AddDiscussionComment"]
    );
}

#[tokio::test]
async fn callers_of_one_reusable_workflow_do_not_close_each_others_issues() {
    let mut bench = Bench::new("create-issue: {close-older-issues: true}", ON_DEMAND);
    for (run, caller) in [(100, "daily.yml"), (101, "weekly.yml"), (102, "daily.yml")] {
        bench.run.context.caller = caller.into();
        bench.restart(run, 1);
        bench.propose("create_issue", "{title: T, body: B}").await;
        bench.apply().await;
    }
    assert_eq!(
        [12, 13, 14].map(|number| bench.get(&format!("issues/{number}"))["state"].take()),
        ["closed", "open", "open"]
    );
}

#[tokio::test]
async fn a_group_gets_one_parent_though_the_list_trails_and_another_when_that_is_full() {
    let bench = Bench::new("create-issue: {group: true, max: 65}", ON_DEMAND);
    bench.twin.delay_listing();
    for count in 1..=65 {
        bench.propose("create_issue", &format!("{{title: Part {count}, body: B}}")).await;
    }
    bench.apply().await;
    assert_eq!(
        [13, 78].map(|parent| bench.get(&format!("issues/{parent}"))["sub_issues_summary"]["total"].take()),
        [64, 1]
    );
}

#[tokio::test]
async fn reports_of_failed_runs_share_an_issue_per_workflow_under_one_parent() {
    let mut bench = Bench::new("{group-reports: true, report-failure-as-issue: true}", ON_DEMAND);
    let mut writes = Vec::new();
    for (run, workflow) in [(100, "job"), (101, "job"), (102, "other")] {
        (bench.run.context.run_id, bench.run.workflow.id) = (run, workflow.into());
        bench.report_failure(Cause::AgentFailure).await;
        writes.push(bench.new_writes().join(", "));
    }
    assert_snapshot!(writes.join("\n"), @r"
    POST issues, POST issues/12/comments, POST issues, POST issues/13/sub_issues
    POST issues/12/comments
    POST issues, POST issues/14/comments, POST issues/13/sub_issues
    ");
}

#[tokio::test]
async fn a_list_of_causes_says_which_failures_are_reported() {
    for (causes, is_reported) in [
        ("[timed_out]", false),
        ("['!timed_out']", true),
        ("[code_push_failures]", true),
        ("['!code_push_failures']", true),
        ("[code_push_failures, '!safe_output_failure']", false),
    ] {
        let bench = Bench::new(&format!("report-failure-as-issue: {causes}"), ON_DEMAND);
        bench.report_failure(Cause::SafeOutputFailure).await;
        assert_eq!(!bench.new_writes().is_empty(), is_reported, "{causes}");
    }
}
