//! The commits that reach GitHub are the agent's own, whole and signed.

use awl_outputs::Clearance;
use awl_twin::Fault;
use insta::assert_snapshot;

use super::{EDIT, PULL, assert_pushed_as_committed, head, opening};
use crate::bench::{Bench, ON_DEMAND, ON_PULL, REPO};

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
async fn a_personal_token_that_is_cut_off_between_commits_resumes() {
    let settings = "{github-token: personal-token, fallback-as-issue: false}";
    let script = format!("{EDIT}; touch a; git add a; git commit -qm A; touch b; git add b; git commit -qm B");
    let agent = opening(settings, &script);
    agent.propose("create_pull_request", PULL).await;
    let (handover, before) = (agent.handover(), agent.twin.request_count());
    agent.apply().await;
    for nth in 1..=agent.twin.request_count() - before {
        let mut bench = Bench::new(&format!("create-pull-request: {settings}"), ON_DEMAND);
        bench.twin.inject(nth, Fault::Stall);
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
async fn nothing_is_pushed_if_github_builds_another_tree_or_does_not_sign() {
    let agent = opening("{fallback-as-issue: false}", EDIT);
    agent.propose("create_pull_request", PULL).await;
    let (handover, before) = (agent.handover(), agent.twin.request_count());
    agent.apply().await;
    let other = r#"{"sha": "1234567890123456789012345678901234567890", "verification": {"verified": false}}"#;
    for (path, words) in [("/git/trees", "not the checked"), ("/git/commits", "did not sign")] {
        let bench = Bench::new("create-pull-request: {fallback-as-issue: false}", ON_DEMAND);
        let earlier =
            agent.twin.exchanges()[before..].iter().position(|exchange| exchange.path.ends_with(path)).unwrap();
        bench.twin.inject(earlier + 1, Fault::Answer(201, other));
        let receipt = bench.write(&handover, &Clearance::Clean).await.unwrap().receipts.remove(0);
        assert!(receipt.notes[0].contains(words) && receipt.notes[1].starts_with("the work is kept"), "{receipt:?}");
        assert_eq!(bench.new_writes(), [""; 0]);
    }
}
