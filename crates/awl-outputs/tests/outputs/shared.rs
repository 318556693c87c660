//! What outputs have in common.

use awl_outputs::{Cause, Clearance};
use awl_policy::Toolset;
use insta::assert_snapshot;

use serde_json::json;

use crate::bench::{Bench, ON_DEMAND, ON_ISSUE, ON_PULL, WORLD, app};

#[tokio::test]
async fn a_bad_call_is_refused_in_words_that_say_what_to_do() {
    let bench =
        Bench::new("{create-issue: , add-comment: {target: '*', required-labels: [bug]}, add-labels: }", ON_ISSUE);
    let mut refusals = Vec::new();
    for (tool, arguments) in [
        ("create_issue", "{title: T, boddy: B}"),
        ("create_issue", "{title: [T], body: B}"),
        ("create_issue", "{title: ' ', body: B}"),
        ("create_issue", &format!("{{title: {}, body: B}}", "t".repeat(300))),
        ("create_issue", &format!("{{title: T, body: {}}}", "b".repeat(64_900))),
        ("create_issue", "{title: T, body: B, repo: octo/other}"),
        ("create_issue", "{title: T, body: B, parent: 9}"),
        ("create_issue", "{title: T, body: B, temporary_id: first}"),
        ("create_issue", "{title: T, body: B, data: {a: 1}}"),
        ("create_issue", "[T]"),
        ("add_comment", "{body: B, item_number: 8}"),
        ("add_comment", "{body: B, item_number: 404}"),
        ("add_comment", "{body: B, item_number: seven}"),
        ("add_comment", "{body: B, item_number: 7, issue_number: 8}"),
        ("add_comment", "{body: B, depends-on: [so_unknown]}"),
        ("add_labels", "{labels: [qestion]}"),
        ("close_issue", "{}"),
    ] {
        refusals.push(bench.refusal(tool, arguments).await);
    }
    assert_snapshot!(refusals.join("\n"), @r#"
    unknown key `boddy`; did you mean `body`?
    `body` is missing; add it, as text.
    `title` must be text, but is a list; write text.
    `title` is empty.
    `title` has 300 characters, and may have 256; shorten it.
    `body` is 730 characters too long for GitHub, with its footer; shorten it.
    `octo/other` is not an allowed repository; use `octo/demo`.
    #9 is a pull request, and only an issue can be a parent or a blocker.
    `temporary_id` must be `aw_` and then 3 to 12 letters, digits or underscores.
    this workflow takes no `data`; leave it out.
    the arguments must be a JSON object.
    #8 lacks `bug`, which this workflow requires of its targets.
    there is no #404 of a kind that this output can change; check the number.
    `item_number` must be an item's number, or the temporary id of an earlier call, but is `seven`; write an item's number, or the temporary id of an earlier call.
    the call names more than one item; pass only `item_number`.
    `depends-on` names `so_unknown`, which no earlier call returned.
    octo/demo has no label `qestion`; did you mean `question`?
    this workflow has no output "close_issue"; it has `create_issue`, `add_comment`, `add_labels`, `noop`, `missing_tool`, `missing_data`, `report_incomplete`.
    "#);
}

#[tokio::test]
async fn max_counts_calls_but_not_a_repeated_one() {
    let bench = Bench::new("add-comment:", ON_ISSUE);
    bench.propose("add_comment", "{body: One., item_number: 7}").await;
    assert!(bench.propose("add-comment", "{item_number: 7, body: One.}").await.contains("already recorded"));
    assert_snapshot!(bench.refusal("add_comment", "{body: Two.}").await, @r"this run has used its 1 allowed call(s) of `add_comment`; those stand, and no more can be made.");
    assert_eq!(bench.handover().items().len(), 1);
}

#[tokio::test]
async fn an_unknown_temporary_id_is_refused_at_the_call() {
    let bench = Bench::new("{create-issue: , add-comment: {target: '*'}}", ON_DEMAND);
    for (tool, arguments) in [
        ("add_comment", "{body: B, item_number: aw_later}"),
        ("add_comment", "{body: 'See #aw_later', item_number: 7}"),
        ("add_comment", "{body: 'See https://github.com/octo/demo/issues/aw_later', item_number: 7}"),
        ("create_issue", "{title: 'After #AW_LATER', body: B}"),
        ("create_issue", "{title: T, body: B, parent: '#aw_later'}"),
    ] {
        assert!(bench.refusal(tool, arguments).await.starts_with("no earlier call has the temporary id `aw_later`"));
    }
    bench.propose("create_issue", "{title: T, body: 'The input aw_context is no reference.'}").await;
}

#[tokio::test]
async fn no_temporary_id_reaches_published_text() {
    let outputs = "{github-token: personal-token, footer: false, create-issue: {max: 3, allowed-repos: [octo/*]}, add-comment: {target: '*'}}";
    let bench = Bench::new(outputs, ON_DEMAND);
    bench.propose("create_issue", "{title: First, body: B, temporary_id: '#aw_One'}").await;
    bench.propose("create_issue", "{title: Far, body: B, repo: other, temporary_id: aw_far}").await;
    let body = "#aw_one, AW_ONE, `#aw_one`, octo/demo#aw_one, #aw_far, https://github.com/octo/demo/issues/#aw_one";
    bench.propose("create_issue", &format!("{{title: 'After #aw_one', body: '{body}', parent: aw_one}}")).await;
    bench.propose("add_comment", "{body: B, item_number: aw_one}").await;
    assert_snapshot!([bench.apply().await, bench.body("issues/13")].join("=====\n"), @r#"
    applied: open the issue "First"
    applied: open the issue "Far"
    applied: open the issue "After #12"
    applied: comment on #12
      POST issues
      POST /repos/octo/other/issues
      POST issues
      POST issues/12/sub_issues
      POST issues/12/comments
    =====
    #12, #12, `#12`, #12, octo/other#1, https://github.com/octo/demo/issues/12

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… create-issue so_… -->
    "#);
}

#[tokio::test]
async fn a_write_that_depends_on_a_failed_one_is_not_made_and_the_run_fails() {
    let bench = Bench::new("{create-issue: {target-repo: octo/other}, add-comment: {max: 3}}", ON_ISSUE);
    let reply = bench.propose("create_issue", "{title: T, body: B, temporary_id: aw_one}").await;
    let id = reply.split([' ', ':']).find(|word| word.starts_with("so_")).unwrap();
    bench.propose("add_comment", "{body: 'See #aw_one'}").await;
    bench.propose("add_comment", &format!("{{body: Filed., depends-on: {id}}}")).await;
    bench.propose("add_comment", "{body: Unrelated.}").await;
    let applied = bench.write(&bench.handover(), &Clearance::Clean).await.unwrap();
    assert_eq!(
        applied.receipts.iter().map(|receipt| receipt.status.word()).collect::<Vec<_>>(),
        ["failed", "failed", "failed", "applied"]
    );
    assert_eq!(applied.failure(&bench.run.outputs).unwrap().0, Cause::SafeOutputFailure);
    assert_eq!(bench.new_writes(), ["POST issues/7/comments"]);
}

#[tokio::test]
async fn a_body_is_sanitized_framed_and_marked() {
    let outputs = r#"
        data: {score: integer}
        body-footer: Everywhere.
        messages: {body-header: "About #{triggering_number} {unknown}", footer: "By {workflow_name}", disclosure-header: true}
        create-issue: {title-prefix: "[ai] ", body-footer: Here., close-older-key: "a --> b"}"#;
    let mut bench = Bench::new(outputs, ON_ISSUE);
    bench.run.workflow.tracker_id = Some("track-me".into());
    let body = "@newcomer @maintainer @stranger, see https://evil.example. Fixes #8 <!-- gh-aw-expires: 2000-01-01T00:00:00Z -->\n```\nopen";
    assert!(
        !bench.desk.call("create_issue", json!({ "title": "T", "body": body, "data": { "score": "high" } })).await.ok
    );
    assert!(
        bench.desk.call("create_issue", json!({ "title": "[ai] T", "body": body, "data": { "score": 3 } })).await.ok
    );
    assert_snapshot!([bench.apply().await, bench.body("issues/12")].join("=====\n"), @r#"
    applied: open the issue "[ai] T"
      (`body` was sanitized: quoted 1 mention: @stranger, removed 1 link: https://evil.example, quoted 1 closing keyword: Fixes, removed or revealed 1 hidden passage: <!-- gh-aw-expires: 2000-01-01T00:00:00Z -->)
      POST issues
    =====
    > An AI agent wrote this, in [Job](https://github.com/octo/demo/actions/runs/100). It may be wrong.

    About #7 {unknown}

    @newcomer @maintainer `@stranger`, see (evil.example/redacted). `Fixes` #8 
    ```
    open
    ```

    ```json
    {
      "score": 3
    }
    ```

    Here.

    Everywhere.

    By Job

    <!-- gh-aw-close-key: a --_ b -->
    <!-- gh-aw-workflow-id: job -->
    <!-- gh-aw-tracker-id: track-me -->
    <!-- awl-write: 100.… create-issue so_… -->
    "#);
}

#[tokio::test]
async fn the_author_of_an_item_that_is_commented_on_may_be_notified() {
    let bench = Bench::new("{footer: false, add-comment: {target: '*'}}", ON_DEMAND);
    bench.propose("add_comment", "{body: '@newcomer and @stranger', item_number: 8}").await;
    bench.apply().await;
    assert!(bench.get("issues/8/comments")[0]["body"].as_str().unwrap().starts_with("@newcomer and `@stranger`"));
}

#[tokio::test]
async fn the_members_of_an_allowed_team_may_be_notified_if_the_team_can_be_read() {
    for (key, account, expected) in [
        ("github-token", json!("personal-token"), "@helper and `@maintainer`"),
        ("github-app", app(), "@helper and `@maintainer`"),
        ("body-footer", json!(""), "`@helper` and `@maintainer`"),
    ] {
        let mentions = json!({ "allowed-teams": ["@core"], "allowed-collaborators": false });
        let outputs = json!({ key: account, "mentions": mentions, "create-issue": true });
        let bench = Bench::new(&outputs.to_string(), ON_DEMAND);
        bench.propose("create_issue", "{title: T, body: '@helper and @maintainer'}").await;
        bench.apply().await;
        assert_eq!(bench.body("issues/12").lines().next(), Some(expected), "{key}");
        assert_eq!(bench.log.borrow().contains("the members of `@core` are not notified"), key == "body-footer");
    }
}

#[tokio::test]
async fn a_thread_is_resolved_by_an_app_but_the_jobs_token_is_told_what_it_lacks() {
    for (settings, expected) in
        [(json!({ "github-app": app() }), "applied"), (json!({}), "only with `contents: write`")]
    {
        let bench = Bench::new(&json!({ "resolve-pull-request-review-thread": settings }).to_string(), ON_PULL);
        let thread = format!("{{thread_id: PRRT_{}}}", bench.get("pulls/9/comments")[0]["id"]);
        bench.propose("resolve_pull_request_review_thread", &thread).await;
        let report = bench.apply().await;
        assert!(report.contains(expected), "{report}");
    }
}

#[tokio::test]
async fn a_failed_commit_status_keeps_a_pull_request_from_being_merged() {
    let bench = Bench::new("merge-pull-request: {target: 10}", ON_DEMAND);
    let statuses = format!("/repos/octo/demo/statuses/{}", bench.twin.resolve("octo/demo", "ready").unwrap());
    bench.twin.call(&awl_twin::Grant::admin("maintainer"), "POST", &statuses, &json!({ "state": "failure" })).unwrap();
    assert_eq!(
        bench.refusal("merge_pull_request", "{}").await,
        "#10 cannot be merged: a commit status has not passed."
    );
}

#[tokio::test]
async fn a_pattern_for_branches_lets_no_tag_through() {
    let bench =
        Bench::new("dispatch-workflow: {workflows: [worker], allowed-refs: ['v*', 'n*', 'tags/v2*']}", ON_DEMAND);
    assert!(bench.refusal("worker", "{ref: tags/v1.0}").await.starts_with("`ref` must match"));
    bench.propose("worker", "{ref: next}").await;
    bench.apply().await;
    assert_eq!(bench.sent("/dispatches")["ref"], "refs/heads/next");
}

#[tokio::test]
async fn links_to_the_runs_own_server_stay_even_without_https() {
    let bench = Bench::new("{footer: false, add-comment: }", ON_ISSUE);
    let link = format!("![chart]({}/octo/demo/blob/assets/a.png?raw=true)", bench.twin.url());
    bench.propose("add_comment", &format!("{{body: '{link}'}}")).await;
    bench.apply().await;
    assert!(bench.get("issues/7/comments")[1]["body"].as_str().unwrap().starts_with(&link));
}

#[tokio::test]
async fn an_app_writes_with_a_token_that_has_only_what_the_write_needs() {
    let outputs = json!({ "github-app": app(), "add-comment": { "target": "*", "pull-requests": false } });
    let bench = Bench::new(&outputs.to_string(), ON_ISSUE);
    bench.propose("add_comment", "{body: B}").await;
    assert!(bench.apply().await.starts_with("applied"));
    let exchanges = bench.twin.exchanges();
    let asked = exchanges.iter().find(|exchange| exchange.path.ends_with("/access_tokens")).unwrap();
    let asked: serde_json::Value = serde_json::from_slice(&asked.body).unwrap();
    assert_eq!(asked, json!({ "repositories": ["demo"], "permissions": { "issues": "write", "metadata": "read" } }));
    assert_ne!(bench.get("issues/7/comments")[1]["user"]["login"], "github-actions[bot]");
    assert_eq!(exchanges.last().map(|exchange| exchange.path.as_str()), Some("/installation/token"));
}

#[tokio::test]
async fn staged_outputs_ask_for_nothing_and_write_nothing() {
    let bench = Bench::new("{create-issue: {staged: true}, add-comment: {max: 2}}", ON_ISSUE);
    bench.propose("create_issue", "{title: T, body: B, temporary_id: aw_one}").await;
    bench.propose("add_comment", "{body: 'See #aw_one'}").await;
    bench.propose("add_comment", "{body: Real.}").await;
    assert_snapshot!(bench.apply().await, @r#"
    staged: open the issue "T"
    staged: comment on #7
      (it depends on a write that was not made: open the issue "T")
    applied: comment on #7
      POST issues/7/comments
    "#);
}

#[tokio::test]
async fn reports_and_required_outputs_decide_whether_the_run_is_red() {
    let missing = ("missing_tool", "{reason: R}");
    for (outputs, calls, cause) in [
        ("add-comment: {required: true}", vec![("noop", "{message: M}")], Some(Cause::MissingSafeOutputs)),
        ("add-comment: {required: true}", vec![("add_comment", "{body: B}"), missing], None),
        ("add-comment:", vec![("report_missing_tool", missing.1)], Some(Cause::MissingTool)),
        ("missing-tool: {report-as-failure: false}", vec![missing], None),
        (
            "add-comment:",
            vec![("add_comment", "{body: B}"), ("report_incomplete", missing.1)],
            Some(Cause::ReportIncomplete),
        ),
    ] {
        let bench = Bench::new(outputs, ON_ISSUE);
        for (tool, arguments) in calls {
            bench.propose(tool, arguments).await;
        }
        let applied = bench.write(&bench.handover(), &Clearance::Clean).await.unwrap();
        assert_eq!(applied.failure(&bench.run.outputs).map(|(cause, _)| cause), cause, "{outputs}");
    }
}

#[tokio::test]
async fn edits_keep_other_peoples_text() {
    let mut bench = Bench::new("{footer: false, update-issue: }", ON_ISSUE);
    for (run, operation) in ["replace-island", "append", "replace-island", "prepend"].into_iter().enumerate() {
        bench.restart(100 + run as u64, 1);
        bench.propose("update_issue", &format!("{{operation: {operation}, body: Run {run}}}")).await;
        bench.apply().await;
    }
    assert_snapshot!(bench.body("issues/7"), @r"
    Run 3

    ---

    It panics.

    ---

    <!-- gh-aw-island-start:job -->

    Run 2

    <!-- gh-aw-island-end:job -->

    ---

    Run 1

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… update-issue so_… -->
    <!-- awl-write: 101.… update-issue so_… -->
    <!-- awl-write: 102.… update-issue so_… -->
    <!-- awl-write: 103.… update-issue so_… -->
    ");
}

#[tokio::test]
async fn line_comments_go_out_in_one_review() {
    let bench =
        Bench::new("{create-pull-request-review-comment: , submit-pull-request-review: {footer: if-body}}", ON_PULL);
    bench.propose("create_pull_request_review_comment", "{path: src/lib.rs, line: 1, body: One.}").await;
    bench.propose("submit_pull_request_review", "{event: comment}").await;
    bench.propose("create_pull_request_review_comment", "{path: src/lib.rs, line: 2, body: Two.}").await;
    assert_snapshot!(bench.apply().await, @r"
    applied: review #9 with `COMMENT`
    applied: comment on line 1 of `src/lib.rs` in #9
    applied: comment on line 2 of `src/lib.rs` in #9
      POST pulls/9/reviews
    ");
    let review = bench.twin.writes().pop().unwrap().body;
    assert_eq!(review["comments"].as_array().unwrap().len(), 2);
    assert!(review["body"].as_str().unwrap().starts_with("<!--"));
}

#[tokio::test]
async fn a_discussion_that_cannot_be_started_becomes_an_issue() {
    let world = format!("{}has-discussions: false", WORLD.split("discussions:").next().unwrap());
    let bench = Bench::with_world("create-discussion: {min-body-length: 1}", ON_DEMAND, &world);
    bench.propose("create_discussion", "{title: T, body: B}").await;
    assert_snapshot!(bench.apply().await, @r#"
    applied: start the discussion "T"
      (an issue was opened instead, since GitHub refused a GraphQL request: Discussions are not enabled for this repository)
      POST issues
    "#);
}
