description: A maintainer's question gets one answer.
workflow: ask
event: {name: issue_comment, actor: maintainer, issue: 4, comment: /ask Where is the port set?}
github:
  collaborators: {maintainer: write}
  files: {server.ini: "port = 8080\n"}
  issues: [{number: 4, title: Cannot connect}]
agent:
  - shell: git grep -n 'port = ' -- server.ini
  - {call: add_comment, with: {body: "It is 8080, set on line 1 of `server.ini`."}}
  - {call: add_comment, with: {body: One answer is the limit.}}
expect:
  outcome: applied
  prompt: Where is the port set?
  turns: [{output: {contains: "server.ini:1:port = 8080"}}, {ok: true}, {ok: false}]
