//! Memory through the lock file's own steps.

use super::{project, replies};

const BRANCH: &str = "github: {branches: {memory/job: {orphan: true, files: {log.md: \"old\\n\"}}}}";

#[test]
fn the_authors_steps_and_the_agent_share_memory_and_it_is_saved_after_a_clean_verdict() {
    let project = project(
        "tools: {repo-memory: {file-glob: ['*.md']}, cache-memory: true}
steps: [run: 'echo step >> /tmp/gh-aw/repo-memory/default/log.md']",
    );
    let agent = "agent:
  - shell: cd /tmp/gh-aw/repo-memory/default; echo agent >> log.md; ln -s /etc/passwd link.md; touch x.sh; cat log.md
  - shell: echo cached > /tmp/gh-aw/cache-memory/note.txt
  - call: check_memory";
    let report = project.try_scenario(&format!("{BRANCH}\n{agent}"));
    insta::assert_snapshot!(replies(&report).join("\n"), @r#"
    old
    step
    agent
    (no output)
    cache-memory: will be saved (changed files: 1)
    repo-memory/default: will be saved (changed files: 1)
    - "link.md" is not kept: it is no plain file
    - "x.sh" is not kept: it matches no `file-glob`
    "#);
    assert_eq!([&report["outcome"], &report["reason"]], ["applied", "updated cache-memory, repo-memory-default"]);
    let saved =
        serde_json::json!([{ "path": "log.md", "mode": "100644", "type": "blob", "content": "old\nstep\nagent\n" }]);
    assert_eq!(report["writes"][0]["body"]["tree"], saved);

    let report = project.try_scenario(&format!("{BRANCH}\n{agent}\ndetector: threat"));
    assert_eq!((&report["outcome"], &report["writes"]), (&"blocked".into(), &serde_json::json!([])));
}

#[test]
fn the_record_tells_whether_the_cache_was_saved() {
    let project = project("tools: {cache-memory: true}");
    let audit = |steps: &str| {
        let report = project.try_scenario(&format!("{steps}agent: [shell: echo a > /tmp/gh-aw/cache-memory/a.txt]"));
        project.awl(&["audit", "--json", report["record"].as_str().unwrap()]).json()
    };
    assert!(audit("")["notes"].to_string().contains("saved cache-memory: a.txt"));
    // A save that fails passes silently, as this stand-in does.
    let lost = audit("steps: {Save cache-memory: {}}\n");
    assert_eq!(lost["outcome"], "failed");
    assert!(lost["reason"].as_str().unwrap().starts_with("cache-memory was not saved"), "{lost:#}");
}

#[test]
fn only_the_saving_job_may_write_the_cache() {
    let project = crate::harness::Project::with_workflow("---\non: issues\ntools: {cache-memory: true}\n---\nWork.\n");
    project.awl(&["compile", "--offline"]).success();
    let lock = project.read(".github/workflows/job.lock.yml");
    let (before, saving) = lock.split_once("\n  safe_outputs:").unwrap();
    let writing = ["cache-mode: write", "actions/cache/save"];
    assert_eq!(
        [writing.map(|words| before.contains(words)), writing.map(|words| saving.contains(words))],
        [[false; 2], [true; 2]]
    );
}
