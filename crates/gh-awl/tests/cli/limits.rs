//! Each command refuses an input past its limit, and does so under a cap on memory and processor time.

#![cfg(target_os = "linux")]

use std::fs::{self, File};

use crate::harness::{Project, run};

/// Far more than the cap allows to be read. The file is sparse, so it takes no room.
const HUGE: u64 = 8 << 30;
const CAPS: &str = "ulimit -d 700000 -t 20";

/// The file that is too large, the command, and the limit that it must name.
const CASES: &[(&str, &str, &str)] = &[
    (".github/workflows/job.md", "awl compile --offline", "2 MiB"),
    (".github/workflows/job.md", "awl fix", "2 MiB"),
    (".github/workflows/job.md", "awl explain job", "2 MiB"),
    (".github/workflows/job.md", "awl migrate --offline", "2 MiB"),
    (".github/workflows/shared/a.md", "awl compile --offline", "2 MiB"),
    (".github/workflows/job.lock.yml", "awl list", "2 MiB"),
    (".github/workflows/aw.json", "awl compile --offline", "2 MiB"),
    (".github/aw/awl.json", "awl compile --offline", "2 MiB"),
    (".github/aw/actions-lock.json", "awl compile --offline", "2 MiB"),
    ("other.md", "awl add ./other.md --offline", "2 MiB"),
    ("a.test.yml", "awl test a.test.yml", "8 MiB"),
    ("event.json", "awl test a.test.yml", "1 MiB"),
    ("event.json", "AWL_POLICY='version: 1' GITHUB_EVENT_PATH=event.json awl stage activation", "32 MiB"),
    ("event.json", "GITHUB_EVENT_PATH=event.json awl route", "32 MiB"),
    ("record/activation.json", "awl audit record", "128 MiB"),
    ("text", "awl sanitize < text", "64 MiB"),
];

#[test]
fn an_input_past_its_limit_is_refused_by_name() {
    for (file, command, limit) in CASES {
        let project = Project::with_workflow("---\non: issues\nimports: [shared/a.md]\n---\nGo.\n");
        project.write(".github/workflows/shared/a.md", "First.\n").write(".gitignore", "event.json");
        project
            .write("a.test.yml", "workflow: job\nevent: {payload: event.json}\nagent: []\nexpect: {outcome: applied}\n")
            .write(file, "");
        project.git(&["init", "-q"]);
        File::create(project.root.join(file)).unwrap().set_len(HUGE).unwrap();

        let script = format!(r#"{CAPS}; awl() {{ "$0" "$@"; }}; {command}"#);
        let ran = run(project.program("bash").args(["-c", &script, env!("CARGO_BIN_EXE_awl")]), "");
        assert!(ran.status == 1 && ran.to_string().contains(limit), "{command}, with {file}: {ran}");
        assert_eq!(fs::metadata(project.root.join(file)).unwrap().len(), HUGE, "{command} changed {file}");
    }
}
