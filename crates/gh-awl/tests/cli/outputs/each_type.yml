# For each output: its `settings`, a call that they leave `allowed`, and either a call that is `refused` or settings
# `forbidding` the first. The run is manual unless `about` names a kind of item, `shell` is what the agent does first,
# and `grants` is what the author adds to the writing job.
# COMMENT, REVIEW_NOTE and THREAD stand for ids in the twin.

create-issue:
  settings: {allowed-labels: [bug], assignees: helper}
  refused: {title: T, body: B, labels: [wontfix]}
  allowed: {title: T, body: B, labels: [BUG], parent: 7, blocked_by: 8, fields: [{name: priority, value: high}]}

update-issue:
  settings: {body: }
  about: issue
  refused: {status: closed}
  allowed: {body: More.}

close-issue:
  settings: {state-reason: [duplicate]}
  about: issue
  refused: {state_reason: completed}
  allowed: {body: Seen before., duplicate_of: 8}

link-sub-issue:
  settings: {parent-required-labels: [bug]}
  refused: {parent_issue_number: 8, sub_issue_number: 7}
  allowed: {parent_issue_number: 7, sub_issue_number: '#8'}

set-issue-type:
  settings: {allowed: [Bug]}
  about: issue
  refused: {issue_type: Task}
  allowed: {issue_type: bug}

set-issue-field:
  settings: {allowed-fields: [Points]}
  about: issue
  refused: {field_name: Priority, value: High}
  allowed: {field_name: points, value: 3}

add-comment:
  about: issue
  refused: {body: Hello., item_number: 8}
  allowed: {body: Hello.}

hide-comment:
  settings: {allowed-reasons: [spam]}
  about: issue
  refused: {comment_id: COMMENT, reason: abuse}
  allowed: {comment_id: COMMENT}

add-labels:
  settings: {blocked: ['wont*']}
  about: pull-request
  refused: {labels: [wontfix]}
  allowed: {labels: [question, Question]}

remove-labels:
  settings: {allowed: [bug]}
  about: issue
  refused: {labels: [question]}
  allowed: {labels: [bug]}

replace-label:
  settings: {allowed-add: [question], required-labels: [bug]}
  about: issue
  refused: {label_to_remove: bug, label_to_add: wontfix}
  allowed: {label_to_remove: bug, label_to_add: question}

assign-milestone:
  settings: {allowed: [v1, v3], auto_create: true}
  refused: {issue_number: 7, milestone_number: 2}
  allowed: {issue_number: 7, milestone_title: v3}

assign-to-user:
  settings: {allowed: [maintainer], unassign-first: true}
  about: pull-request
  refused: {assignees: [helper]}
  allowed: {assignee: '@maintainer'}

unassign-from-user:
  settings: {blocked: [maintainer]}
  about: issue
  refused: {assignees: [maintainer]}
  allowed: {assignees: [helper]}

assign-to-agent:
  settings: {base-branch: next}
  about: issue
  refused: {issue_number: 8}
  allowed: {}

create-agent-session:
  refused: {body: Do it., repo: octo/other}
  allowed: {body: Do it.}

create-discussion:
  settings: {category: ideas, labels: [question], min-body-length: 10}
  refused: {title: T, body: test}
  allowed: {title: T, body: A finished report.}

update-discussion:
  settings: {body: , allowed-labels: [bug]}
  about: discussion
  refused: {title: New}
  allowed: {body: Anew., labels: [bug]}

close-discussion:
  settings: {required-category: Ideas}
  about: discussion
  refused: {discussion_number: 12}
  allowed: {body: Done., reason: ANSWERED}

create-pull-request:
  settings: {labels: [bug], reviewers: maintainer, team-reviewers: core, assignees: helper}
  about: issue
  shell: echo 'fn three() {}' >> src/lib.rs && git commit -qam 'Add three'
  refused: {title: T, body: B, base: next}
  allowed: {title: T, body: B}

push-to-pull-request-branch:
  settings: {required-title-prefix: Add}
  about: pull-request
  shell: echo 'fn three() {}' >> src/lib.rs && git commit -qam 'Add three'
  refused: {pull_request_number: 10}
  allowed: {message: M}

update-pull-request:
  settings: {title: false}
  about: pull-request
  grants: {contents: write}
  refused: {title: New}
  allowed: {body: Anew., draft: false}

close-pull-request:
  settings: {target: '*'}
  refused: {pull_request_number: 7}
  allowed: {pull_request_number: 9, body: Stale.}

merge-pull-request:
  settings: {target: '*'}
  refused: {pull_request_number: 9}
  allowed: {pull_request_number: 10, merge_method: squash}

