//! Issues, their comments and their events. A pull request is an issue with more.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::posts::check_title;
use super::{Hub, Post, Pull, Repo, Stamp, merged};
use crate::refusal::{Found, Outcome, Refusal, check_one_of, validate};

const MAX_ASSIGNEES: usize = 10;
const MAX_SUB_ISSUES: usize = 100;

#[derive(Clone)]
pub(crate) struct Issue {
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) post: Post,
    pub(crate) closed: Option<Stamp>,
    pub(crate) state_reason: Option<String>,
    pub(crate) locked: bool,
    /// The ids of its labels.
    pub(crate) labels: Vec<u64>,
    pub(crate) assignees: Vec<String>,
    /// The number of its milestone.
    pub(crate) milestone: Option<u64>,
    pub(crate) kind: Option<String>,
    /// Values by the id of the issue field.
    pub(crate) fields: BTreeMap<u64, Value>,
    /// These are ids, since the other issue may be in another repository.
    pub(crate) parent: Option<u64>,
    pub(crate) blocked_by: Vec<u64>,
    pub(crate) parent_url: Option<String>,
    pub(crate) sub_issues: Vec<u64>,
    pub(crate) comments: Vec<Post>,
    pub(crate) events: Vec<IssueEvent>,
    pub(crate) pull: Option<Pull>,
}

#[derive(Clone)]
pub(crate) struct IssueEvent {
    id: u64,
    pub(crate) kind: &'static str,
    pub(crate) label: Option<String>,
    pub(crate) by: Stamp,
}

impl Issue {
    pub(crate) fn is_open(&self) -> bool {
        self.closed.is_none()
    }

    pub(crate) fn state(&self) -> &'static str {
        if self.is_open() { "open" } else { "closed" }
    }

    /// The permission that covers it.
    pub(crate) fn permission(&self) -> &'static str {
        if self.pull.is_some() { "pull-requests" } else { "issues" }
    }

    pub(crate) fn retitle(&mut self, title: &str) -> Outcome {
        check_title(title)?;
        title.clone_into(&mut self.title);
        Ok(())
    }

    pub(crate) fn node_id(&self) -> String {
        format!("{}_{}", if self.pull.is_some() { "PR" } else { "I" }, self.post.id)
    }
}

impl Repo {
    pub(crate) fn issue(&self, number: u64) -> Outcome<&Issue> {
        self.issues.get(&number).found()
    }

    pub(crate) fn issue_mut(&mut self, number: u64) -> Outcome<&mut Issue> {
        self.issues.get_mut(&number).found()
    }

    /// Runs `change`, and undoes what it did to the issue if it fails, since a refused request changes nothing.
    pub(crate) fn atomically(&mut self, number: u64, change: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let before = self.issue(number)?.clone();
        change(self).inspect_err(|_| _ = self.issues.insert(number, before))
    }

    pub(crate) fn create_issue(&mut self, number: Option<u64>, title: &str, body: &str, by: &Stamp) -> Outcome<u64> {
        check_title(title)?;
        let post = self.new_post(body, by)?;
        let number = self.take_number(number)?;
        let issue = Issue {
            number,
            title: title.to_owned(),
            post,
            closed: None,
            state_reason: None,
            locked: false,
            labels: Vec::new(),
            assignees: Vec::new(),
            milestone: None,
            kind: None,
            fields: BTreeMap::new(),
            parent: None,
            blocked_by: Vec::new(),
            parent_url: None,
            sub_issues: Vec::new(),
            comments: Vec::new(),
            events: Vec::new(),
            pull: None,
        };
        self.issues.insert(number, issue);
        Ok(number)
    }

    pub(crate) fn check_issues_are_on(&self) -> Outcome {
        if self.settings.has_issues {
            Ok(())
        } else {
            Err(Refusal::new(410, "Issues has been disabled in this repository."))
        }
    }

    /// Closes for this reason, or reopens with none.
    pub(crate) fn set_closed(&mut self, number: u64, reason: Option<&str>, by: &Stamp) -> Outcome {
        let issue = self.issue_mut(number)?;
        match reason {
            Some(reason) => check_one_of("state_reason", reason, &["completed", "not_planned", "duplicate"])?,
            None if issue.is_open() => return Ok(()),
            None => validate(issue.pull.as_ref().is_none_or(|pull| pull.merge.is_none()), "it is already merged")?,
        }
        issue.state_reason = Some(reason.unwrap_or("reopened").to_owned());
        if issue.is_open() == reason.is_some() {
            issue.closed = reason.map(|_| by.clone());
            self.note(number, if reason.is_some() { "closed" } else { "reopened" }, None, by);
        }
        Ok(())
    }

