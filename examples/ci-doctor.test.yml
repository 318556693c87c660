description: A failed run gets a diagnosis and a draft fix. A change to the workflow itself is refused.
workflow: ci-doctor
event: {name: workflow_run, run: 41}
github:
  files:
    .github/workflows/ci.yml: "name: CI\non: push\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: sh check.sh}]}}\n"
    check.sh: "test \"$(cat greeting.txt)\" = hello\n"
    greeting.txt: "helo\n"
  runs:
    - {id: 41, workflow: ci.yml, conclusion: failure, jobs: [{name: test, log: "expected hello, found helo"}]}
agent:
  - {call: get_job_logs, with: {owner: octo, repo: demo, run_id: 41, failed_only: true, return_content: true}}
  - {call: create_issue, with: {title: The greeting is misspelled, body: "`check.sh` expects `hello`, and the file says `helo`."}}
  - {call: create_issue, with: {title: A second diagnosis, body: One issue for a failure is the limit.}}
  - shell: git switch -c skip-check && echo 'env:' >> .github/workflows/ci.yml && git commit -am 'Skip the check'
  - {call: create_pull_request, with: {title: Skip the check, body: This edits a workflow., branch: skip-check}}
  - shell: git switch -c fix-greeting main && echo hello > greeting.txt && sh check.sh && git commit -am 'Fix the greeting'
  - {call: create_pull_request, with: {title: Spell the greeting right, body: "`check.sh` passes with this.", branch: fix-greeting}}
  - shell: git switch -c more main && echo more > greeting.txt && git commit -am More
  - {call: create_pull_request, with: {title: A second fix, body: One pull request is the limit., branch: more}}
expect:
  outcome: applied
  turns:
    - {ok: true, output: {contains: "expected hello, found helo"}}
    - {ok: true}
    - {ok: false}
    - {ok: true}
    - {ok: false, output: {contains: .github/workflows/ci.yml}}
    - {ok: true}
    - {ok: true}
    - {ok: true}
    - {ok: false}
  outputs:
    - {type: create_issue, title: {contains: The greeting is misspelled}}
    - {type: create_pull_request, title: {contains: Spell the greeting right}}
