description: The report is previewed and not written, and there is only ever one.
workflow: daily-status
event: {name: schedule}
github:
  collaborators: {maintainer: write}
  pull-requests:
    - {number: 12, author: maintainer, title: Cache the index, state: merged, files: {index.txt: cached}}
agent:
  - call: list_pull_requests
    with: {owner: octo, repo: demo, state: closed}
  - call: create_issue
    with: {title: Daily status, body: "**Landed**: the index is now cached (#12)."}
  - call: create_issue
    with: {title: Another report, body: One report a day is the limit.}
expect:
  outcome: staged
  turns:
    - {ok: true, output: {contains: Cache the index}}
    - {ok: true}
    - {ok: false}
  outputs: [{type: create_issue, title: {contains: Daily status}}]
  writes: []
