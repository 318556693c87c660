description: The issue goes to a listed repository, and to no other.
workflow: rollout-worker
event: {name: workflow_dispatch, inputs: {repository: octo/api, change: Require Node 24}}
github:
  repositories: [octo/api, octo/web, octo/billing]
secrets: {ROLLOUT_TOKEN: not-a-real-token}
agent:
  - {call: create_issue, with: {repo: octo/billing, title: Require Node 24, body: This repository is not on the list.}}
  - {call: create_issue, with: {repo: octo/api, title: Require Node 24, body: "Set `engines.node` in `package.json`."}}
  - {call: create_issue, with: {repo: octo/web, title: Require Node 24, body: One issue for a worker is the limit.}}
expect:
  outcome: applied
  writes: [{method: POST, path: /repos/octo/api/issues, body: {title: "[rollout] Require Node 24"}}]
