//! Work that cannot be published as it was meant is not lost.

use awl_outputs::Clearance;
use insta::assert_snapshot;

use super::{EDIT, PULL, opening};
use crate::bench::{Bench, ON_DEMAND, ON_PULL, REPO, WORLD};

#[tokio::test]
async fn where_actions_may_not_open_pull_requests_an_issue_leads_to_the_branch() {
    let bench =
        Bench::with_world("create-pull-request:", ON_DEMAND, &format!("{WORLD}actions-may-open-pull-requests: false"));
    bench.checkout("--depth 1").shell(EDIT);
    bench.propose("create_pull_request", PULL).await;
    assert_snapshot!([bench.apply().await, bench.body("issues/12")].join("=====\n"), @r#"
    applied: open the pull request "T", which changes `src/lib.rs`
      (the work is on the branch `work-…`; open the pull request at https://github.com/octo/demo/compare/main...octo:work-…?expand=1)
      (an issue was opened instead, since POST /repos/octo/demo/pulls: GitHub answered 403 (GitHub Actions is not permitted to create or approve pull requests.); turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General)
      POST git/refs
      POST issues
    =====
    > [!NOTE]
    > The work is on the branch `work-…`. [Open the pull request](https://github.com/octo/demo/compare/main...octo:work-…?expand=1), which the workflow could not: POST /repos/octo/demo/pulls: GitHub answered 403 (GitHub Actions is not permitted to create or approve pull requests.); turn on "Allow GitHub Actions to create and approve pull requests" under Settings > Actions > General

    B

    > Written by an AI agent in [Job](https://github.com/octo/demo/actions/runs/100)

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… create-pull-request so_… -->
    "#);
}

#[tokio::test]
async fn work_that_is_not_pushed_is_kept_and_can_be_applied() {
    let script = format!(
        r"{EDIT}; echo x >> README.md; printf '\0\1' > 'a b.bin'; git rm -q src/old.rs; git add .; git commit -qm Docs"
    );
    let bench = opening("{protected-files: fallback-to-issue}", &script);
    bench.propose("create_pull_request", PULL).await;
    assert_snapshot!([bench.apply().await, bench.body("issues/12")].join("=====\n"), @r#"
    applied: open the pull request "T", which changes `README.md`, `a b.bin`, `src/lib.rs`, `src/old.rs`
      (the work is kept; to get it as a branch, run `gh run download 100 --repo octo/demo --pattern 'awl-record-safe_outputs-1*' --dir ../awl-so_… && git fetch origin … && cat ../awl-so_…/*/kept/so_….import | git fast-import && git switch kept/so_…`)
      (it touches protected files, so an issue was opened instead)
      POST issues
    =====
    > [!NOTE]
    > This change touches protected files, so it was not pushed.

    > [!WARNING]
    > Look at these before you trust this change or its checks.
    > - Changes protected files: `README.md`

    B

    To get it as a branch:

    ```sh
    gh run download 100 --repo octo/demo --pattern 'awl-record-safe_outputs-1*' --dir ../awl-so_…
    git fetch origin …
    cat ../awl-so_…/*/kept/so_….import | git fast-import
    git switch kept/so_…
    ```

    <details><summary>The patch</summary>

    ```
    From: Agent <agent@example.com>
    Subject: Add three

    diff --git a/src/lib.rs b/src/lib.rs
    --- a/src/lib.rs
    +++ b/src/lib.rs
    @@ -1,1 +1,2 @@
     fn one() {}
    +fn three() {}

    From: Agent <agent@example.com>
    Subject: Docs

    diff --git a/README.md b/README.md
    --- a/README.md
    +++ b/README.md
    @@ -1,1 +1,2 @@
     Demo
    +x
    diff --git "a/a b.bin" "b/a b.bin"
    new file mode 100644
    Binary file of 2 bytes; its readable strings follow
    diff --git a/src/old.rs b/src/old.rs
    deleted file mode 100644
    --- a/src/old.rs
    +++ /dev/null
    @@ -1,1 +0,0 @@
    -fn old() {}

    ```

    </details>

    > Written by an AI agent in [Job](https://github.com/octo/demo/actions/runs/100)

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… create-pull-request so_… -->
    "#);
    let kept = bench.record().join("kept");
    let trees = bench.shell(&format!(
        "cat {}/*.import | git fast-import --quiet; git rev-parse HEAD^{{tree}} $(git branch --list 'kept/*')^{{tree}}",
        kept.display()
    ));
    assert_eq!(trees.lines().next(), trees.lines().nth(1));
}

#[tokio::test]
async fn a_push_that_no_longer_fits_becomes_a_pull_request_or_is_kept() {
    let mut reports = Vec::new();
    for (settings, moved) in
        [("{}", "other.txt"), ("{}", "src/lib.rs"), ("{fallback-as-pull-request: false}", "src/lib.rs")]
    {
        let bench = Bench::new(&format!("push-to-pull-request-branch: {settings}"), ON_PULL);
        bench.checkout("--depth 1 --branch feature").shell(EDIT);
        bench.propose("push_to_pull_request_branch", "{message: M}").await;
        bench.twin.commit(REPO, "feature", &[(moved, b"theirs\n")]).unwrap();
        reports.push(bench.apply().await);
        assert_eq!(bench.twin.file(REPO, "feature", moved).unwrap(), &b"theirs\n"[..]);
    }
    assert_snapshot!(reports.join("\n"), @r"
    applied: push to #9, changing `src/lib.rs`
      PATCH git/refs/heads/feature

    applied: push to #9, changing `src/lib.rs`
      (a pull request to the branch was opened instead, since `src/lib.rs` has changed on the branch since the agent began)
      POST git/refs
      POST pulls

    failed: push to #9, changing `src/lib.rs`
      (`src/lib.rs` has changed on the branch since the agent began)
      (the work is kept; to get it as a branch, run `gh run download 100 --repo octo/demo --pattern 'awl-record-safe_outputs-1*' --dir ../awl-so_… && git fetch origin … && cat ../awl-so_…/*/kept/so_….import | git fast-import && git switch kept/so_…`)
    ");
}

#[tokio::test]
async fn work_that_depends_on_a_failed_write_is_kept() {
    let bench = Bench::new("{create-issue: {target-repo: octo/other}, create-pull-request: }", ON_DEMAND);
    bench.checkout("--depth 1").shell(EDIT);
    let reply = bench.propose("create_issue", PULL).await;
    let id = reply.split([' ', ':']).find(|word| word.starts_with("so_")).unwrap();
    bench.propose("create_pull_request", &format!("{{title: T, body: B, depends-on: [{id}]}}")).await;
    assert!(bench.apply().await.contains("the work is kept"));
    assert_eq!(std::fs::read_dir(bench.record().join("kept")).unwrap().count(), 2);
}

#[tokio::test]
async fn in_warn_mode_a_push_becomes_a_pull_request() {
    let bench = Bench::new("{push-to-pull-request-branch: , add-labels: }", ON_PULL);
    bench.checkout("--depth 1 --branch feature").shell(EDIT);
    bench.propose("push_to_pull_request_branch", "{message: M}").await;
    bench.propose("add_labels", "{labels: [bug]}").await;
    assert_snapshot!(bench.apply_under(&Clearance::Warned("Beware.".into())).await, @r"
    applied: push to #9, changing `src/lib.rs`
      (a pull request to the branch was opened instead, since detection did not pass it)
    blocked: add-labels
      (after a warning from detection, only what a person reviews is written)
      POST git/refs
      POST pulls
    ");
    assert!(bench.body("pulls/12").starts_with("Beware."));
}
