//! What a change may hold.

use insta::assert_snapshot;

use super::{EDIT, PULL, head, opening};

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
async fn a_change_that_is_far_too_large_is_refused_before_it_is_read() {
    // It is past what could be read at all, and that would be another refusal.
    let bench = opening(
        "{}",
        "dd if=/dev/null of=huge bs=1048576 seek=140 2>/dev/null; git -c core.compression=1 add huge; git commit -qm Huge",
    );
    assert!(bench.refusal("create_pull_request", PULL).await.starts_with("the patch is over the limit of 4096 KB"));
    let bench = opening("{}", "for n in $(seq 101); do git commit -q --allow-empty -m $n; done");
    assert_eq!(bench.refusal("create_pull_request", PULL).await, "the change has more than 100 commits: squash them.");
}

#[tokio::test]
async fn a_commit_message_cannot_hold_a_temporary_id() {
    let bench = opening("{}", "touch a; git add a; git commit -qm 'Part of #aw_later'");
    assert!(
        bench.refusal("create_pull_request", PULL).await.starts_with("the commits hold the temporary id `#aw_later`")
    );
}
