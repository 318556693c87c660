//! What the filter lets through, on every path.

use awl_record::Event;
use awl_record::events::tools::ToolsEvent;
use awl_syntax::Config;
use awl_tools::Caller;
use serde_json::{Value, json};

use crate::{Bench, send};

/// All that the outsider worded holds `MARKER`.
const WORLD: &str = "
collaborators: {maintainer: write}
issues:
  - {number: 1, author: outsider, title: MARKER title, body: MARKER body, comments: [{author: maintainer, body: Looking}]}
  - {number: 2, author: maintainer, title: Plan, comments: [{author: outsider, body: MARKER comment}]}
pull-requests:
  - number: 3
    author: outsider
    fork: true
    title: MARKER pull
    message: MARKER commit
    files: {new.txt: MARKER file}
    reviews: [{author: maintainer, body: Hm, comments: [{path: new.txt, line: 1, body: Why}]}]
  - number: 4
    author: maintainer
    title: Own work
    files: {own.txt: trusted file}
    reviews: [{author: outsider, body: MARKER review, comments: [{path: own.txt, line: 1, body: MARKER remark}]}]
discussions:
  - {number: 5, author: outsider, title: MARKER discussion}
  - {number: 6, author: maintainer, title: Ideas, comments: [{author: outsider, body: MARKER reply}]}
";

/// What each way to reach the outsider's words gives, by name.
async fn every_path(level: Option<&str>) -> Vec<(String, String)> {
    let mut settings = json!({ "toolsets": ["all"] });
    level.inspect(|level| settings["min-integrity"] = (*level).into());
    let bench = Bench::new(WORLD, settings).await;
    let commit = bench.twin.resolve("octo/demo", "refs/pull/3/head").unwrap();
    let node = |path: &str| bench.twin.get(&format!("/repos/octo/demo/{path}")).unwrap()["node_id"].clone();
    let mut seen = Vec::new();
    for (tool, arguments) in [
        ("issue_read", json!({ "method": "get", "issue_number": 1 })),
        ("issue_read", json!({ "method": "get", "issue_number": 3 })),
        ("get_issue_comments", json!({ "issue_number": 2 })),
        ("list_issues", json!({})),
        ("search_issues", json!({ "query": "MARKER" })),
        ("search_pull_requests", json!({ "query": "MARKER" })),
        ("list_pull_requests", json!({})),
        ("pull_request_read", json!({ "method": "get", "pullNumber": 3 })),
        ("pull_request_read", json!({ "method": "get_diff", "pullNumber": 3 })),
        ("pull_request_read", json!({ "method": "get_files", "pullNumber": 3 })),
        ("pull_request_read", json!({ "method": "get_commits", "pullNumber": 3 })),
        ("pull_request_read", json!({ "method": "get_reviews", "pullNumber": 4 })),
        ("pull_request_read", json!({ "method": "get_review_comments", "pullNumber": 4 })),
        ("get_commit", json!({ "sha": commit })),
        ("list_commits", json!({ "sha": commit })),
        ("get_file_contents", json!({ "path": "new.txt", "ref": "refs/pull/3/head" })),
        ("get_file_contents", json!({ "path": "new.txt", "sha": commit })),
        ("get_file_blame", json!({ "path": "new.txt", "ref": commit })),
        ("list_discussions", json!({})),
        ("get_discussion", json!({ "discussionNumber": 5 })),
        ("get_discussion_comments", json!({ "discussionNumber": 6 })),
    ] {
        seen.push((format!("{tool} {arguments}"), bench.call(tool, arguments).await.text));
    }
    let proxy = bench.proxy(Caller::Agent);
    for (path, accept) in [
        ("issues?state=all", "*/*"),
        ("issues/comments", "*/*"),
        ("pulls/3", "application/vnd.github.diff"),
        ("pulls/3/comments", "*/*"),
        ("pulls/4/comments", "*/*"),
        (&format!("commits/{commit}"), "application/vnd.github.diff"),
        (&format!("git/commits/{commit}"), "*/*"),
        (&format!("compare/main...{commit}"), "*/*"),
        (&format!("contents/new.txt?ref={commit}"), "application/vnd.github.raw"),
    ] {
        let reply = send(&proxy, "GET", &format!("/repos/octo/demo/{path}"), &[("accept", accept)], &Value::Null).await;
        seen.push((path.into(), reply.1));
    }
    let repository = |inner: &str| format!("{{ repository(owner: \"octo\", name: \"demo\") {{ {inner} }} }}");
    for query in [
        repository("issues(first: 9) { edges { node { author: title } } }"),
        repository("issue(number: 2) { comments(first: 9) { nodes { ...Words } } }")
            + " fragment Words on Comment { body }",
        repository("pullRequest(number: 3) { commits(first: 9) { nodes { commit { message } } } }"),
        repository("pullRequest(number: 4) { reviews(first: 9) { nodes { body } } }"),
        repository(&format!("object(oid: \"{commit}\") {{ ... on Commit {{ message }} }}")),
        repository(&format!("object(expression: \"{commit}:new.txt\") {{ ... on Blob {{ text }} }}")),
        format!("{{ node(id: {}) {{ ... on Issue {{ body }} }} }}", node("issues/1")),
        "{ search(type: ISSUE, query: \"MARKER\", first: 9) { nodes { ... on Issue { title } } } }".into(),
    ] {
        seen.push((query.clone(), send(&proxy, "POST", "/graphql", &[], &json!({ "query": query })).await.1));
    }
    for event in [
        json!({ "name": "issues", "action": "opened", "actor": "outsider", "issue": 1 }),
        json!({ "name": "issue_comment", "actor": "outsider", "issue": 2, "comment": "MARKER again" }),
        json!({ "name": "pull_request", "action": "synchronize", "actor": "outsider", "pull-request": 3 }),
    ] {
        let payload = bench.twin.deliver(&awl_twin::Event::from_json(&event).unwrap()).unwrap().payload;
        seen.push((event["name"].to_string(), bench.filter.event(&payload).await.to_string()));
    }
    seen
}