    /// Adds an event to an issue's history.
    pub(crate) fn note(&mut self, number: u64, kind: &'static str, label: Option<String>, by: &Stamp) {
        let id = self.next_id();
        if let Some(issue) = self.issues.get_mut(&number) {
            issue.post.updated = issue.post.updated.max(by.at);
            issue.events.push(IssueEvent { id, kind, label, by: by.clone() });
        }
    }

    /// GitHub lets people be assigned who have a role or have taken part, and its own coding agent.
    pub(crate) fn is_assignable(&self, issue: Option<&Issue>, login: &str) -> bool {
        let took_part =
            |issue: &Issue| [&issue.post].into_iter().chain(&issue.comments).any(|post| post.author == login);
        self.role_of(login).is_some() || issue.is_some_and(took_part) || login.to_lowercase().starts_with("copilot")
    }

    /// Assigns those who can be assigned, and passes over the others as GitHub does.
    pub(crate) fn assign(&mut self, number: u64, logins: &[String]) -> Outcome {
        for login in logins {
            let assignable = self.is_assignable(Some(self.issue(number)?), login);
            let assignees = &mut self.issue_mut(number)?.assignees;
            if assignable && assignees.len() < MAX_ASSIGNEES && !assignees.contains(login) {
                assignees.push(login.clone());
            }
        }
        Ok(())
    }

    pub(crate) fn add_comment(&mut self, number: u64, body: &str, by: &Stamp) -> Outcome<&mut Post> {
        if self.issue(number)?.locked && self.role_of(&by.login).is_none() {
            return Err(Refusal::new(403, "Unable to create comment because issue is locked."));
        }
        let comment = self.new_comment(body, by)?;
        let issue = self.issue_mut(number)?;
        issue.post.updated = issue.post.updated.max(by.at);
        Ok(issue.comments.push_mut(comment))
    }

    pub(crate) fn comment(&self, id: u64) -> Outcome<(&Issue, &Post)> {
        self.issues.values().find_map(|issue| Some((issue, issue.comments.iter().find(|post| post.id == id)?))).found()
    }

    pub(crate) fn comment_mut(&mut self, id: u64) -> Outcome<&mut Post> {
        self.issues.values_mut().flat_map(|issue| &mut issue.comments).find(|post| post.id == id).found()
    }

    pub(crate) fn issue_page(&self, issue: &Issue) -> String {
        self.web(format_args!("/{}/{}", if issue.pull.is_some() { "pull" } else { "issues" }, issue.number))
    }

    pub(crate) fn issue_json(&self, issue: &Issue) -> Value {
        let (url, page) = (self.api(format_args!("/issues/{}", issue.number)), self.issue_page(issue));
        let assignees: Vec<Value> = issue.assignees.iter().map(|login| self.site.user(login)).collect();
        let mut own = json!({
            "node_id": issue.node_id(), "number": issue.number, "title": issue.title, "state": issue.state(),
            "body": Some(&issue.post.body).filter(|body| !body.is_empty()),
            "state_reason": issue.state_reason.as_ref().filter(|_| issue.pull.is_none()), "locked": issue.locked,
            "labels": self.labels_json(&issue.labels), "assignee": assignees.first(), "assignees": assignees,
            "milestone": issue.milestone.and_then(|number| self.milestone(number).ok()).map(|it| self.milestone_json(it)),
            "type": issue.kind.as_ref().map(|name| self.site.issue_type_json(name)), "comments": issue.comments.len(),
            "closed_at": issue.closed.as_ref().map(|closed| closed.at),
            "closed_by": issue.closed.as_ref().map(|closed| self.site.user(&closed.login)),
            "repository_url": self.api(""), "comments_url": format!("{url}/comments"),
            "events_url": format!("{url}/events"), "labels_url": format!("{url}/labels{{/name}}"),
        });
        let children = issue.sub_issues.len();
        let done = issue
            .sub_issues
            .iter()
            .filter(|id| self.issues.values().any(|it| it.post.id == **id && !it.is_open()))
            .count();
        own["sub_issues_summary"] =
            json!({"total": children, "completed": done, "percent_completed": done * 100 / children.max(1)});
        own["parent_issue_url"] = json!(issue.parent_url);
        if let Some(pull) = &issue.pull {
            own["draft"] = json!(pull.draft);
            own["pull_request"] = json!({
                "url": self.api(format_args!("/pulls/{}", issue.number)), "html_url": page,
                "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
                "merged_at": pull.merge.as_ref().map(|(_, by)| by.at),
            });
        }
        merged(self.post_json("I", &issue.post, url, page), own)
    }

