use awl_twin::world::from_yaml;
use awl_twin::{Delivery, Error, Twin};

use crate::{REPO, start};

const WORLD: &str = "
collaborators: {maintainer: write}
issues: [{number: 7, author: newcomer, title: Crash on start}]
pull-requests: [{number: 8, author: newcomer, fork: true, head: fix, files: {a.txt: fixed}}]
discussions: [{number: 9, title: An idea}]
";

fn deliver(twin: &Twin, event: &str) -> Result<Delivery, Error> {
    twin.deliver(&from_yaml(event)?)
}

#[test]
fn an_event_happens_before_it_is_reported() {
    let twin = start(WORLD);
    let opened = deliver(&twin, "{name: issues, issue: 7}").unwrap();
    assert_eq!((&*opened.actor, opened.payload["action"].as_str()), ("newcomer", Some("opened")));

    let labeled = deliver(&twin, "{name: issues, action: labeled, label: bug, actor: maintainer}").unwrap().payload;
    assert_eq!([&labeled["label"]["name"], &labeled["issue"]["labels"][0]["name"]], ["bug", "bug"]);

    let commented =
        deliver(&twin, "{name: issue_comment, issue: 8, comment: /fix, actor: maintainer}").unwrap().payload;
    assert!(commented["issue"]["pull_request"].is_object());
    assert_eq!(commented["comment"], twin.get("/repos/octo/demo/issues/8/comments").unwrap()[0]);
    assert_eq!(commented["comment"]["author_association"], "COLLABORATOR");

    let replied = deliver(&twin, "{name: discussion_comment, comment: Yes}").unwrap().payload;
    assert_eq!([&replied["discussion"]["title"], &replied["comment"]["body"]], ["An idea", "Yes"]);
    assert_eq!(twin.writes(), []);
}

#[test]
fn a_pull_request_runs_on_its_merge_commit_and_its_target_on_the_default_branch() {
    let twin = start(WORLD);
    let merge = deliver(&twin, "pull_request").unwrap();
    assert_eq!([merge.git_ref, merge.head_ref, merge.base_ref], ["refs/pull/8/merge", "fix", "main"]);
    assert_eq!(twin.file(REPO, &merge.sha, "a.txt").unwrap(), "fixed");
    assert_eq!(merge.payload["pull_request"]["head"]["repo"]["full_name"], "newcomer/demo");
    assert_eq!(Some(deliver(&twin, "pull_request_target").unwrap().sha), twin.resolve(REPO, "main"));
}

#[test]
fn an_event_that_cannot_happen_says_what_to_add() {
    let twin = start(WORLD);
    let errors = ["{name: issues, issue: 3}", "issue_comment", "{name: issues, action: labeled}", "workflow_run"];
    insta::assert_snapshot!(errors.map(|event| deliver(&twin, event).unwrap_err().to_string()).join("\n"), @r"
    in the `issues` event: its item does not exist; add number 3 to `github.issues`
    in the `issue_comment` event: it needs `comment`
    in the `issues` event: it needs `label`
    in the `workflow_run` event: its item does not exist; add it to `github.runs`
    ");
}
