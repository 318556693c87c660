description: While its last pull request waits for review, it starts no other.
workflow: test-improver
event: {name: schedule}
github:
  pull-requests:
    - {title: "[tests] Cover negative numbers", files: {tests/negative.sh: "true\n"}}
agent: []
expect:
  outcome: skipped
  credits: 0
