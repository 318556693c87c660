# What GitHub holds in the tests of outputs. The repository is private, so that reads need their permissions too.
visibility: private
collaborators: {maintainer: write, helper: write}
teams: {core: [helper]}
milestones: [v1, v2]
issue-fields: {Priority: [High, Low], Points: number}
projects: [{title: Roadmap, fields: {Status: [Todo, Done], Due: date}}]
releases: [{tag: v1.0, body: Notes.}]
alerts: [{kind: code-scanning}]
repositories: [octo/other]
files:
  README.md: "Demo\n"
  src/lib.rs: "fn one() {}\n"
  src/old.rs: "fn old() {}\n"
  tests/one.rs: "fn setup() {}\n#[test]\nfn one() {\n    assert!(true);\n}\n"
  .github/workflows/worker.yml: "on: {workflow_dispatch: {inputs: {topic: {}}}}\n"
branches: {next: {files: {next.txt: "next\n"}}}
issues:
  - {number: 7, author: newcomer, title: "[bot] Crash", body: It panics., labels: [bug], assignees: [helper], comments: [Me too.]}
  - {number: 8, author: newcomer, title: Another}
pull-requests:
  - number: 9
    author: helper
    title: Add two
    head: feature
    draft: true
    files: {src/lib.rs: "fn one() {}\nfn two() {}\n"}
    reviews:
      - {author: maintainer, body: Hm., comments: [{path: src/lib.rs, line: 2, body: Why?}]}
      - {author: "github-actions[bot]", state: CHANGES_REQUESTED, body: Not yet.}
  - {number: 10, author: helper, title: Ready, head: ready, base: next, files: {ready.txt: "yes\n"}, checks: {build: success}}
discussions:
  - {number: 11, author: newcomer, title: Idea, body: What if?, category: Ideas}
runs: [{id: 50, workflow: ci.yml, event: pull_request, pull-request: 9, conclusion: action_required}]
