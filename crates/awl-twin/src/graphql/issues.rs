//! Issues, their comments, types and fields.

use serde_json::Value;

use super::posts::order;
use super::value::{Val, admits, connection, list, none_of, object, text};
use super::{Place, View};
use crate::state::{Issue, Post, closed_by};
use crate::world::Field;

pub(super) fn state(issue: &Issue) -> &'static str {
    match &issue.pull {
        Some(pull) if pull.merge.is_some() => "MERGED",
        _ if issue.is_open() => "OPEN",
        _ => "CLOSED",
    }
}

impl<'a> Place<'a> {
    /// An issue or a pull request.
    pub(super) fn item(self, issue: &'a Issue) -> Val<'a> {
        self.guarded(issue.permission(), || match &issue.pull {
            Some(pull) => self.pull(issue, pull),
            None => self.issue(issue),
        })
    }

    pub(super) fn items(self, arguments: &Value, pulls: bool) -> Val<'a> {
        let filter = &arguments["filterBy"];
        let since = text(&filter["since"]).parse().ok();
        let wanted = |issue: &&Issue| {
            let wears =
                |names: &Value| names.is_null() || self.repo.labels_of(&issue.labels).any(|it| admits(names, &it.name));
            let on_branches = |pull: &crate::state::Pull| {
                admits(&arguments["headRefName"], &pull.head) && admits(&arguments["baseRefName"], &pull.base)
            };
            issue.pull.is_some() == pulls
                && [arguments, filter].iter().all(|by| admits(&by["states"], state(issue)) && wears(&by["labels"]))
                && admits(&filter["createdBy"], &issue.post.author)
                && (filter["assignee"].is_null() || issue.assignees.iter().any(|login| filter["assignee"] == *login))
                && Some(issue.post.updated) >= since
                && issue.pull.as_ref().is_none_or(on_branches)
        };
        let mut found: Vec<&Issue> = self.repo.issues.values().filter(wanted).collect();
        order(&mut found, arguments, false, |issue| &issue.post);
        connection(if pulls { "PullRequest" } else { "Issue" }, arguments, found.into_iter().map(|it| self.item(it)))
    }

