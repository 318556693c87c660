description: A page is corrected in a draft pull request, which cannot hold a change to the code.
workflow: docs-updater
event: {name: schedule}
github:
  files:
    settings.ini: "timeout = 30\n"
    docs/settings.md: "The timeout is 10 seconds.\n"
agent:
  - shell: git switch -c code && echo 'timeout = 10' > settings.ini && git commit -am 'Change the code'
  - {call: create_pull_request, with: {title: Make the code match, body: This changes the code instead., branch: code}}
  - shell: git switch -c timeout main && echo 'The timeout is 30 seconds.' > docs/settings.md && git commit -am 'Correct it'
  - {call: create_pull_request, with: {title: Correct the default timeout, body: The default is now 30 seconds., branch: timeout}}
  - shell: git switch -c more main && echo 'More.' >> docs/settings.md && git commit -am More
  - {call: create_pull_request, with: {title: Say more, body: One pull request is the limit., branch: more}}
expect:
  outcome: applied
  outputs: [{type: create_pull_request, title: {contains: Correct the default timeout}}]
