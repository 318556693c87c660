//! With `head-repo`, the branch is in a fork that only an account of its own can write to.

use serde_json::json;

use super::{EDIT, PULL, assert_pushed_as_committed, head};
use crate::bench::{Bench, ON_DEMAND, REPO, WORLD, app};

fn with_fork(fork: &str, keys: &serde_json::Value) -> Bench {
    let mut settings = keys.clone();
    settings["head-repo"] = fork.into();
    let mut push = settings.clone();
    push["target"] = "*".into();
    let outputs = json!({ "create-pull-request": settings, "push-to-pull-request-branch": push });
    let others = format!("repositories: [{{repository: {fork}, fork: true, visibility: private}}]");
    let bench =
        Bench::with_world(&outputs.to_string(), ON_DEMAND, &WORLD.replace("repositories: [octo/other]", &others));
    bench.checkout("").shell(EDIT);
    bench
}

#[tokio::test]
async fn a_pull_request_is_opened_from_the_fork_and_later_pushed_to_there() {
    for (fork, keys) in [
        ("robot/demo", json!({ "head-github-token": "personal-token" })),
        ("octo/copy", json!({ "head-github-app": app() })),
    ] {
        let mut bench = with_fork(fork, &keys);
        bench.propose("create_pull_request", PULL).await;
        assert!(bench.apply().await.starts_with("applied"));
        let pull = bench.get("pulls/12");
        assert_eq!(
            (&pull["head"]["repo"]["full_name"], &pull["user"]["login"]),
            (&json!(fork), &json!("github-actions[bot]"))
        );
        let (branch, tip) = (pull["head"]["ref"].as_str().unwrap(), pull["head"]["sha"].as_str().unwrap());
        assert_eq!((bench.twin.resolve(fork, branch).as_deref(), bench.twin.resolve(REPO, branch)), (Some(tip), None));
        bench.run.context.attempt = 2;
        assert!(bench.apply().await.starts_with("already in place"));

        bench.restart(101, 1);
        let source = bench.twin.git_dir(fork).unwrap();
        bench.shell(&format!(
            "git fetch -q {} {branch}; git reset -q --hard FETCH_HEAD; touch a; git add a; git commit -qm A",
            source.display()
        ));
        bench.propose("push_to_pull_request_branch", "{pull_request_number: 12}").await;
        let report = bench.apply().await;
        assert!(report.starts_with("applied") && bench.twin.file(fork, branch, "a").is_some(), "{report}");
        assert_eq!(head(&bench, 12)["tree"]["sha"], bench.shell("git rev-parse HEAD^{tree}"));
    }
}

#[tokio::test]
async fn a_pull_request_from_the_repository_itself_is_still_pushed_to_there() {
    let bench = with_fork("robot/demo", &json!({ "head-github-token": "personal-token" }));
    bench.shell("git switch -q feature; touch a; git add a; git commit -qm A");
    bench.propose("push_to_pull_request_branch", "{pull_request_number: 9}").await;
    assert!(bench.apply().await.ends_with("PATCH git/refs/heads/feature\n"));
    assert_pushed_as_committed(&bench, 9);
}
