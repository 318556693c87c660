//! A workflow's `network` and `sandbox` keys, from the source through the lock file to the agent's shell.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::harness::Project;

/// What the agent's shell commands print, under a workflow with these keys.
fn transcript(keys: &str, commands: &[&str]) -> String {
    let project = Project::with_workflow(&format!(
        "---\non: workflow_dispatch\ntools: {{bash: true}}\n{keys}\n---\nLook around.\n"
    ));
    project.write("src/a.rs", "a\n").write("src/deep/key.pem", "key\n").write("docs/b.md", "b\n");
    project.git(&["init", "-q"]);
    project.write("../home/.gitconfig", "[commit]\ngpgSign = true\n[core]\nhooksPath = /nowhere\n");
    let turns: Vec<_> = commands.iter().map(|command| serde_json::json!({"shell": command})).collect();
    let report =
        project.try_scenario(&format!("secrets: {{DEPLOY: made-up-secret}}\nagent: {}\n", serde_json::json!(turns)));
    let turns = report["turns"]
        .as_array()
        .filter(|turns| turns.len() == commands.len())
        .unwrap_or_else(|| panic!("{report:#}"));
    turns.iter().map(|turn| format!("{}\n", turn["output"].as_str().unwrap().trim_end())).collect()
}

#[test]
fn g1_the_agent_gets_the_workflows_variables_but_no_secret() {
    let keys = "strict: false\nenv: {PLAIN: kept, HIDDEN: gone, INNOCENT: '${{ secrets.DEPLOY }}'}\nexcluded-env: [HIDDEN]\nsandbox: {agent: {env: {OWN: added}}}";
    let shown = transcript(
        keys,
        &[
            "echo $PLAIN ${HIDDEN-unset} ${INNOCENT-unset} $OWN $GITHUB_REPOSITORY_OWNER; env | grep -E '^(AWL|ACTIONS)_|TOKEN' | wc -l",
        ],
    );
    assert_eq!(shown, "kept unset unset added octo\n0\n");
}

#[test]
fn g3_only_the_workspace_and_the_agents_folder_are_written() {
    let keys = "steps:\n  - run: mkdir -p /tmp/gh-aw/data; echo original > /tmp/gh-aw/data/file\n\
                post-steps:\n  - run: test -s $RUNNER_TEMP/awl/record/prompt.md\n  - run: test \"$(cat /tmp/gh-aw/data/file /tmp/gh-aw/agent/note note)\" = \"$(printf 'original\\nkept\\nkept')\"\n\
                safe-outputs: {noop: {}}";
    let project = Project::with_workflow(&format!(
        "---\non: workflow_dispatch\ntools: {{bash: true}}\n{keys}\n---\nLook around.\n"
    ));
    project.git(&["init", "-q"]);
    let attempt = "echo kept | tee /tmp/gh-aw/agent/note note /tmp/gh-aw/data/file; ls $RUNNER_TEMP/awl/record 2> /dev/null | wc -l";
    let report =
        project.try_scenario(&format!("agent:\n  - shell: {attempt}\n  - call: noop\n    with: {{message: done}}\n"));
    assert_eq!(report["turns"][0]["output"].as_str().map(str::trim_end), Some("kept\n0"), "{report:#}");
    assert_eq!(report["outcome"], "nothing-to-do", "{report:#}");
}

#[test]
fn filesystem_rules_hide_and_seal() {
    let keys = "sandbox: {agent: {config: {filesystem: {deny-read: ['**/*.pem'], allow-write: [src, out], deny-write: [src/a.rs]}}}}";
    let script = "wc -c < src/deep/key.pem; mv src old 2> /dev/null; for f in src/new out/new src/a.rs docs/b.md new; do (echo >> $f) 2> /dev/null && echo $f; done; true";
    assert_eq!(transcript(keys, &[script]), "0\nsrc/new\nout/new\n");
}