    /// What issues and pull requests share.
    pub(super) fn thread(self, issue: &'a Issue) -> Val<'a> {
        let Self { view, repo } = self;
        object!("Issue", |arguments| {
            "id" => issue.node_id(),
            "number" => issue.number,
            "title" => &issue.title,
            "url" => repo.issue_page(issue),
            "state" => state(issue),
            "closed" => !issue.is_open(),
            "closedAt" => issue.closed.as_ref().map(|closed| closed.at),
            "locked" => issue.locked,
            "activeLockReason" => (),
            "labels" => self.labels(arguments, repo.labels_of(&issue.labels)),
            "assignees" | "assignedActors" => view.people(arguments, &issue.assignees),
            "milestone" => issue.milestone.and_then(|number| self.milestone_numbered(number)),
            "comments" => connection("IssueComment", arguments, issue.comments.iter().map(|it| self.comment(issue, it))),
            "projectCards" => none_of("ProjectCard", arguments),
            "projectItems" => view.project_items_for(issue.post.id, arguments),
            "timelineItems" => self.timeline(issue, arguments),
            + self.post("I", &issue.post)
        })
    }

    fn issue(self, issue: &'a Issue) -> Val<'a> {
        let (Self { view, repo }, id) = (self, issue.post.id);
        let by_id = move |id: &u64| view.hub.issue_by_id(*id).map(|(repo, issue)| view.at(repo).item(issue));
        object!("Issue", |arguments| {
            "stateReason" => issue.state_reason.as_ref().map(|reason| reason.to_uppercase()),
            "isPinned" => false,
            "issueType" => issue.kind.as_ref().and_then(|name| view.issue_type(name)),
            "parent" => issue.parent.as_ref().and_then(by_id),
            "subIssues" => connection("Issue", arguments, view.hub.sub_issues(id).map(|(repo, it)| view.at(repo).item(it))),
            "subIssuesSummary" => {
                let total = view.hub.sub_issues(id).count();
                let completed = view.hub.sub_issues(id).filter(|(_, child)| !child.is_open()).count();
                object!("SubIssuesSummary", |_| {
                    "total" => total,
                    "completed" => completed,
                    "percentCompleted" => completed * 100 / total.max(1),
                })
            },
            "blockedBy" => connection("Issue", arguments, issue.blocked_by.iter().filter_map(by_id)),
            "blocking" => connection("Issue", arguments, view.hub.blocked_by(id).map(|(repo, it)| view.at(repo).item(it))),
            "closedByPullRequestsReferences" => {
                let closing = repo.pulls().filter(|(pull, _)| closed_by(&pull.post.body).contains(&issue.number));
                connection("PullRequest", arguments, closing.map(|(pull, _)| self.item(pull)))
            },
            "issueFieldValues" => {
                connection("IssueFieldValue", arguments, issue.fields.iter().filter_map(|(id, value)| view.field_value(*id, value)))
            },
            + self.thread(issue)
        })
    }

    pub(super) fn comment(self, issue: &'a Issue, comment: &'a Post) -> Val<'a> {
        let object = object!("IssueComment", |_| {
            "url" => &self.repo.comment_json(issue, comment)["html_url"],
            "issue" => self.guarded(issue.permission(), || self.issue(issue)),
            "pullRequest" => issue.pull.as_ref().map(|_| self.item(issue)),
            + self.post("IC", comment)
        });
        self.guarded(issue.permission(), || object)
    }

    fn timeline(self, issue: &'a Issue, arguments: &Value) -> Val<'a> {
        let events = issue
            .events
            .iter()
            .filter(|it| admits(&arguments["itemTypes"], &format!("{}_EVENT", it.kind.to_uppercase())));
        let events = events.map(|event| {
            object!(&format!("{}Event", capitalized(event.kind)), |_| {
                "actor" => self.view.actor(&event.by.login),
                "createdAt" => event.by.at,
                "label" => event.label.as_ref().and_then(|name| self.repo.label(name)).map(|label| self.label(label)),
            })
        });
        connection("IssueTimelineItems", arguments, events)
    }
}

impl<'a> View<'a> {
    fn issue_type(self, name: &str) -> Option<Val<'a>> {
        let (id, name) = self.hub.site.issue_type(name).ok()?;
        Some(object!("IssueType", |_| {
            "id" => format!("IT_{id}"),
            "name" => name,
            "description" => (),
            "color" => "GRAY",
            "isEnabled" => true,
        }))
    }

    pub(super) fn issue_types(self, arguments: &Value) -> Val<'a> {
        connection("IssueType", arguments, self.hub.site.issue_types.iter().filter_map(|name| self.issue_type(name)))
    }

    pub(super) fn issue_fields(self, arguments: &Value) -> Val<'a> {
        connection("IssueFields", arguments, (1..).map_while(|id| self.issue_field(id)))
    }

    fn issue_field(self, id: u64) -> Option<Val<'a>> {
        let (name, field) = self.hub.site.issue_field(id).ok()?;
        Some(object!(&format!("IssueField{}", capitalized(field.data_type())), |_| {
            "id" => format!("IF_{id}"),
            "fullDatabaseId" => id.to_string(),
            "name" => name,
            "dataType" => field.data_type().to_uppercase(),
            "options" => options("IssueFieldSingleSelectOption", field),
        }))
    }

    fn field_value(self, id: u64, value: &'a Value) -> Option<Val<'a>> {
        let (_, field) = self.hub.site.issue_field(id).ok()?;
        Some(object!(&format!("IssueField{}Value", capitalized(field.data_type())), |_| {
            "field" => self.issue_field(id),
            "value" | "name" => value,
        }))
    }
}

/// The options of a single choice. An option's id is its place in the list.
pub(super) fn options<'a>(kind: &str, field: &'a Field) -> Val<'a> {
    list(field.options().iter().enumerate().map(|(at, name)| {
        object!(kind, |_| { "id" => format!("option_{at}"), "name" => name, "color" => "GRAY", "description" => "", })
    }))
}

/// `single_select` as `SingleSelect`.
pub(super) fn capitalized(words: &str) -> String {
    words.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
