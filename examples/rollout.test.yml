description: Two workers are started, and the third repository waits for the next run.
workflow: rollout
event: {name: workflow_dispatch, inputs: {change: Require Node 24}}
agent:
  - {call: rollout_worker, with: {repository: octo/api, change: Require Node 24 in package.json}}
  - {call: rollout_worker, with: {repository: octo/web, change: Require Node 24 in .nvmrc}}
  - {call: rollout_worker, with: {repository: octo/cli, change: Require Node 24}}
expect:
  outcome: applied
  prompt: Require Node 24
  writes:
    - {path: {contains: rollout-worker.lock.yml/dispatches}, body: {inputs: {repository: octo/api}}}
    - {path: {contains: rollout-worker.lock.yml/dispatches}, body: {inputs: {repository: octo/web}}}
