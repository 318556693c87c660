use std::time::Duration;

use awl_github::Error;
use awl_twin::{Grant, RateLimits};
use serde_json::{Value, json};

use crate::{REPO, client, job, start};

#[tokio::test]
async fn a_query_may_use_aliases_fragments_defaults_and_directives() {
    let twin = start(
        "{issues: [{title: Crash, author: 'helper[bot]', labels: [bug]}], pull-requests: [{}], files: {a/b: text}}",
    );
    let query = r#"
        query($name: String = "demo", $long: Boolean!) {
          viewer { login }
          repository(owner: "octo", name: $name) {
            one: issueOrPullRequest(number: 1) { __typename ...Item ... on PullRequest { isDraft } }
            two: issueOrPullRequest(number: 2) { ... on Labelable { labels { totalCount } } ... on PullRequest { isDraft } }
            object(expression: "HEAD:a/b") { ... on Blob { text } }
          }
        }
        fragment Item on Issue { title body @include(if: $long) author { login } author { __typename } }"#;
    let data: Value = job(&twin, &[]).query(query, json!({"long": false})).await.unwrap();
    insta::assert_snapshot!(data, @r#"{"viewer":{"login":"github-actions[bot]"},"repository":{"one":{"__typename":"Issue","title":"Crash","author":{"login":"helper","__typename":"Bot"}},"two":{"labels":{"totalCount":0},"isDraft":false},"object":{"text":"text"}}}"#);
    assert_eq!(twin.writes(), []);
}

#[tokio::test]
async fn a_connection_is_paged_and_needs_a_bound() {
    let twin = start(&format!("discussions: [{}]", ["{}"; 5].join(", ")));
    let (github, at) = (job(&twin, &[]), "/repository/discussions");
    let query = "query($first: Int, $after: String) { repository(owner: \"octo\", name: \"demo\") {
        discussions(first: $first, after: $after) { nodes { number } pageInfo { hasNextPage endCursor } } } }";
    let all: Vec<Value> = github.query_all(query, json!({"first": 2}), at).await.unwrap();
    assert_eq!((json!(all), twin.request_count()), (json!([5, 4, 3, 2, 1].map(|it| json!({"number": it}))), 3));
    for first in [Value::Null, json!(101)] {
        assert!(matches!(github.query_all::<Value>(query, json!({"first": first}), at).await, Err(Error::Graphql(_))));
    }
}

#[tokio::test]
async fn a_mutation_needs_the_permission_of_its_subject_and_is_logged() {
    let twin = start("pull-requests: [{comments: [Spam]}]");
    let comment = twin.get("/repos/octo/demo/issues/1/comments").unwrap()[0]["node_id"].take();
    let hide = "mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: OFF_TOPIC}) {
        minimizedComment { isMinimized minimizedReason } } }";
    let refused = job(&twin, &[("issues", "write")]).mutate::<Value>(hide, json!({"id": comment})).await.unwrap_err();
    assert!(!refused.may_have_happened() && twin.writes().is_empty(), "{refused}");
    let github = job(&twin, &[("pull-requests", "write")]);
    assert!(github.mutate::<Value>(hide, json!({"id": "IC_1"})).await.unwrap_err().is_not_found());
    let data: Value = github.mutate(hide, json!({"id": comment})).await.unwrap();
    assert_eq!(
        data["minimizeComment"]["minimizedComment"],
        json!({"isMinimized": true, "minimizedReason": "off-topic"})
    );
    assert_eq!(twin.writes()[0].body["variables"]["id"], comment);
}

#[tokio::test]
async fn projects_are_closed_to_a_jobs_token() {
    let twin = start("projects: [Roadmap]");
    let query = "{ organization(login: \"octo\") { projectV2(number: 1) { title } } }";
    assert!(job(&twin, &[("organization-projects", "write")]).query::<Value>(query, ()).await.is_err());
    let app = client(&twin, Grant::app("planner", &[REPO], &[("organization-projects", "read")]));
    assert_eq!(app.query::<Value>(query, ()).await.unwrap()["organization"]["projectV2"]["title"], "Roadmap");
}

#[tokio::test]
async fn a_rate_limit_inside_a_successful_reply_is_recognized() {
    let twin = start("{}");
    twin.limit_rate(RateLimits { requests: 0, window: Duration::from_secs(900), ..RateLimits::default() });
    let outcome = job(&twin, &[]).query::<Value>("{ viewer { login } }", ()).await;
    assert!(matches!(outcome, Err(Error::RateLimited { .. })) && twin.exchanges()[0].status == 200);
}