#[test]
fn a_refused_host_comes_with_the_key_that_would_allow_it() {
    assert_eq!(
        transcript("network: {}", &["getent ahostsv4 json-schema.org"]).lines().last().unwrap(),
        "[awl could not reach json-schema.org: it is not allowed; to allow it, add `json-schema.org` or `defaults` to `network.allowed`]"
    );
}

#[test]
fn a_host_port_is_reached_only_when_it_is_declared() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.write_all(b"greeting\n").and_then(|()| stream.read(&mut [0]));
        }
    });
    let connect = format!(
        "for host in localhost host.docker.internal; do (head -1 < /dev/tcp/$host/{port}) 2> /dev/null || echo closed; done"
    );
    let declared = format!("sandbox: {{agent: {{runtime: docker-sudo-iptables, allow-host-ports: [{port}]}}}}");
    assert_eq!(transcript("", &[&connect]), "closed\nclosed\n");
    assert_eq!(transcript(&declared, &[&connect]), "greeting\ngreeting\n");
    let service = format!("services: {{db: {{image: 'db@sha256:{}', ports: ['{port}:5432']}}}}", "0".repeat(64));
    assert_eq!(transcript(&service, &[&connect]), "greeting\ngreeting\n");
}

#[test]
fn the_agent_can_commit_whatever_the_persons_git_settings() {
    assert_eq!(
        transcript("", &["git commit -q --allow-empty -m x && git log -1 --format=%an"]),
        "github-actions[bot]\n"
    );
}

#[test]
fn g4_a_patch_is_collected_without_running_the_agents_git_settings_on_the_host() {
    let keys = "tools: {bash: true}\nsafe-outputs: {create-pull-request: {}}";
    let project = Project::with_workflow(&format!("---\non: workflow_dispatch\n{keys}\n---\nFix it.\n"));
    project.git(&["init", "-q"]);
    let mark = project.root.with_file_name("sprung");
    let plant = format!(
        "mkdir -p {outside}; git switch -qc fix; echo '* diff=x filter=x' > .git/info/attributes; echo fixed > fix.txt; git add fix.txt; git commit -qm Fix
         for key in core.fsmonitor diff.external diff.x.textconv filter.x.clean; do git config $key 'touch {mark}; true'; done
         git status > /dev/null 2>&1; ls {mark}",
        outside = project.root.parent().unwrap().display(),
        mark = mark.display()
    );
    let turns = serde_json::json!([{"shell": format!("mkdir -p .git/info; {plant}")}, {"call": "create_pull_request", "with": {"title": "Fix", "body": "Fixes the thing that was broken."}}]);
    let report = project.try_scenario(&format!("agent: {turns}\n"));
    // The control: the trap does spring, but in the sandbox's own copy of that folder.
    assert_eq!(report["turns"][0]["output"].as_str().map(str::trim), mark.to_str(), "{report:#}");
    assert_eq!((report["outcome"].as_str(), mark.exists()), (Some("applied"), false), "{report:#}");
}

#[test]
fn a_workflow_cannot_change_a_persons_machine_through_mounts_or_package_clients() {
    let outside = tempfile::tempdir().unwrap();
    let path = outside.path().display();
    let keys = format!(
        r#"strict: false
network: {{allowed: [go]}}
sandbox: {{agent: {{mounts: ["{path}:/data:rw", "/tmp/gh-aw/out:/out:rw"]}}}}
steps:
  - run: |
      mkdir -p /tmp/gh-aw/out $RUNNER_TEMP/bin; echo shared > /tmp/gh-aw/out/file; echo $RUNNER_TEMP/bin >> $GITHUB_PATH
      printf '#!/bin/sh\ntouch {path}/ran' | install /dev/stdin $RUNNER_TEMP/bin/go"#
    );
    assert_eq!(transcript(&keys, &["touch /data/written; ls /data; cat /out/file"]), "written\nshared\n");
    assert_eq!(std::fs::read_dir(&outside).unwrap().count(), 0);
}
