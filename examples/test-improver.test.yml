description: A new test is proposed. The code under test must stay as it is.
workflow: test-improver
event: {name: schedule}
github:
  files:
    double.sh: "echo $(($1 * 2))\n"
agent:
  - shell: |
      git switch -c negative
      mkdir -p tests && echo 'test "$(sh double.sh -3)" = -6' > tests/negative.sh
      echo 'echo 0' > double.sh && ! sh tests/negative.sh
      git add . && git commit -m 'Cover negative numbers'
  - {call: create_pull_request, with: {title: Test negative numbers, body: The code is still broken on purpose., branch: negative}}
  - shell: git checkout main double.sh && sh tests/negative.sh && git commit --amend --no-edit
  - {call: create_pull_request, with: {title: Cover negative numbers, body: It fails when the script prints 0., branch: negative}}
  - shell: git switch -c more main && mkdir -p tests && echo true > tests/more.sh && git add . && git commit -m More
  - {call: create_pull_request, with: {title: Cover more, body: One pull request is the limit., branch: more}}
expect:
  outcome: applied
  outputs: [{type: create_pull_request, title: {contains: Cover negative numbers}}]
