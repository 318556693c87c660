description: It opens one issue, and no more.
workflow: starter
# The model's turns. `awl test` plays them offline, so it needs no key.
agent:
  - {call: create_issue, with: {title: The README is out of date, body: The install command names an old version.}}
  - {call: create_issue, with: {title: A second issue, body: This is one more than the workflow allows.}}
expect:
  outcome: applied
  outputs: [{type: create_issue, title: The README is out of date}]
