description: Two quiet pull requests get a label and a comment, and the third waits for next week.
workflow: stale-pull-requests
event: {name: schedule}
github:
  collaborators: {maintainer: write}
  labels: [stale, wontfix]
  pull-requests:
    - {number: 1, author: maintainer, title: Retry uploads, days-old: 90, files: {upload.txt: retry}}
    - {number: 2, author: maintainer, title: Drop the old flag, days-old: 60, files: {flags.txt: none}}
    - {number: 3, author: maintainer, title: Rename a module, days-old: 30, files: {names.txt: new}}
agent:
  - {call: list_pull_requests, with: {owner: octo, repo: demo, state: open}}
  - {call: add_labels, with: {item_number: 1, labels: [wontfix]}}
  - {call: add_labels, with: {item_number: 1, labels: [stale]}}
  - {call: add_comment, with: {item_number: 1, body: This is ready and waits for a first review.}}
  - {call: add_labels, with: {item_number: 2, labels: [stale]}}
  - {call: add_comment, with: {item_number: 2, body: This needs a rebase before it can be reviewed.}}
  - {call: add_labels, with: {item_number: 3, labels: [stale]}}
  - {call: add_comment, with: {item_number: 3, body: This is one more than the workflow allows.}}
expect:
  outcome: applied
  writes:
    - {path: /repos/octo/demo/issues/1/labels, body: {labels: [stale]}}
    - {path: /repos/octo/demo/issues/1/comments}
    - {path: /repos/octo/demo/issues/2/labels, body: {labels: [stale]}}
    - {path: /repos/octo/demo/issues/2/comments}
