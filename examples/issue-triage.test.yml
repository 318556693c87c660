description: A crash report gets the bug label and one question.
workflow: issue-triage
event: {name: issues, action: opened, actor: newcomer, issue: 7}
github:
  repository: octo/demo
  labels: [bug, enhancement, question, documentation, security]
  issues:
    - {number: 7, author: newcomer, title: Crash on start, body: It panics at once. @everyone please look!}
agent:
  - shell: git log -1 --format=%s
  - call: search_issues
    with: {query: "repo:octo/demo is:open panics"}
  # The workflow does not allow this label, so the call is refused while the agent can still correct it.
  - call: add_labels
    with: {labels: [security]}
  - call: add_labels
    with: {labels: [bug]}
  - call: add_comment
    with: {body: "Thanks for the report. Which version did you run, and what does the panic message say?"}
expect:
  outcome: applied
  prompt: {contains: Crash on start}
  outputs:
    - {type: add_labels, labels: [bug]}
    - {type: add_comment, body: {contains: Which version}}
