//! Code changes: what is measured, what is refused, and that what is pushed is what was checked.

use awl_outputs::Clearance;
use awl_text::Redactor;
use insta::assert_snapshot;

use crate::bench::{Bench, ON_DEMAND, ON_ISSUE, ON_PULL, REPO, WORLD};

const PULL: &str = "{title: T, body: B}";
const EDIT: &str = "git switch -qc work; echo 'fn three() {}' >> src/lib.rs; git commit -qam 'Add three'";

fn opening(settings: &str, script: &str) -> Bench {
    let bench = Bench::new(&format!("create-pull-request: {settings}"), ON_DEMAND);
    bench.checkout("--depth 1").shell(script);
    bench
}

/// The head commit of a pull request.
fn head(bench: &Bench, number: u64) -> serde_json::Value {
    let pull = bench.get(&format!("pulls/{number}"));
    bench.get(&format!("git/commits/{}", pull["head"]["sha"].as_str().expect("a commit")))
}

#[track_caller]
fn assert_pushed_as_committed(bench: &Bench, number: u64) {
    let head = head(bench, number);
    assert_eq!(head["tree"]["sha"], bench.shell("git rev-parse HEAD^{tree}"));
    assert_eq!(head["verification"]["verified"], true);
}

#[tokio::test]
async fn renames_copies_binaries_modes_links_and_odd_names_arrive_signed_and_whole() {
    let bench = opening(
        "{}",
        r#"git mv src/old.rs src/new.rs; cp src/lib.rs src/copy.rs; git add -A; git commit -qm Move
        printf '\0\1\2\377' > image.bin; : > empty; printf 'a\r\nb' > crlf.txt; printf '\351t\351' > latin.txt
        echo x > 'sp ace "é".txt'; echo y > "$(printf 'line\nbreak')"; echo z > ./-rf; ln -s src/lib.rs link
        chmod +x src/lib.rs; git add -A; git update-index --add --cacheinfo 160000,1234567890123456789012345678901234567890,module
        git commit -qm 'Add oddities'
        git rm -qr tests link; echo file > tests; mkdir link; echo in > link/file; git add tests link; git commit -qm 'Trade places'
        echo uncommitted >> src/lib.rs"#,
    );
    assert!(bench.propose("create_pull_request", PULL).await.contains("not committed were left out"));
    assert!(bench.apply().await.starts_with("applied"));
    assert_pushed_as_committed(&bench, 12);
    assert_eq!(bench.get("pulls/12/commits").as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn a_base_that_moves_after_a_shallow_clone_loses_nothing() {
    let bench = opening("{}", EDIT);
    bench.propose("create_pull_request", PULL).await;
    bench.twin.commit(REPO, "main", &[("src/lib.rs", b"rewritten\n")]).unwrap();
    assert!(bench.apply().await.starts_with("applied"));
    assert_pushed_as_committed(&bench, 12);
    assert_eq!(head(&bench, 12)["parents"][0]["sha"], bench.shell("git rev-parse HEAD^"));
}

#[tokio::test]
async fn a_full_clone_stays_full() {
    let bench = Bench::new("create-pull-request:", ON_DEMAND);
    bench.twin.commit(REPO, "main", &[("second.txt", b"2\n")]).unwrap();
    bench.checkout("").shell(EDIT);
    let state = "git rev-parse --is-shallow-repository; git rev-list --count --all; git for-each-ref";
    let before = bench.shell(state);
    bench.propose("create_pull_request", PULL).await;
    assert_eq!(bench.shell(state), before);
}

#[tokio::test]
async fn a_push_is_measured_against_the_pull_requests_head() {
    let bench = Bench::new(
        "push-to-pull-request-branch: {max-patch-size: 1, max-patch-files: 1, target: 9, max: 2, commit-title-suffix: ' [bot]'}",
        ON_DEMAND,
    );
    bench.twin.commit(REPO, "feature", &[("large.txt", &b"line\n".repeat(10_000)), ("package.json", b"{}")]).unwrap();
    bench.checkout("").shell("git switch -q feature; echo small >> large.txt; git commit -qam Small");
    bench.propose("push_to_pull_request_branch", "{}").await;
    bench.shell("echo more > more.txt; git add .; git commit -qm More");
    bench.propose("push_to_pull_request_branch", "{}").await;
    assert_snapshot!(bench.apply().await, @r"
    applied: push to #9, changing `large.txt`
    applied: push to #9, changing `more.txt`
      PATCH git/refs/heads/feature
      PATCH git/refs/heads/feature
    ");
    assert_pushed_as_committed(&bench, 9);
    assert!(head(&bench, 9)["message"].as_str().unwrap().starts_with("More [bot]\n"));
}

#[tokio::test]
async fn a_merge_of_the_base_is_published_and_only_its_own_part_is_measured() {
    let bench = Bench::new("push-to-pull-request-branch: {allowed-files: ['src/*']}", ON_PULL);
    bench.twin.commit(REPO, "main", &[("package.json", b"{}\n"), ("src/lib.rs", b"fn uno() {}\n")]).unwrap();
    bench.checkout("").shell(
        "git switch -q feature; git merge -q origin/main || true; echo resolved > src/lib.rs; git commit -qam Merge",
    );
    bench.propose("push_to_pull_request_branch", "{}").await;
    assert_snapshot!(bench.apply().await, @r"
    applied: push to #9, changing `src/lib.rs`
      PATCH git/refs/heads/feature
    ");
    assert_pushed_as_committed(&bench, 9);
    assert_eq!(head(&bench, 9)["parents"][1]["sha"], bench.shell("git rev-parse origin/main"));
}

#[tokio::test]
async fn a_merge_cannot_hide_a_change() {
    let bench = Bench::new("push-to-pull-request-branch:", ON_PULL);
    bench.twin.commit(REPO, "main", &[("package.json", b"{}\n")]).unwrap();
    bench.checkout("").shell("git switch -q feature; git merge -q -s ours origin/main -m Merge");
    assert_snapshot!(bench.refusal("push_to_pull_request_branch", "{}").await, @r"`package.json` may not be changed, being protected; rewrite your commits without that, and call again.");

    // A commit that the agent only pretends to have fetched.
    bench.shell("git reset -q --hard origin/feature; git update-ref refs/remotes/origin/main origin/next; git merge -q origin/main -m Merge");
    bench.propose("push_to_pull_request_branch", "{}").await;
    let report = bench.apply().await;
    assert!(
        report.starts_with("failed") && report.contains("not from the base branch") && !report.contains("PATCH"),
        "{report}"
    );
}

#[tokio::test]
async fn commits_that_are_not_on_the_base_are_not_smuggled_in() {
    let bench = Bench::new("create-pull-request:", ON_DEMAND);
    bench.checkout("--depth 1 --branch next").shell(EDIT);
    bench.propose("create_pull_request", PULL).await;
    assert!(bench.apply().await.starts_with("applied"));
    let files = bench.get("pulls/12/files");
    assert_eq!(files.as_array().unwrap().iter().map(|file| &file["filename"]).collect::<Vec<_>>(), ["src/lib.rs"]);
}

#[tokio::test]
async fn work_on_what_the_runs_pull_request_adds_is_proposed_to_its_branch() {
    let bench = Bench::new("create-pull-request:", ON_PULL);
    bench.checkout("--depth 1 --branch feature").shell(EDIT);
    bench.propose("create_pull_request", PULL).await;
    assert!(bench.apply().await.starts_with("applied"));
    assert_eq!(bench.get("pulls/12")["base"]["ref"], "feature");
    assert_pushed_as_committed(&bench, 12);
}

#[tokio::test]
async fn limits_are_enforced_while_the_agent_can_react() {
    let mut refusals = Vec::new();
    for (settings, script) in [
        ("{protected-files: blocked}", "echo x >> README.md"),
        (
            "{protected-files: blocked}",
            "mkdir a; echo x > a/Package.json; git add .; git commit -qm Add; git rm -qr a; echo x > b",
        ),
        ("{protected-files: blocked}", "ln -s src .claude"),
        ("{}", "echo x >> .github/workflows/worker.yml"),
        ("{allowed-files: ['docs/**.md']}", "mkdir -p docs/a; echo x > docs/a/b.md; echo x > docs/c.txt"),
        ("{max-patch-files: 2}", "touch a b c"),
        ("{max-patch-size: 1}", "head -c 2000 /dev/zero > zeros"),
        ("{allowed-branches: ['fix/*']}", "touch a"),
        ("{}", r#"touch "$(printf 'caf\351')""#),
        ("{}", "touch a; git add a; git commit -qm 'Fixes other/repo#1'; touch b"),
    ] {
        let bench = opening(settings, &format!("{script}; git add -A; git commit -qm Change"));
        refusals.push(bench.refusal("create_pull_request", PULL).await);
    }
    refusals.push(opening("{}", "echo x > a").refusal("create_pull_request", PULL).await);
    assert_snapshot!(refusals.join("\n"), @r#"
    `README.md` may not be changed, being protected; rewrite your commits without that, and call again.
    `a/Package.json` may not be changed, being protected; rewrite your commits without that, and call again.
    `.claude` may not be changed, being protected; rewrite your commits without that, and call again.
    `.github/workflows/worker.yml` may not be changed, being protected; rewrite your commits without that, and call again.
    `docs/c.txt` may not be changed, only `docs/**.md`; rewrite your commits without that, and call again.
    the commits touch 3 files, and may touch 2; make a smaller change.
    the patch is over the limit of 1 KB; leave out generated files, or make a smaller change.
    the branch must be named like `fix/*`; pass such a name as `branch`.
    the name "caf�" is not UTF-8, so GitHub's API cannot carry it: rename the file.
    a commit message would close an issue of another repository; reword it.
    there is no new commit, only uncommitted changes; `git add` and `git commit` yours, and call again.
    "#);
}

#[tokio::test]
async fn excluded_files_are_left_out() {
    let script = format!("{EDIT}; mkdir dist; touch dist/a package-lock.json; git add .; git commit -qm Build");
    let bench = opening("{excluded-files: ['dist/**', '**/*-lock.json'], protected-files: blocked}", &script);
    bench.propose("create_pull_request", PULL).await;
    bench.apply().await;
    assert_eq!(head(&bench, 12)["tree"]["sha"], bench.shell("git rev-parse HEAD^^{tree}"));
}

#[tokio::test]
async fn the_body_warns_of_weakened_tests_and_closes_only_its_own_issues() {
    let bench = Bench::new("create-pull-request: {max: 2}", ON_ISSUE);
    bench.checkout("--depth 1").shell(
        r#"git switch -qc weak; sed -i.bak 's|assert|// assert|; s|^fn one|#[ignore]\nfn one|' tests/one.rs; rm tests/*.bak
        echo '{"scripts": {"postinstall": "x"}}' > package.json; git add .; git commit -qm Weaken
        git switch -qc gone main; git rm -q tests/one.rs; git commit -qm Delete"#,
    );
    bench.propose("create_pull_request", "{title: T, body: 'Fixes #8', branch: weak}").await;
    bench.propose("create_pull_request", "{title: T, body: 'Closes other/repo#1', branch: gone}").await;
    assert_snapshot!([bench.apply().await, bench.body("pulls/12"), bench.body("pulls/13")].join("\n=====\n"), @r#"
    applied: open the pull request "T", which changes `package.json`, `tests/one.rs`
      (the review is a comment, since the pull request has the same author)
    applied: open the pull request "T", which changes `tests/one.rs`
      (`body` was sanitized: quoted 1 closing keyword: Closes)
      POST git/refs
      POST pulls
      POST pulls/12/reviews
      POST git/refs
      POST pulls

    =====
    > [!WARNING]
    > Look at these before you trust this change or its checks.
    > - Changes protected files: `package.json`
    > - Skips tests: `tests/one.rs`
    > - Removes assertions: `tests/one.rs`
    > - Edits install scripts: `package.json`

    Fixes #8

    > Written by an AI agent in [Job](https://github.com/octo/demo/actions/runs/100)

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… create-pull-request so_… -->
    =====
    > [!WARNING]
    > Look at these before you trust this change or its checks.
    > - Deletes tests: `tests/one.rs`

    `Closes` other/repo#1

    Fixes #7

    > Written by an AI agent in [Job](https://github.com/octo/demo/actions/runs/100)

    <!-- gh-aw-workflow-id: job -->
    <!-- awl-write: 100.… create-pull-request so_… -->
    "#);
}

#[tokio::test]
async fn a_personal_token_signs_plain_files_and_refuses_the_rest() {
    let settings = "{github-token: personal-token, fallback-as-issue: false}";
    let bench = opening(settings, &format!("{EDIT}; git mv src/old.rs new.rs; git commit -qm Move"));
    bench.propose("create_pull_request", PULL).await;
    assert_snapshot!(bench.apply().await, @r#"
    applied: open the pull request "T", which changes `new.rs`, `src/lib.rs`, `src/old.rs`
      POST git/refs
      mutation CreateCommitOnBranch
      mutation CreateCommitOnBranch
      POST pulls
    "#);
    assert_pushed_as_committed(&bench, 12);

    let mut bench = opening(settings, "chmod +x src/lib.rs; git commit -qam Mode");
    bench.propose("create_pull_request", PULL).await;
    let report = bench.apply().await;
    assert!(report.starts_with("failed") && report.contains("cannot sign") && !report.contains("POST"), "{report}");
    bench.run.outputs.complete("job");
    bench.restart(101, 1);
    assert_snapshot!(bench.refusal("create_pull_request", PULL).await, @r"GitHub cannot sign an executable file, a link or a submodule for this workflow's token; rewrite your commits without that, and call again.");

    let bench =
        opening("{github-token: personal-token, signed-commits: false}", "chmod +x src/lib.rs; git commit -qam Mode");
    bench.propose("create_pull_request", PULL).await;
    bench.apply().await;
    assert_eq!(head(&bench, 12)["author"]["name"], "Agent");
}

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
async fn a_personal_token_that_is_cut_off_between_commits_resumes() {
    let settings = "{github-token: personal-token, fallback-as-issue: false}";
    let script = format!("{EDIT}; touch a; git add a; git commit -qm A; touch b; git add b; git commit -qm B");
    let agent = opening(settings, &script);
    agent.propose("create_pull_request", PULL).await;
    let (handover, before) = (agent.handover(), agent.twin.request_count());
    agent.apply().await;
    for nth in 1..=agent.twin.request_count() - before {
        let mut bench = Bench::new(&format!("create-pull-request: {settings}"), ON_DEMAND);
        bench.twin.inject(nth, awl_twin::Fault::Stall);
        tokio::select! {
            _ = bench.write(&handover, &Clearance::Clean) => {}
            () = bench.twin.stalled() => {}
        }
        bench.run.context.attempt = 2;
        bench.write(&handover, &Clearance::Clean).await.unwrap();
        let commit = "mutation CreateCommitOnBranch";
        assert_eq!(bench.new_writes(), ["POST git/refs", commit, commit, commit, "POST pulls"], "request {nth}");
    }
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

#[tokio::test]
async fn a_named_branch_is_overwritten_only_when_asked_and_never_somebody_elses() {
    let mut reports = Vec::new();
    for (settings, branch) in
        [("false", "ready"), ("true", "feature"), ("true", "next"), ("true, base-branch: next", "main")]
    {
        let bench = opening(
            &format!("{{fallback-as-issue: false, preserve-branch-name: true, recreate-ref: {settings}}}"),
            EDIT,
        );
        bench.propose("create_pull_request", &format!("{{title: T, body: B, branch: {branch}}}")).await;
        reports
            .push(bench.apply().await.lines().filter(|line| !line.contains("is kept")).collect::<Vec<_>>().join("\n"));
    }
    assert_snapshot!(reports.join("\n\n"), @r#"
    failed: open the pull request "T", which changes `src/lib.rs`
      (the branch `ready` exists already)

    failed: open the pull request "T", which changes `src/lib.rs`
      (the branch `feature` exists already)

    applied: open the pull request "T", which changes `src/lib.rs`
      PATCH git/refs/heads/next
      POST pulls

    failed: open the pull request "T", which changes `src/lib.rs`
      (the branch `main` exists already)
    "#);
}

#[tokio::test]
async fn stacked_pull_requests_each_hold_their_own_commits() {
    let bench = opening("{max: 2, github-token-for-extra-empty-commit: personal-token}", EDIT);
    bench.propose("create_pull_request", PULL).await;
    bench.shell("git switch -qc more; touch more; git add .; git commit -qm More");
    bench.propose("create_pull_request", "{title: More, body: B, base: work}").await;
    assert_snapshot!(bench.apply().await, @r#"
    applied: open the pull request "T", which changes `src/lib.rs`
    applied: open the pull request "More", which changes `more`
      POST git/refs
      POST pulls
      mutation CreateCommitOnBranch
      POST git/refs
      POST pulls
      mutation CreateCommitOnBranch
    "#);
    assert_eq!(bench.get("pulls/13")["base"]["ref"], bench.get("pulls/12")["head"]["ref"]);
    assert_eq!(bench.get("pulls/13/files").as_array().unwrap().len(), 1);
    assert_pushed_as_committed(&bench, 13);
}

#[tokio::test]
async fn no_change_is_skipped_failed_or_opened_as_the_workflow_says() {
    let mut reports = Vec::new();
    for settings in ["{}", "{if-no-changes: error}", "{allow-empty: true}"] {
        let bench = opening(settings, "true");
        bench.propose("create_pull_request", PULL).await;
        reports.push(bench.apply().await);
    }
    assert_snapshot!(reports.join("\n"), @r#"
    skipped: open the pull request "T", which changes nothing
      (there is nothing to push)
      (the commits change nothing)

    failed: open the pull request "T", which changes nothing
      (there is nothing to push, and `if-no-changes` is `error`)
      (the commits change nothing)

    applied: open the pull request "T", which changes nothing
      (the commits change nothing)
      POST git/refs
      POST pulls
    "#);
}

#[tokio::test]
async fn the_fixed_checks_read_every_commit_and_pass_ordinary_text() {
    let token = format!("ghp_{}", "Q7WZ2KD9XM4TB6RJ3".repeat(3));
    let mut findings = Vec::new();
    for script in [
        format!("echo {token} > a; git add a; git commit -qm Add; echo gone > a"),
        format!(r"printf '\0\0\0\0\0\0\0\0{token}\0' > a.bin"),
        "echo 'if (admin) { // \u{202e} }' > a.js".into(),
        "echo 'pass\u{200d}word' > a.js".into(),
        "echo '😀\u{fe00}\u{fe01}\u{fe02}' > a.js".into(),
        "echo '\u{feff}👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3} می\u{200c}خواهم' > a.txt".into(),
    ] {
        let bench = opening("{}", &format!("{script}; git add -A; git commit -qm Change"));
        bench.propose("create_pull_request", PULL).await;
        findings.push(format!(
            "{:?}",
            bench.handover().review(&bench.run.outputs, &Redactor::default()).unwrap().findings()
        ));
    }
    assert_snapshot!(findings.join("\n"), @r#"
    ["the change to \"a\" holds something shaped like a credential (GitHub token)"]
    ["the change to \"a.bin\" holds something shaped like a credential (GitHub token)"]
    ["the change to \"a.js\" adds the hidden character U+202E"]
    ["the change to \"a.js\" adds the hidden character U+200D"]
    ["the change to \"a.js\" adds the hidden character U+FE01"]
    []
    "#);
}

#[tokio::test]
async fn the_patch_that_detection_reads_is_one_that_git_applies() {
    let bench = Bench::new("create-pull-request:", ON_DEMAND);
    let lines: String = (1..60).map(|line| format!("{line}\n")).collect();
    bench.twin.commit(REPO, "main", &[("lines.txt", lines.as_bytes())]).unwrap();
    bench.checkout("").shell(
        r"sed -i.bak '1d; s/^20$/x/; s/^25$/y\nz/; 50d' lines.txt; rm *.bak; printf end >> lines.txt; git mv src/old.rs 'a b.rs'
        git rm -q tests/one.rs; echo new > new; chmod +x src/lib.rs; git add -A; git commit -qm Change",
    );
    bench.propose("create_pull_request", PULL).await;
    let review = bench.handover().review(&bench.run.outputs, &Redactor::default()).unwrap();
    std::fs::write(bench.record().join("patch"), &review.patches[0]).unwrap();
    let applied = bench.shell(
        "git rev-parse HEAD^{tree}; git reset -q --hard HEAD^; git apply --index ../record/patch; git write-tree",
    );
    assert_eq!(applied.lines().next(), applied.lines().nth(1));
}