#[tokio::test]
async fn an_outsiders_words_take_no_path_in_a_public_repository() {
    let leaks: Vec<_> = every_path(None).await.into_iter().filter(|(_, text)| text.contains("MARKER")).collect();
    assert_eq!(leaks, []);
}

#[tokio::test]
async fn they_take_every_path_at_none() {
    let misses: Vec<_> =
        every_path(Some("none")).await.into_iter().filter(|(_, text)| !text.contains("MARKER")).collect();
    assert_eq!(misses, []);
}

#[tokio::test]
async fn trusted_work_passes() {
    let bench = Bench::new(WORLD, json!({})).await;
    let commit = bench.twin.resolve("octo/demo", "refs/pull/4/head").unwrap();
    for revision in [&commit, "refs/pull/4/head"] {
        assert_eq!(
            bench.call("get_file_contents", json!({ "path": "own.txt", "ref": revision })).await.text,
            "trusted file"
        );
    }
    assert!(bench.call("get_pull_request_diff", json!({ "pullNumber": 4 })).await.text.contains("+trusted file"));
    assert_eq!(bench.json("get_issue_comments", json!({ "issue_number": 1 })).await["items"][0]["body"], "Looking");
}

/// The numbers of the issues that are listed under `settings`.
async fn visible(visibility: &str, settings: Value) -> Vec<u64> {
    let world = format!(
        "
visibility: {visibility}
collaborators: {{maintainer: write}}
contributors: [regular]
issues:
  - {{number: 1, author: maintainer}}
  - {{number: 2, author: regular}}
  - {{number: 3, author: outsider}}
  - {{number: 4, author: outsider, labels: [vetted]}}
  - {{number: 5, author: maintainer, labels: [vetted, hold]}}
  - {{number: 6, author: outsider, reactions: {{'+1': [maintainer]}}}}
  - {{number: 7, author: outsider, reactions: {{'+1': [accomplice]}}}}
  - {{number: 8, author: maintainer, reactions: {{heart: [maintainer], confused: [maintainer]}}}}
  - {{number: 9, author: ghost}}"
    );
    let bench = Bench::new(&world, settings).await;
    let listed = bench.json("list_issues", json!({ "direction": "asc" })).await;
    let query = json!({ "query": "{ repository(owner: \"octo\", name: \"demo\") { issues(first: 20) { nodes { number } } } }" });
    let queried: Value =
        serde_json::from_str(&send(&bench.proxy(Caller::Agent), "POST", "/graphql", &[], &query).await.1).unwrap();
    let numbers = |items: &Value| {
        items.as_array().unwrap().iter().map(|item| item["number"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(
        numbers(&listed["items"]),
        numbers(&queried["data"]["repository"]["issues"]["nodes"]),
        "REST and GraphQL differ"
    );
    numbers(&listed["items"])
}

#[tokio::test]
async fn each_rule_moves_the_items_that_it_names() {
    for (visibility, settings, expected) in [
        ("public", json!({}), vec![1, 5, 8]),
        ("private", json!({}), (1..=9).collect()),
        ("private", json!({ "min-integrity": "approved", "refusal-labels": "hold" }), vec![1, 2, 3, 4, 6, 7, 8, 9]),
        ("public", json!({ "min-integrity": "merged" }), vec![]),
        ("public", json!({ "min-integrity": "unapproved" }), vec![1, 2, 5, 8]),
        ("public", json!({ "min-integrity": "none", "blocked-users": "OUTSIDER,\nregular" }), vec![1, 5, 8, 9]),
        (
            "public",
            json!({ "trusted-users": ["regular", "outsider"], "blocked-users": ["outsider"] }),
            vec![1, 2, 5, 8],
        ),
        ("public", json!({ "approval-labels": ["vetted"], "refusal-labels": ["hold"] }), vec![1, 4, 8]),
        ("public", json!({ "reactions": true }), vec![1, 5, 6]),
    ] {
        assert_eq!(visible(visibility, settings.clone()).await, expected, "{visibility} {settings}");
    }
}

/// gh-aw hid a workflow's own earlier issue without a word, and the agent filed it again on every run.
#[tokio::test]
async fn the_workflows_own_issues_show_and_what_is_withheld_is_counted() {
    let world = "issues: [{number: 1, author: 'github-actions[bot]', title: Report}, {number: 2, author: outsider}]";
    let bench = Bench::new(world, json!({})).await;
    let reply = bench.json("list_issues", json!({ "fields": ["title"] })).await;
    let reason = "its author's standing gives it integrity none, and `min-integrity` is approved";
    let told = format!("1 item was withheld, so this is not all there is: 1 because {reason}.");
    assert_eq!(reply, json!({ "items": [{ "title": "Report" }], "withheld": told }));
    let recorded = ToolsEvent::Withheld {
        tool: "list_issues".into(),
        item: "octo/demo#2".into(),
        author: Some("outsider".into()),
        reason: reason.into(),
    };
    assert_eq!(bench.recorder.events(), [Event::from(recorded)]);
}

#[tokio::test]
async fn a_run_reads_only_the_repositories_that_it_may() {
    for (home, allowed, expected) in [
        ("public", "all", [true, true, false]),
        ("private", "all", [true, true, true]),
        ("private", "public", [false, true, false]),
        ("private", "octo/demo, octo/s*", [true, false, true]),
    ] {
        let world = format!(
            "{{visibility: {home}, issues: [{{title: In demo}}], repositories: [
               {{repository: octo/open, issues: [{{title: In open}}]}},
               {{repository: octo/shut, visibility: private, issues: [{{title: In shut}}]}}]}}"
        );
        let bench = Bench::new(&world, json!({ "min-integrity": "none", "allowed-repos": allowed })).await;
        let searched = bench.call("search_issues", json!({ "query": "org:octo" })).await.text;
        for (name, may) in ["demo", "open", "shut"].into_iter().zip(expected) {
            let id = &bench.twin.get(&format!("/repos/octo/{name}/issues/1")).unwrap()["node_id"];
            let query = json!({ "query": format!("{{ node(id: {id}) {{ ... on Issue {{ title }} }} }}") });
            let queried = send(&bench.proxy(Caller::Agent), "POST", "/graphql", &[], &query).await.1;
            let listed = bench.call("list_issues", json!({ "repo": name })).await.text;
            let shown = [&searched, &queried, &listed].map(|text| text.contains(&format!("In {name}")));
            assert_eq!(shown, [may; 3], "{name} from a {home} repository with {allowed}");
        }
    }
}

#[tokio::test]
async fn only_the_authors_steps_can_write_with_gh() {
    let bench = Bench::new(WORLD, json!({})).await;
    let id = &bench.twin.get("/repos/octo/demo/issues/2").unwrap()["node_id"];
    let mutation = format!("mutation {{ addComment(input: {{subjectId: {id}, body: \"x\"}}) {{ clientMutationId }} }}");
    for (caller, statuses, writes) in [(Caller::Agent, [403, 403], 0), (Caller::Author, [201, 200], 2)] {
        let proxy = bench.proxy(caller);
        let rest = send(&proxy, "POST", "/repos/octo/demo/issues/2/comments", &[], &json!({ "body": "x" })).await;
        let graphql = send(&proxy, "POST", "/graphql", &[], &json!({ "query": mutation })).await;
        assert_eq!(([rest.0, graphql.0], bench.twin.writes().len()), (statuses, writes));
    }
}
