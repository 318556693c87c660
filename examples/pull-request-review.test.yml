description: A review has three comments at most, and cannot approve.
workflow: pull-request-review
event: {name: pull_request, action: opened, pull-request: 5}
github:
  collaborators: {maintainer: write}
  pull-requests:
    - number: 5
      author: maintainer
      title: Add an average
      files:
        average.py: |
          def average(values):
              total = sum(values)
              count = len(values)
              return total // count
agent:
  - {call: pull_request_read, with: {method: get_diff, owner: octo, repo: demo, pullNumber: 5}}
  - {call: create_pull_request_review_comment, with: {path: average.py, line: 4, body: "`average([])` divides by zero."}}
  - {call: create_pull_request_review_comment, with: {path: average.py, line: 4, body: "`average([1, 2])` gives 1, not 1.5."}}
  - {call: create_pull_request_review_comment, with: {path: average.py, line: 3, body: A generator has no length.}}
  - {call: create_pull_request_review_comment, with: {path: average.py, line: 1, body: A fourth comment is one too many.}}
  - {call: submit_pull_request_review, with: {event: APPROVE, body: Only people may approve.}}
  - {call: submit_pull_request_review, with: {event: COMMENT, body: Three inputs give a wrong result or an error.}}
  - {call: submit_pull_request_review, with: {event: COMMENT, body: One review is the limit.}}
expect:
  outcome: applied
  prompt: Add an average
  turns: [{output: {contains: total // count}}, {ok: true}, {ok: true}, {ok: true}, {ok: false}, {ok: false}, {ok: true}, {ok: false}]
