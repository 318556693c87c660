//! Steps on issues that many outputs take.

use std::sync::PoisonError;

use awl_github::route;
use awl_policy::Repository;
use serde_json::{Value as Json, json};

use super::markers::{self, WriteKey, marker};
use super::{Marked, Writer, send};
use crate::failure::Failure;
use crate::live::{Issue, issue_route};
use crate::references::Item;

impl Marked for Issue {
    fn marked_text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }
}

impl Writer<'_> {
    async fn own_issues(&self, repo: &Repository, filters: &[(&str, &str)]) -> Result<Vec<Issue>, Failure> {
        let list =
            self.github().get(route!("/repos/{repo}/issues", repo)).query("creator", self.account.login().await?);
        let all: Vec<Issue> = filters.iter().fold(list, |list, (name, value)| list.query(name, value)).all().await?;
        Ok(all.into_iter().filter(|issue| issue.pull_request.is_none()).collect())
    }

    /// The issues that this account may have made in this run.
    pub(crate) async fn recent_issues(&self, repo: &Repository) -> Result<Vec<Issue>, Failure> {
        self.own_issues(repo, &[("state", "all"), ("since", &self.session.since().await.to_string())]).await
    }

    /// This account's open issues, newest first.
    pub(crate) async fn open_issues(&self, repo: &Repository) -> Result<Vec<Issue>, Failure> {
        self.own_issues(repo, &[("state", "open")]).await
    }

    /// Opens an issue whose body carries `key`, unless it is there.
    pub(crate) async fn open_issue(&self, repo: &Repository, key: &WriteKey, issue: &Json) -> Result<Issue, Failure> {
        let post = || send(self.github().post(route!("/repos/{repo}/issues", repo)).body(issue));
        self.create(key, || self.recent_issues(repo), post).await
    }

    /// The open issue that gathers things under `name`, which is opened if each has `most` sub-issues.
    pub(crate) async fn gathering_issue(
        &self,
        repo: &Repository,
        name: &str,
        most: u64,
        mut issue: Json,
    ) -> Result<Issue, Failure> {
        let body = issue["body"].as_str().unwrap_or_default();
        issue["body"] =
            format!("{body}\n\n{}\n{}", marker(markers::GROUP, name), self.key.part("gathering").marker()).into();
        let has_room = |issue: &Issue| issue.sub_issues_summary["total"].as_u64().unwrap_or(0) < most;
        let (place, opened) = ((repo.to_string(), name.to_owned()), || {
            self.session.gatherings.lock().unwrap_or_else(PoisonError::into_inner)
        });
        // The list may not show one yet that this job has just opened.
        let known = opened().get(&place).copied();
        if let Some(number) = known
            && let Some(issue) = Some(self.live().issue(&self.run().item(repo, number)).await?).filter(has_room)
        {
            return Ok(issue);
        }
        let find = || async {
            let mut open = self.open_issues(repo).await?.into_iter();
            Ok(open.find(|issue| markers::has(issue.marked_text(), markers::GROUP, name) && has_room(issue)))
        };
        let issue =
            self.ensure(find, || send(self.github().post(route!("/repos/{repo}/issues", repo)).body(&issue))).await?;
        opened().insert(place, issue.number);
        Ok(issue)
    }

    /// Sends `changes` unless the item is as `holds` wants it.
    pub(crate) async fn edit_issue(
        &self,
        item: &Item,
        holds: impl Fn(&Issue) -> bool,
        changes: &Json,
    ) -> Result<(), Failure> {
        let look = || async {
            let issue = self.live().issue(item).await?;
            Ok(holds(&issue))
        };
        self.converge(look, || self.github().patch(issue_route(item)).body(changes)).await
    }

    /// Closes a pull request, or an issue as not planned.
    pub(crate) async fn close_unplanned(&self, item: &Item, is_pull: bool) -> Result<(), Failure> {
        let is_closed = || async { Ok(!self.live().issue(item).await?.is_open()) };
        let close = || match is_pull {
            true => self.github().patch(crate::shared::pulls::pull_route(item)).body(&json!({ "state": "closed" })),
            false => self
                .github()
                .patch(issue_route(item))
                .body(&json!({ "state": "closed", "state_reason": "not_planned" })),
        };
        self.converge(is_closed, close).await
    }

    /// `labels` are names, or objects with a `name`.
    pub(crate) async fn add_labels(&self, item: &Item, labels: &[Json]) -> Result<(), Failure> {
        let holds = || async {
            let issue = self.live().issue(item).await?;
            Ok(labels
                .iter()
                .all(|label| issue.has_label(label.as_str().or(label["name"].as_str()).unwrap_or_default())))
        };
        let add = || self.github().post(route!("/repos/{repo}/issues/{number}/labels", item.repo, item.number));
        self.converge(holds, || add().body(&json!({ "labels": labels }))).await
    }

    pub(crate) async fn remove_label(&self, item: &Item, label: &str) -> Result<(), Failure> {
        let is_gone = || async { Ok(!self.live().issue(item).await?.has_label(label)) };
        let remove = || {
            self.github().delete(route!("/repos/{repo}/issues/{number}/labels/{name}", item.repo, item.number, label))
        };
        self.converge(is_gone, remove).await
    }

    pub(crate) async fn link_sub_issue(&self, parent: &Item, child: &Issue) -> Result<(), Failure> {
        self.link(
            || route!("/repos/{repo}/issues/{number}/sub_issues", parent.repo, parent.number),
            "sub_issue_id",
            child.id,
        )
        .await
    }

    /// Adds the issue `id` to a list of related ones.
    pub(crate) async fn link(&self, list: impl Fn() -> awl_github::Route, field: &str, id: u64) -> Result<(), Failure> {
        let holds =
            || async { Ok(self.github().get(list()).all::<Issue>().await?.iter().any(|linked| linked.id == id)) };
        self.converge(holds, || self.github().post(list()).body(&json!({ field: id }))).await
    }

    /// Records the item as what this write changed.
    pub(crate) fn changed(&self, item: &Item) {
        let path = match item.kind {
            Some(awl_policy::SubjectKind::PullRequest) => "pull",
            Some(awl_policy::SubjectKind::Discussion) => "discussions",
            _ => "issues",
        };
        self.made(item.number, &format!("{}/{}/{path}/{}", self.run().context.server_url, item.repo, item.number));
    }
}