    pub(crate) fn comment_json(&self, issue: &Issue, comment: &Post) -> Value {
        let url = self.api(format_args!("/issues/comments/{}", comment.id));
        let page = format!("{}#issuecomment-{}", self.issue_page(issue), comment.id);
        let issue_url = self.api(format_args!("/issues/{}", issue.number));
        merged(self.post_json("IC", comment, url, page), json!({"issue_url": issue_url}))
    }

    pub(crate) fn event_json(&self, event: &IssueEvent) -> Value {
        let mut json = json!({
            "id": event.id, "node_id": format!("E_{}", event.id), "event": event.kind, "created_at": event.by.at,
            "url": self.api(format_args!("/issues/events/{}", event.id)), "actor": self.site.user(&event.by.login),
            "commit_id": null, "commit_url": null, "performed_via_github_app": null,
        });
        if let Some(name) = &event.label {
            json["label"] = json!({"name": name, "color": "ededed"});
        }
        json
    }
}

impl Hub {
    pub(crate) fn issue_by_id_mut(&mut self, id: u64) -> Outcome<&mut Issue> {
        let index = self.holder_of(id).found()?;
        self.repos[index].issues.values_mut().find(|issue| issue.post.id == id).found()
    }

    fn all_issues(&self) -> impl Iterator<Item = (&Repo, &Issue)> {
        self.repos.iter().flat_map(|repo| repo.issues.values().map(move |issue| (repo, issue)))
    }

    pub(crate) fn sub_issues(&self, parent: u64) -> impl Iterator<Item = (&Repo, &Issue)> {
        self.all_issues().filter(move |(_, issue)| issue.parent == Some(parent))
    }

    pub(crate) fn blocked_by(&self, blocker: u64) -> impl Iterator<Item = (&Repo, &Issue)> {
        self.all_issues().filter(move |(_, issue)| issue.blocked_by.contains(&blocker))
    }

    pub(crate) fn link_sub_issue(&mut self, parent: u64, child: u64, replace_parent: bool) -> Outcome {
        let (repo, issue) = self.issue_by_id(child).found()?;
        let same_owner = self.issue_by_id(parent).found()?.0.owner().eq_ignore_ascii_case(repo.owner());
        validate(same_owner, "Sub issue must have the same owner as the parent")?;
        let both_are_issues = issue.pull.is_none() && self.issue_by_id(parent).found()?.1.pull.is_none();
        validate(both_are_issues, "Pull requests cannot be parents or sub-issues")?;
        validate(issue.parent != Some(parent), "Issue may not contain duplicate sub-issues")?;
        validate(replace_parent || issue.parent.is_none(), "Sub issue may only have one parent")?;
        let ancestors = std::iter::successors(Some(parent), |id| self.issue_by_id(*id)?.1.parent);
        validate(
            ancestors.take(MAX_SUB_ISSUES).all(|id| id != child),
            "Sub issue may not create a circular dependency",
        )?;
        validate(self.sub_issues(parent).count() < MAX_SUB_ISSUES, "Parent cannot have more than 100 sub-issues")?;
        let (home, above) = self.issue_by_id(parent).found()?;
        let (url, earlier) = (home.api(format_args!("/issues/{}", above.number)), issue.parent);
        if let Some(earlier) = earlier {
            self.issue_by_id_mut(earlier)?.sub_issues.retain(|id| *id != child);
        }
        self.issue_by_id_mut(parent)?.sub_issues.push(child);
        let issue = self.issue_by_id_mut(child)?;
        (issue.parent, issue.parent_url) = (Some(parent), Some(url));
        Ok(())
    }

    pub(crate) fn block(&mut self, issue: u64, blocker: u64) -> Outcome {
        self.issue_by_id(blocker).found()?;
        let blockers = &mut self.issue_by_id_mut(issue)?.blocked_by;
        validate(issue != blocker && !blockers.contains(&blocker), "Target issue has already been taken")?;
        blockers.push(blocker);
        Ok(())
    }
}
