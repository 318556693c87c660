//! The examples, and `awl new`.

use awl_local::Example;
use awl_syntax::edit::Change;
use awl_syntax::{Node, Value};

use crate::harness::Project;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

#[test]
fn every_example_passes_its_scenarios() {
    let results = Project::empty().awl(&["test", "--json", EXAMPLES]).success().json();
    for example in Example::all() {
        let is_its_own = |result: &serde_json::Value| {
            result["path"].as_str().unwrap().ends_with(&format!("/{}.test.yml", example.name))
        };
        assert!(results["scenarios"].as_array().unwrap().iter().any(is_its_own), "{} has no scenario", example.name);
    }
}

/// Each way of loosening one limit under `safe-outputs`.
fn loosenings(workflow: &str) -> Vec<Change> {
    let tree = awl_syntax::frontmatter(workflow).unwrap();
    let mut changes = Vec::new();
    tree.walk(&mut |path, node| match (path, &node.value) {
        (["safe-outputs", _, "max"], Value::Number(max)) => {
            changes.push(Change::set(&path.join("."), Node::number(max.parse::<u32>().unwrap() + 1)))
        }
        (["safe-outputs", _, "allowed" | "allowed-events" | "allowed-files"], Value::List(_)) => {
            changes.push(Change::remove(&path.join(".")))
        }
        (["safe-outputs", _, "allowed-repos"], Value::List(_)) => {
            changes.push(Change::set(&path.join("."), Node::list(["octo/*"])))
        }
        (["safe-outputs", _, "protected-files"], _) => changes.push(Change::set(&path.join("."), "allowed")),
        (["safe-outputs", "staged"], _) => changes.push(Change::remove("safe-outputs.staged")),
        _ => {}
    });
    changes
}

#[test]
fn loosening_any_limit_of_any_example_fails_its_scenarios() {
    let project = Project::empty();
    let mut loosened = Vec::new();
    for example in Example::all() {
        let workflow = &example.files(example.name, None).unwrap()[0].1;
        for (index, change) in loosenings(workflow).into_iter().enumerate() {
            let name = format!("{}-{index}", example.name);
            project.awl(&["new", &name, "--from", example.name]).success();
            project.write(&format!(".github/workflows/{name}.md"), change.edit(workflow).unwrap());
            loosened.push((name, change));
        }
    }
    assert!(loosened.len() >= 20, "{loosened:?}");
    let results = project.awl(&["test", "--json"]).json();
    for (name, change) in loosened {
        let mut own = results["scenarios"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|result| result["path"].as_str().unwrap().contains(&format!("/{name}.")));
        assert!(own.clone().all(|result| result["error"].is_null()), "{name}: {results:#}");
        assert!(own.any(|result| result["passed"] == false), "{name} passes after {change:?}");
    }
}

#[test]
fn new_copies_an_example_with_its_workers_and_scenarios() {
    let project = Project::empty();
    let ran = project.awl(&["new", "upgrade", "--from", "rollout", "--engine", "codex"]).success();
    insta::assert_snapshot!(ran.stdout, @r"
    wrote .github/workflows/upgrade.md
    wrote .github/aw/tests/upgrade.test.yml
    wrote .github/workflows/rollout-worker.md
    wrote .github/aw/tests/rollout-worker.test.yml
    ");
    assert!(project.read(".github/workflows/rollout-worker.md").contains("\nengine: codex\n"));
    project.awl(&["new", "helper", "--from", "repository-assistant"]).success();
    assert_eq!(project.awl(&["test", "--json"]).success().json()["passed"], 3);
}

#[test]
fn new_loses_nothing_and_writes_nothing_broken() {
    let project = Project::with_workflow("mine");
    let refusals =
        [&["new", "job"][..], &["new", "../up"], &["new", "a", "--from", "ci-docter"], &["new", "a", "-e", "clod"]];
    let said = refusals
        .map(|arguments| project.awl(arguments))
        .map(|ran| format!("{} {}", ran.status, ran.stderr.lines().next().unwrap()));
    insta::assert_snapshot!(said.join("\n"), @r"
    1 error: .github/workflows/job.md exists; choose another name, or replace it with --force
    2 error: `../up` cannot name a workflow; use letters, digits, `-` and `_`
    2 error: there is no example `ci-docter`; did you mean `ci-doctor`?
    2 error: invalid value 'clod' for '--engine <ID>'
    ");
    assert_eq!(project.read(".github/workflows/job.md"), "mine");
    assert!(!project.root.join(".github/aw").exists());
}
