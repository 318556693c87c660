//! Options whose effect lies in the lock file or in `awl try`.

use serde_json::{Value as Json, json};

use crate::harness::Project;

fn try_workflow(frontmatter: &str, scenario: &str, flags: &[&str]) -> Json {
    let project = Project::with_workflow(&format!("---\n{frontmatter}\n---\nDo it.\n"));
    project.write(".github/workflows/worker.yml", "on: {workflow_dispatch: {inputs: {topic: {}}}}\njobs: {}\n");
    project.write("a.test.yml", format!("workflow: job\n{scenario}"));
    project.awl(&[&["try", "--json", "--scenario", "a.test.yml"], flags].concat()).success().json()
}

#[test]
fn samples_are_called_with_the_runs_values_and_each_patch_on_its_own_branch() {
    let frontmatter = r#"on: {issues: , roles: all}
safe-outputs:
  add-comment:
    samples: [{item_number: "${{ github.event.issue.number }}", body: "For ${{ github.repository }}"}]
  dispatch-workflow:
    workflows: [worker]
    samples: [{workflow_name: worker, inputs: {topic: owls}}]
  create-pull-request:
    max: 2
    samples:
      - {title: A, body: B, branch: first, patch: "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n"}
      - {title: B, body: B, patch: "--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+b\n"}"#;
    let report = try_workflow(frontmatter, "event: issues\ngithub: {issues: [{number: 7}]}", &["--use-samples"]);
    assert_eq!(report["reason"], "writes: 4 applied", "{report:#}");
    let sent = |path: &str| {
        let mut writes = report["writes"].as_array().unwrap().iter();
        writes.find(|write| write["path"].as_str().unwrap().ends_with(path)).unwrap()["body"].clone()
    };
    assert!(sent("/issues/7/comments")["body"].as_str().unwrap().starts_with("For octo/demo"));
    assert_eq!(sent("/dispatches")["inputs"], json!({"topic": "owls"}));
    let patches = report["patches"].as_array().unwrap().iter().map(|patch| patch.as_str().unwrap());
    let files: Vec<_> = patches.map(|patch| (patch.contains("a.txt"), patch.contains("b.txt"))).collect();
    assert_eq!(files, [(true, false), (false, true)]);
}

#[test]
fn an_authors_job_does_not_run_for_a_call_that_is_only_staged() {
    for (staged, result) in [(false, "success"), (true, "skipped")] {
        let frontmatter = format!(
            "on: workflow_dispatch\nsafe-outputs: {{jobs: {{notify: {{staged: {staged}, steps: [run: 'true']}}}}}}"
        );
        let report = try_workflow(&frontmatter, "agent: [call: notify]", &[]);
        let job = report["jobs"].as_array().unwrap().iter().find(|job| job["name"] == "notify").unwrap();
        assert_eq!(job["result"], result, "{report:#}");
    }
}

#[test]
fn fetching_a_pull_requests_branch_leaves_a_full_clone_full() {
    for (depth, is_shallow) in [(0, "false"), (1, "true")] {
        let frontmatter = format!(
            "on: {{issue_comment: , roles: all}}\ncheckout: {{fetch-depth: {depth}}}\ntools: {{bash: true}}\n\
             safe-outputs: {{push-to-pull-request-branch: }}"
        );
        let scenario = "event: {name: issue_comment, pull-request: 9, comment: Go}
github: {files: {a: a}, pull-requests: [{number: 9, files: {b: b}}]}
agent: [shell: cat b && git rev-parse --is-shallow-repository, {call: noop, with: {message: Seen.}}]";
        let report = try_workflow(&frontmatter, scenario, &[]);
        assert_eq!(report["turns"][0]["output"].as_str().unwrap().trim(), format!("b{is_shallow}"), "{report:#}");
    }
}
