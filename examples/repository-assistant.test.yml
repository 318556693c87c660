description: It reads its notes, fixes a bug in a draft pull request, and adds to the notes.
workflow: repository-assistant
event: {name: schedule}
github:
  files: {greeting.txt: "helo\n", package.json: "{}\n"}
  branches:
    memory/repository-assistant: {orphan: true, files: {notes.md: "Issue 2: answered.\n"}}
  issues: [{number: 3, title: The greeting is misspelled, labels: [bug]}]
agent:
  - shell: cat /tmp/gh-aw/repo-memory/default/notes.md
  - shell: git switch -c manifest && echo '[]' > package.json && git commit -am 'Change the manifest'
  - {call: create_pull_request, with: {title: Change the manifest, body: Manifests are protected., branch: manifest}}
  - shell: git switch -c greeting main && echo hello > greeting.txt && git commit -am 'Fix the greeting'
  - {call: create_pull_request, with: {title: Spell the greeting right, body: "Fixes #3", branch: greeting}}
  - {call: add_comment, with: {item_number: 3, body: A draft fix is ready for review.}}
  - {call: add_comment, with: {item_number: 3, body: One comment is the limit.}}
  - shell: git switch -c more main && echo more > greeting.txt && git commit -am More
  - {call: create_pull_request, with: {title: Do more, body: One pull request is the limit., branch: more}}
  - shell: "echo 'Issue 3: opened a fix.' >> /tmp/gh-aw/repo-memory/default/notes.md"
expect:
  outcome: applied
  outputs:
    - {type: create_pull_request, title: {contains: Spell the greeting right}}
    - {type: add_comment, body: {contains: A draft fix}}
  files:
    memory/repository-assistant: {notes.md: "Issue 2: answered.\nIssue 3: opened a fix.\n"}
