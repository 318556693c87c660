description: A run that passed starts no runner.
workflow: ci-doctor
event: {name: workflow_run, run: 42}
github:
  runs: [{id: 42, workflow: ci.yml, name: CI, conclusion: success}]
agent: []
expect:
  outcome: skipped
  credits: 0