mark-pull-request-as-ready-for-review:
  about: pull-request
  grants: {contents: write}
  refused: {pr_number: 10}
  allowed: {reason: It is done.}

create-pull-request-review-comment:
  about: pull-request
  refused: {path: src/lib.rs, line: 30, body: B}
  allowed: {path: src/lib.rs, start_line: 1, line: '2', body: B}

submit-pull-request-review:
  settings: {allowed-events: [COMMENT, REQUEST_CHANGES]}
  about: pull-request
  refused: {event: APPROVE}
  allowed: {event: REQUEST_CHANGES, body: B}

reply-to-pull-request-review-comment:
  about: pull-request
  refused: {comment_id: REVIEW_NOTE, body: B, pull_request_number: 10}
  allowed: {comment_id: REVIEW_NOTE, body: B}

resolve-pull-request-review-thread:
  settings: {target: '*'}
  grants: {contents: write}
  refused: {thread_id: THREAD, repo: octo/other}
  allowed: {thread_id: THREAD}

dismiss-pull-request-review:
  about: pull-request
  refused: {justification: Fixed., pull_request_number: 10}
  allowed: {justification: Fixed.}

add-reviewer:
  settings: {allowed-reviewers: [maintainer]}
  about: pull-request
  refused: {team_reviewers: [core]}
  allowed: {reviewers: [maintainer]}

approve-workflow-run:
  settings: {allowed-workflows: [ci.yaml]}
  about: pull-request
  forbidding: {allowed-workflows: [docs.yml]}
  allowed: {run_id: 50}

create-check-run:
  settings: {target: triggering}
  about: pull-request
  refused: {conclusion: success, title: T, summary: S, pull_request_number: 10}
  allowed: {conclusion: failure, title: T, summary: S, annotations: [{path: src/lib.rs, start_line: 1, message: M}]}

create-code-scanning-alert:
  forbidding: false
  allowed: {file: src/lib.rs, line: 1, severity: info, message: M}

autofix-code-scanning-alert:
  forbidding: false
  allowed: {alert_number: 1, fix_description: D, fix_code: C}

update-release:
  forbidding: false
  allowed: {tag: v1.0, operation: append, body: B}

upload-asset:
  shell: printf PNG > chart.png
  refused: {path: README.md}
  allowed: {path: chart.png}

upload-artifact:
  settings: {allowed-paths: ['src/**']}
  refused: {path: tests}
  allowed: {path: src}

create-project:
  settings: {views: [{name: Board, layout: board}], field-definitions: [{name: Size, data-type: NUMBER}]}
  refused: {title: T, owner: elsewhere}
  allowed: {title: T, item_url: 7}

update-project:
  settings: {project: 'https://github.com/orgs/octo/projects/1'}
  refused: {project: 'https://github.com/orgs/octo/projects/2', content_number: 7}
  allowed: {content_type: issue, content_number: 7, fields: {status: Blocked, due: 2027-01-31, story_points: 3}}

create-project-status-update:
  settings: {project: 'https://github.com/orgs/octo/projects/1'}
  refused: {body: B, project: 'https://github.com/orgs/octo/projects/2'}
  allowed: {body: B, status: AT_RISK, target_date: 2027-01-31}

dispatch-workflow:
  settings: [worker]
  refused: {workflow_name: worker, inputs: {aw_context: x}}
  allowed: {inputs: {topic: bugs}}

call-workflow:
  settings: [worker]
  refused: {workflow_name: other}
  allowed: {workflow_name: worker}

dispatch-repository:
  settings: {tool: {event_type: ping, repository: octo/other, github-token: '${{ secrets.GH_AW_AGENT_TOKEN }}', inputs: {count: {type: number}}}}
  refused: {repository: octo/demo}
  allowed: {count: '2'}

jobs:
  settings: {tool: {inputs: {level: {type: choice, options: [low, high], required: true}}, steps: [{run: grep low "$GH_AW_AGENT_OUTPUT"}]}}
  refused: {level: middle}
  allowed: {level: low}

scripts:
  settings: {tool: {inputs: {text: {required: true}}, script: core.info(text)}}
  refused: {}
  allowed: {text: Hello}

actions:
  settings: {tool: {uses: ./greet}}
  refused: {other: x}
  allowed: {text: Hello}

noop:
  settings: {report-as-issue: true}
  forbidding: false
  allowed: {message: All is well.}

missing-tool:
  forbidding: false
  allowed: {tool: docker, reason: To build.}

missing-data:
  settings: {create-issue: true}
  forbidding: false
  allowed: {data_type: Logs}

report-incomplete:
  forbidding: false
  allowed: {reason: The service is down.}
