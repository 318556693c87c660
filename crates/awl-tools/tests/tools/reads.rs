//! The GitHub tools: names, arguments and the shape of replies.

use awl_policy::Toolset;
use serde_json::json;

use crate::Bench;

const WORLD: &str = "
visibility: private
collaborators: {maintainer: write}
teams: {core: [maintainer]}
projects: [Roadmap]
releases: [v1]
files: {src/main.rs: 'fn main() {}'}
issues: [{number: 1, author: maintainer, title: Crash, body: \"It \\u202Epanics.\", labels: [bug]}, {number: 2, parent: 1}, {number: 3}]
pull-requests: [{number: 4, author: maintainer, files: {a.txt: a}, checks: {test: failure}}]
discussions: [{number: 5}]
alerts: [{kind: code-scanning}, {kind: dependabot}, {kind: secret-scanning}]
runs: [{workflow: ci.yml, jobs: [{name: lint}, {name: test, conclusion: failure, log: \"one\\ntwo\\nthree\"}]}]
";

#[tokio::test]
async fn replies_are_trimmed_and_paged() {
    let bench = Bench::new(WORLD, json!({})).await;
    let issue = bench.json("get_issue", json!({ "owner": "octo", "repo": "demo", "issueNumber": "#1" })).await;
    assert_eq!(
        [&issue["user"], &issue["labels"], &issue["body"]],
        [&json!("maintainer"), &json!(["bug"]), &json!("It panics.")]
    );
    let addresses: Vec<_> = issue.as_object().unwrap().keys().filter(|key| key.ends_with("url")).collect();
    assert_eq!(addresses, ["html_url"]);
    let page = bench.json("list_issues", json!({ "perPage": 2, "direction": "ASC", "fields": ["number"] })).await;
    assert_eq!(page, json!({ "items": [{ "number": 1 }, { "number": 2 }], "next": { "page": 2 } }));

    let long = "é".repeat(50_000);
    bench.twin.commit("octo/demo", "main", &[("long.txt", long.as_bytes())]).unwrap();
    let mut joined = String::new();
    for page in 1..=2 {
        let text = bench.call("get_file_contents", json!({ "path": "/long.txt", "page": page })).await.text;
        joined += text.strip_suffix(&format!("\n[page {page} of 2; choose another with `page`]")).unwrap();
    }
    assert_eq!(joined, long);
}

#[tokio::test]
async fn every_method_of_every_tool_reaches_github() {
    let bench = Bench::new(WORLD, json!({ "toolsets": ["all", "dependabot"] })).await;
    let run = bench.json("list_workflow_runs", json!({})).await["workflow_runs"][0]["id"].clone();
    let job = bench.json("list_workflow_jobs", json!({ "run_id": run })).await["jobs"][1]["id"].clone();
    let samples = json!({
        "issue_number": 2, "pullNumber": 4, "discussionNumber": 5, "alertNumber": 1, "findingNumber": 1, "project_number": 1,
        "sha": "main", "path": "src/main.rs", "user": "maintainer", "tag": "v1", "name": "bug", "query": "a", "org": "octo", "owner": "octo", "team_slug": "core",
        "gist_id": "1", "notificationID": "1", "ghsaId": "GHSA-1", "field_id": 1, "item_id": 1, "view_id": "V", "status_update_id": "S", "run_id": run,
    });
    let mut failures = Vec::new();
    for tool in bench.reads.tools() {
        let methods = tool.schema["properties"]["method"]["enum"].as_array().cloned().unwrap_or(vec![json!("")]);
        for method in methods {
            let mut arguments = samples.clone();
            arguments["resource_id"] = match method.as_str().unwrap() {
                "get_workflow" | "list_workflow_runs" => json!("ci.yml"),
                "get_workflow_job" => job.clone(),
                _ => run.clone(),
            };
            arguments.as_object_mut().unwrap().retain(|name, _| tool.schema["properties"].get(name).is_some());
            arguments["method"] = method.clone();
            let reply = bench.call(&tool.name, arguments).await;
            failures.extend((!reply.ok).then(|| format!("{} {method}: {}", tool.name, reply.text)));
        }
    }
    // This world has none of these.
    insta::assert_snapshot!(failures.join("\n"), @r#"
    actions_get "download_workflow_run_artifact": GitHub answered 404: Not Found
    get_gist "": GitHub answered 404: Not Found
    get_notification_details "": GitHub answered 404: Not Found
    projects_get "get_project_item": GitHub answered 404: Not Found
    projects_get "get_project_view": Could not resolve to a node with the global id of 'V'.
    projects_get "get_project_status_update": Could not resolve to a node with the global id of 'S'.
    get_code_quality_finding "": GitHub answered 404: Not Found
    get_global_security_advisory "": GitHub answered 404: Not Found
    "#);

    let log = bench.call("get_job_logs", json!({ "run_id": run, "failed_only": true, "tail_lines": 2 })).await.text;
    assert_eq!(
        log,
        format!("=== job {job} \"test\": \"failure\"\n[1 earlier lines; raise `tail_lines` for them]\ntwo\nthree\n")
    );
}

#[tokio::test]
async fn blame_is_cut_to_a_window_and_teams_are_a_persons_own() {
    let bench = Bench::new("teams: {core: [maintainer], docs: [writer]}", json!({})).await;
    let [first, second] = ["a\nb\nc\n", "a\nB\nc\n"]
        .map(|text| bench.twin.commit("octo/demo", "main", &[("f", text.as_bytes())]).unwrap());
    let blame = bench.json("get_file_blame", json!({ "path": "f", "start_line": 2, "perPage": 1 })).await;
    assert_eq!(
        [&blame["items"][0]["commit"]["oid"], &blame["next"]],
        [&json!(second), &json!({ "after": 1 })],
        "{blame}"
    );
    let blame = bench.json("get_file_blame", json!({ "path": "f", "start_line": 2, "after": 1 })).await;
    assert_eq!([&blame["items"][0]["commit"]["oid"], &blame["items"][0]["startingLine"]], [&json!(first), &json!(3)]);

    let teams = bench.json("get_teams", json!({ "user": "writer" })).await;
    assert_eq!(
        teams,
        json!({ "items": [{ "login": "octo", "teams": { "nodes": [{ "name": "docs", "slug": "docs" }] } }] })
    );
}

#[tokio::test]
async fn settings_choose_the_tools() {
    let listed = async |settings| {
        Bench::new("{}", settings).await.reads.tools().into_iter().map(|tool| tool.name).collect::<Vec<_>>()
    };
    assert_eq!(listed(json!({ "toolsets": "labels" })).await, ["get_label", "list_label"]);
    assert_eq!(
        listed(json!({ "allowed": ["issue_read", "get_job_logs"] })).await,
        ["issue_read", "get_issue", "get_job_logs"]
    );
    assert_eq!(listed(json!({ "toolsets": "repos", "allowed": ["issue_read", "list_tags"] })).await, ["list_tags"]);

    let bench = Bench::new(WORLD, json!({ "allowed": [{ "name": "issue_read", "max-calls": 2 }] })).await;
    let mut answers = Vec::new();
    for tool in ["issue_read", "get_issue", "get_issue_comments", "list_issues"] {
        answers.push(bench.call(tool, json!({ "method": "get", "issue_number": 1 })).await.ok);
    }
    assert_eq!(answers, [true, true, false, false]);
}

#[tokio::test]
async fn arguments_cannot_name_another_resource() {
    let bench = Bench::new(WORLD, json!({})).await;
    let (before, mut said) = (bench.twin.request_count(), Vec::new());
    for (tool, arguments) in [
        ("get_file_contents", json!({ "path": "../../shut/contents/key" })),
        ("list_tags", json!({ "owner": "octo/shut", "repo": "demo" })),
        ("get_label", json!({ "name": ".." })),
        ("issue_read", json!({ "method": "get", "issue_number": "1/../2" })),
        ("issue_read", json!({ "method": "delete", "issue_number": 1 })),
        ("list_tags", json!({ "sort": "name" })),
    ] {
        said.push(bench.call(tool, arguments).await.text);
    }
    assert_eq!(bench.twin.request_count(), before);
    insta::assert_snapshot!(said.join("\n"), @r#"
    "/repos/octo/demo/contents/../../shut/contents/key" is not an encoded absolute path without `..`
    `owner` and `repo` each take one name, without a slash
    "/repos/octo/demo/labels/.." is not an encoded absolute path without `..`
    `issue_number` must be a whole number
    `method` must be one of get, get_comments, get_sub_issues, get_parent, get_labels
    there is no argument `sort`; `list_tags` takes owner, repo, page, perPage
    "#);
}
