use awl_github::route;
use awl_twin::{Grant, Twin, World};
use serde_json::{Value, json};

use crate::{REPO, job, start};

const WORLD: &str = "
visibility: private
collaborators: {maintainer: write, helper: triage}
issues: [{number: 7, author: newcomer, title: Crash on start}]
pull-requests: [{number: 8, title: Fix it, files: {a.txt: fixed}}]
repositories: [{repository: octo/other, visibility: private}, octo/open]
";

fn status(twin: &Twin, grant: &Grant, request: &str, body: Value) -> u16 {
    let (method, path) = request.split_once(' ').expect("a method and a path");
    twin.call(grant, method, &format!("/repos/{path}"), &body).map_or_else(|refusal| refusal.status, |_| 200)
}

#[test]
fn a_job_can_do_only_what_its_permissions_say() {
    let twin = start(WORLD);
    for (permission, request, expected) in [
        (("contents", "read"), "GET octo/demo/issues/7", 403),
        (("issues", "read"), "GET octo/demo/issues/7", 200),
        (("issues", "read"), "POST octo/demo/issues/7/comments", 403),
        (("issues", "write"), "POST octo/demo/issues/7/comments", 200),
        (("issues", "write"), "POST octo/demo/issues/8/comments", 403),
        (("pull-requests", "write"), "POST octo/demo/issues/8/comments", 200),
        (("issues", "write"), "POST octo/demo/issues/9/comments", 404),
        (("issues", "write"), "GET octo/demo/contents/README.md", 403),
        (("issues", "write"), "GET octo/other/issues", 404),
        (("issues", "write"), "GET octo/open/issues", 200),
        (("issues", "write"), "POST octo/open/issues", 403),
        (("issues", "none"), "GET octo/demo/collaborators/maintainer/permission", 200),
    ] {
        let found = status(&twin, &Grant::job(REPO, &[permission]), request, json!({"title": "T", "body": "B"}));
        assert_eq!(found, expected, "{request} with {permission:?}");
    }
}

#[test]
fn a_person_can_do_what_their_role_allows() {
    let twin = start(WORLD);
    let label = |login| status(&twin, &Grant::user(login), "POST octo/demo/issues/7/labels", json!(["bug"]));
    let file = json!({"message": "Add", "content": "YQ=="});
    let commit = |grant: Grant, path| status(&twin, &grant, &format!("PUT octo/demo/contents/{path}"), file.clone());
    assert_eq!([label("newcomer"), label("helper")], [404, 200]);
    assert_eq!([commit(Grant::user("helper"), "b"), commit(Grant::user("maintainer"), "b")], [403, 200]);
    let workflow = ".github/workflows/a.yml";
    assert_eq!(commit(Grant::job(REPO, &[("contents", "write")]), workflow), 403);
    assert_eq!(commit(Grant::user("maintainer").with_scopes(&["repo"]), workflow), 403);
    assert_eq!(commit(Grant::user("maintainer"), workflow), 200);
}

#[tokio::test]
async fn only_accepted_changes_are_logged_and_a_refusal_changes_nothing() {
    let twin = start(WORLD);
    let github = job(&twin, &[("issues", "write")]);
    let issue = || route!("/repos/{repo}/issues/7", REPO);
    let unknown = github.with_token("ghs_unknown").get(issue()).send().await.unwrap_err();
    assert_eq!(unknown.status().unwrap(), 401);
    let oversized = json!({"title": "Renamed", "body": "x".repeat(65_537)});
    insta::assert_snapshot!(github.patch(issue()).body(&oversized).send().await.unwrap_err(), @r"PATCH /repos/octo/demo/issues/7: GitHub answered 422 (Validation Failed: body is too long (maximum is 65536 characters))");
    assert_eq!(twin.get("/repos/octo/demo/issues/7").unwrap()["title"], "Crash on start");

    github.post(route!("/repos/{repo}/issues/7/labels", REPO)).body(&json!({"labels": ["bug"]})).send().await.unwrap();
    let expected = json!([{"method": "POST", "path": "/repos/octo/demo/issues/7/labels", "body": {"labels": ["bug"]}}]);
    assert_eq!(json!(twin.writes()), expected);
}

#[test]
fn a_mistake_in_the_world_is_named() {
    let errors = [
        "issues: [{number: 1}, {number: 1}]",
        "repository: demo",
        "pull-requests: [{base: gone}]",
        "files: {../up: x}",
        "discussions: [{category: Nope}]",
    ]
    .map(|world| Twin::start(&World::parse(world).unwrap()).err().unwrap().to_string());
    insta::assert_snapshot!(errors.join("\n"), @r#"
    in octo/demo: issues, pull requests and discussions share numbers from 1, and 1 is not free
    in demo: a repository's name is written as owner/name
    in octo/demo: there is no branch `gone`; add it to `branches`
    in octo/demo: "../up" is not a path that git can hold
    in octo/demo: `Nope` is not in `discussion-categories`
    "#);
}
