# One of everything, for the checks that try the twin against GitHub's schemas and the real gh.
description: A repository with one of everything
collaborators: {maintainer: write, helper: triage}
teams: {core: [maintainer]}
milestones: [First]
issue-fields: {Priority: [High, Low], Estimate: number}
projects: [{title: Roadmap, fields: {Due: date}}]
files:
  README.md: "# Demo\n"
  src/lib.rs: "fn one() {}\n"
  .github/workflows/ci.yml: "name: CI\non: [push, workflow_dispatch]\n"
branches:
  topic: {files: {topic.txt: "topic\n"}}
protected-branches: [main]
releases: [{tag: v1.0.0, name: One, body: The first release., assets: {notes.txt: Notes}}]
issues:
  - number: 1
    title: Crash on start
    body: It panics at once.
    labels: [bug]
    assignees: [maintainer]
    milestone: First
    type: Bug
    reactions: {heart: [maintainer]}
    comments: [{author: maintainer, body: I can reproduce it.}]
  - {number: 2, title: An old report, state: closed, parent: 1}
  - {number: 6, title: A question}
pull-requests:
  - number: 3
    title: Fix the crash
    body: "Fixes #1"
    head: fix
    files: {src/lib.rs: "fn one() {}\nfn two() {}\n"}
    checks: {build: success}
    reviewers: [helper]
    comments: [Thank you.]
    reviews: [{author: maintainer, state: approved, body: Looks right., comments: [{line: 2, body: A good name.}]}]
  - {number: 4, title: From a fork, fork: true, draft: true}
discussions: [{number: 5, title: An idea, body: What about a cache?, comments: [Yes please.]}]
runs:
  - id: 11
    conclusion: failure
    pull-request: 3
    jobs: [{name: build, steps: {Test: failure}, log: "2026-01-01T00:00:00.0000000Z one test failed\n"}]
    artifacts: {report: {files: {report.txt: The report}}}
  - {id: 12, conclusion: action_required}
alerts: [{kind: code-scanning}, {kind: dependabot}, {kind: secret-scanning}]
variables: {REGION: north}
secrets: {DEPLOY_KEY: not-a-real-key}
