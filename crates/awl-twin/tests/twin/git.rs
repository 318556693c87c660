//! The twin's own git objects and rules, checked by the git program.

use std::fs;
use std::path::Path;
use std::process::Command;

use awl_github::route;
use awl_twin::{Grant, Twin, World};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{REPO, job, start};

/// What git printed: its output, or its messages if it failed.
fn try_git(folder: &Path, arguments: &str) -> Result<String, String> {
    let mut git = Command::new("git");
    git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_TERMINAL_PROMPT", "0");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
    let output = git.current_dir(folder).output().expect("git is installed");
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn git(folder: &Path, arguments: &str) -> String {
    try_git(folder, arguments).unwrap_or_else(|error| panic!("git {arguments}: {error}"))
}

fn remote(twin: &Twin, level: &str) -> String {
    let token = twin.token(Grant::job(REPO, &[("contents", level)]));
    format!("{}/{REPO}.git", twin.url().replace("://", &format!("://x-access-token:{token}@")))
}

fn clone(twin: &Twin, options: &str) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    git(folder.path(), &format!("clone {options} {} .", remote(twin, "write")));
    folder
}

fn commit(folder: &Path, path: &str, content: &str) {
    let file = folder.join(path);
    file.parent().map(fs::create_dir_all).and(fs::write(file, content).ok()).expect("the file is written");
    git(folder, "add -A");
    git(folder, "commit -m Change");
}

#[test]
fn git_accepts_the_objects_that_the_twin_makes() {
    let twin =
        start("{visibility: private, files: {a.b: '1', a/b: '2', a-b: '3', é: '4'}, pull-requests: [{state: merged}]}");
    let copy = clone(&twin, "-q");
    git(copy.path(), "fsck --strict");
    assert_eq!(Some(git(copy.path(), "rev-parse HEAD")), twin.resolve(REPO, "main"));
    assert_eq!(git(copy.path(), "rev-list --count HEAD"), "3");
    assert!(try_git(copy.path(), &format!("ls-remote {}/{REPO}.git", twin.url())).is_err());
}

#[test]
fn a_push_follows_the_same_rules_as_the_api() {
    let twin = start("{protected-branches: [main], pull-requests: [{state: merged}]}");
    let copy = clone(&twin, "--depth=1");
    commit(copy.path(), "new.txt", "pushed");
    let refusal = |arguments: &str| try_git(copy.path(), arguments).unwrap_err();
    assert!(refusal(&format!("push {} HEAD:refs/heads/fix", remote(&twin, "read"))).contains("403"));
    assert!(refusal("push origin HEAD:main").contains("Protected branch"));
    assert_eq!(twin.writes(), []);

    git(copy.path(), "push origin HEAD:refs/heads/fix HEAD:refs/awl/runtime/x");
    assert_eq!(twin.file(REPO, "fix", "new.txt").unwrap(), "pushed");
    assert_eq!(twin.writes()[0].body["refs"][1]["ref"], "refs/awl/runtime/x");
    commit(copy.path(), ".github/workflows/a.yml", "on: push");
    assert!(refusal("push origin HEAD:fix").contains("without `workflows` permission"));
}

#[tokio::test]
async fn a_seeded_repository_is_served_at_any_commit_and_left_as_it_was() {
    let source = TempDir::new().unwrap();
    git(source.path(), "init -b trunk");
    commit(source.path(), "docs/a b.md", "first");
    let first = git(source.path(), "rev-parse HEAD");
    commit(source.path(), "docs/a b.md", "second");
    git(source.path(), "gc -q");
    let before = git(source.path(), "count-objects -v");

    let twin = Twin::start_from(&World::parse("pull-requests: [{}]").unwrap(), source.path()).unwrap();
    let github = job(&twin, &[("contents", "read")]);
    let file = || github.get(route!("/repos/{repo}/contents/{path*}", REPO, "docs/a b.md")).raw();
    assert_eq!(file().bytes().await.unwrap(), "second");
    assert_eq!(file().query("ref", first).bytes().await.unwrap(), "first");
    git(clone(&twin, "-q").path(), "fsck --strict");
    assert_eq!(git(source.path(), "count-objects -v"), before);
}

#[tokio::test]
async fn a_tree_built_over_the_api_has_the_id_that_git_gives_it() {
    let twin = start("files: {keep/a: '1', gone/b: '2', was-file: '3'}");
    let copy = clone(&twin, "-q");
    let base = git(copy.path(), "rev-parse HEAD^{tree}");
    git(copy.path(), "rm gone/b was-file");
    commit(copy.path(), "was-file/inner", "4");
    git(copy.path(), "update-index --chmod=+x keep/a");
    let entries = json!([
        {"path": "gone/b", "mode": "100644", "sha": null},
        {"path": "was-file", "mode": "100644", "sha": null},
        {"path": "was-file/inner", "mode": "100644", "content": "4"},
        {"path": "keep/a", "mode": "100755", "content": "1"},
    ]);
    let request = job(&twin, &[("contents", "write")]).post(route!("/repos/{repo}/git/trees", REPO));
    let tree: Value = request.body(&json!({"base_tree": base, "tree": entries})).json().await.unwrap();
    assert_eq!(tree["sha"], git(copy.path(), "write-tree"));
}

#[tokio::test]
async fn git_can_apply_the_diff_of_a_pull_request() {
    let twin = start(
        r#"{files: {a: "1\n\n2\n", b: x}, pull-requests: [{head: fix, files: {a: "1\n\n3", b: null, c/d: "new\n"}}]}"#,
    );
    let request = job(&twin, &[]).get(route!("/repos/{repo}/pulls/1", REPO)).accept("application/vnd.github.diff");
    let copy = clone(&twin, "-q");
    fs::write(copy.path().join(".git/change.diff"), request.bytes().await.unwrap()).unwrap();
    git(copy.path(), "apply --index .git/change.diff");
    assert_eq!(git(copy.path(), "write-tree"), git(copy.path(), "rev-parse origin/fix^{tree}"));
}
