use std::fs;

use awl_policy::tools::ShellAccess;
use awl_twin::Turn;
use serde_json::json;

use crate::bench::Bench;

#[tokio::test]
async fn edit_replaces_one_match_and_keeps_line_endings() {
    let edit = |old: &str, new: &str| Turn::call("edit", json!({"path": "-a b/c.txt", "old": old, "new": new}));
    let bench =
        Bench::new([edit("", "one\r\ntwo\r\ntwo\r\n"), edit("two", "2"), edit("six", "6"), edit("one\ntwo", "1\n2")]);
    bench.run().await.unwrap();
    assert_eq!(
        bench.results(),
        [
            "ok: Wrote -a b/c.txt.",
            "failed: `old` is in -a b/c.txt 2 times. Include more of the text around it.",
            "failed: `old` is not in -a b/c.txt. Read the file, and copy the text exactly.",
            "ok: Edited -a b/c.txt.",
        ]
    );
    assert_eq!(fs::read_to_string(bench.path("-a b/c.txt")).unwrap(), "1\r\n2\r\ntwo\r\n");
}

#[tokio::test]
async fn read_pages_files_and_lists_folders() {
    let reads = [json!({"path": "d/f", "offset": 2, "limit": 1}), json!({"path": "d"}), json!({"file": "d/f"})];
    let bench = Bench::new(reads.map(|read| Turn::call("read", read)));
    fs::create_dir(bench.path("d")).unwrap();
    fs::write(bench.path("d/f"), "a\nb\nc\n").unwrap();
    bench.run().await.unwrap();
    let results = bench.results();
    assert_eq!(results[..2], ["ok: b\n[The file goes on. Read more with offset 3.]", "ok: f\n"]);
    assert!(results[2].starts_with("failed: ") && results[2].contains("`path` is missing"), "{}", results[2]);
}

#[tokio::test]
async fn a_link_does_not_lead_read_or_edit_to_the_host() {
    let host = tempfile::NamedTempFile::new().unwrap();
    fs::write(host.path(), "the host's").unwrap();
    let bench = Bench::new([
        Turn::call("read", json!({"path": "link"})),
        Turn::call("edit", json!({"path": "link", "new": "x"})),
    ]);
    std::os::unix::fs::symlink(host.path(), bench.path("link")).unwrap();
    bench.run().await.unwrap();
    assert!(bench.results()[0].starts_with("failed: "));
    assert_eq!(fs::read_to_string(host.path()).unwrap(), "the host's");
}

#[tokio::test]
async fn a_listed_builtin_cannot_run_another_command() {
    let scripts = ["printf -v 'a[$(touch x)]' 1", "test -v 'a[$(touch x)]'", "printf ok; touch x", "printf ok"];
    let mut bench = Bench::new(scripts.map(Turn::shell));
    bench.access.shell = ShellAccess::Only(vec!["printf".into(), "test".into()]);
    bench.run().await.unwrap();
    let refusal =
        "failed: Refused, and nothing was run: `touch x` is not an allowed command. `tools.bash` allows: printf, test.";
    assert_eq!(bench.results()[2..], [refusal, "ok: ok"]);
    assert!(!bench.path("x").exists());

    let control = Bench::new([Turn::shell(scripts[0])]);
    control.run().await.unwrap();
    assert!(control.path("x").exists());
}

#[tokio::test]
async fn a_command_that_hangs_is_ended() {
    let bench = Bench::new([Turn::call("shell", json!({"command": "sleep 600", "timeout": 1}))]);
    bench.run().await.unwrap();
    assert_eq!(bench.results(), ["failed: [ended after 1 s]"]);
}

#[tokio::test]
async fn a_server_left_in_the_background_neither_blocks_nor_dies() {
    let bench = Bench::new([Turn::shell("sleep 600 & echo $! > pid"), Turn::shell("kill $(cat pid)")]);
    bench.run().await.unwrap();
    assert_eq!(bench.results(), ["ok: (no output)"; 2]);
}
