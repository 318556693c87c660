//! The writing job's process is killed while GitHub has yet to answer, and the job is run again.

use awl_syntax::Config;
use awl_twin::Fault;
use awl_twin::world::from_yaml;
use serde_json::{Value as Json, json};

use super::workflow::{GitHub, Workflow, call};

const DISPATCH: &str = "POST actions/workflows/worker.yml/dispatches";

/// Kills the first attempt once its `nth` request has taken effect, and returns its log.
async fn kill_at(nth: usize, github: &GitHub<'_>, report: &Json) -> String {
    github.twin.inject(nth, Fault::Stall);
    let mut stage = tokio::process::Command::from(github.writing_stage(report, 1)).spawn().unwrap();
    tokio::select! {
        () = github.twin.stalled() => stage.start_kill().unwrap(),
        status = stage.wait() => panic!("the stage ended before request {nth}: {status:?}"),
    }
    let output = stage.wait_with_output().await.unwrap();
    assert_eq!(output.status.code(), None, "it was not the signal that ended it");
    String::from_utf8(output.stdout).unwrap()
}

fn compile(about: &str, outputs: &str) -> Workflow {
    Workflow::compile(about, json!({"safe-outputs": from_yaml::<Json>(outputs).unwrap()}))
}

#[tokio::test]
async fn a_kill_at_any_request_repeats_no_write_and_loses_none_that_can_be_looked_up() {
    let outputs = "{create-issue: {max: 2}, add-comment: {target: '*'}, add-labels: , update-issue: {target: 7},
        close-issue: {target: 8}, create-discussion: {min-body-length: 1}, create-pull-request: {labels: [bug]},
        push-to-pull-request-branch: , create-pull-request-review-comment: , dispatch-workflow: [worker]}";
    let workflow = compile("pull-request", outputs);
    let report = workflow.try_turns(&[
        call("create_issue", "{title: Parent, body: B, temporary_id: aw_one}"),
        call("create_issue", "{title: Child, body: 'Of #aw_one', parent: aw_one}"),
        call("add_comment", "{body: B, item_number: aw_one}"),
        call("add_labels", "{labels: [bug]}"),
        call("update_issue", "{body: More.}"),
        call("close_issue", "{body: Bye.}"),
        call("create_discussion", "{title: T, body: B}"),
        json!({"shell": "git switch -qc new && touch a && git add a && git commit -qm A"}),
        call("create_pull_request", "{title: T, body: B}"),
        json!({"shell": "git switch -qc more HEAD^ && touch b && git add b && git commit -qm B"}),
        call("push_to_pull_request_branch", "{}"),
        call("create_pull_request_review_comment", "{path: src/lib.rs, line: 2, body: B}"),
        call("worker", "{}"),
    ]);
    assert_eq!(report["reason"], "writes: 11 applied", "{report:#}");

    let undisturbed = workflow.start_github();
    undisturbed.write(&report, 1);
    let (requests, expected) = (undisturbed.twin.request_count(), undisturbed.writes());
    assert!(requests > 30 && expected.iter().any(|write| write == DISPATCH), "{requests} requests: {expected:#?}");

    for nth in 1..=requests {
        let github = workflow.start_github();
        kill_at(nth, &github, &report).await;
        // The dispatch cannot be looked up, so only the first attempt may send it.
        let was_dispatched = github.writes().iter().any(|write| write == DISPATCH);
        let log = github.write(&report, 2);
        let expected: Vec<_> = expected.iter().filter(|write| was_dispatched || *write != DISPATCH).cloned().collect();
        assert_eq!(github.writes(), expected, "killed at request {nth}:\n{log}");
        assert_eq!(
            log.lines().filter(|line| line.starts_with("| failed")).count(),
            1,
            "killed at request {nth}:\n{log}"
        );
    }
}

#[tokio::test]
async fn the_labels_of_a_killed_job_count_towards_max_when_the_agent_runs_again() {
    let workflow = compile("issue", "add-labels: {max: 2}");
    let label = |name: &str| call("add_labels", &format!("{{labels: [{name}]}}"));
    let (first, second) =
        (workflow.try_turns(&[label("question")]), workflow.try_turns(&[label("invalid"), label("wontfix")]));

    let github = workflow.start_github();
    let log = kill_at(3, &github, &first).await;
    assert_eq!(github.writes(), ["POST issues/7/labels"]);
    let job = json!({"name": "safe_outputs", "attempt": 1, "steps": {"Write": "failure"}, "log": log});
    github
        .twin
        .add_run("octo/demo", &Config::from_json(&json!({"id": 100, "attempt": 2, "jobs": [job]})).unwrap())
        .unwrap();

    let log = github.write(&as_of_attempt(2, second), 2);
    let labels = github.twin.get("/repos/octo/demo/issues/7/labels").unwrap();
    assert_eq!(
        labels.as_array().unwrap().iter().map(|label| &label["name"]).collect::<Vec<_>>(),
        ["bug", "question", "invalid"],
        "{log}"
    );
}

/// `awl try` makes only first attempts, so this dates its proposals, and the verdict on them, to a later one.
fn as_of_attempt(attempt: u32, mut report: Json) -> Json {
    let record = std::path::PathBuf::from(report["record"].as_str().unwrap());
    let file = record.join(awl_outputs::FOLDER).join("proposals.json");
    let mut manifest: Json = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    manifest["attempt"] = attempt.into();
    std::fs::write(file, manifest.to_string()).unwrap();
    let detection = report["jobs"].as_array_mut().unwrap().iter_mut().find(|job| job["name"] == "detection").unwrap();
    detection["outputs"]["digest"] = awl_outputs::Handover::read(&record).unwrap().digest().into();
    report
}
