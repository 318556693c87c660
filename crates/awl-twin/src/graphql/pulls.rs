//! Pull requests, their reviews and threads.

use awl_syntax::Word;
use serde_json::Value;

use super::Place;
use super::value::{Val, admits, connection, list, object};
use crate::git::Change;
use crate::state::{Issue, Pull, Review, ReviewComment, closed_by};
use crate::world::ReviewState;

impl<'a> Place<'a> {
    pub(super) fn pull(self, issue: &'a Issue, pull: &'a Pull) -> Val<'a> {
        let Self { view, repo } = self;
        let reviews = move |arguments: &Value, reviews: Vec<&'a Review>| {
            let wanted = reviews.into_iter().filter(|review| admits(&arguments["states"], review.state.word()));
            connection("PullRequestReview", arguments, wanted.map(|review| self.review(issue, review)))
        };
        object!("PullRequest", |arguments| {
            "databaseId" => pull.id,
            "fullDatabaseId" => pull.id.to_string(),
            "isDraft" => pull.draft,
            "headRefName" => &pull.head,
            "baseRefName" => &pull.base,
            "headRefOid" => pull.head_sha,
            "baseRefOid" => pull.base_sha,
            "headRef" => pull.fork.is_none().then(|| self.reference(&pull.head)).flatten(),
            "baseRef" => self.reference(&pull.base),
            "isCrossRepository" => pull.fork.is_some(),
            "baseRepository" => self.repository(),
            "headRepository" => self.head_repository(pull),
            "headRepositoryOwner" => self.head_repository(pull).field("owner", arguments),
            "maintainerCanModify" | "isInMergeQueue" | "isMergeQueueEnabled" => false,
            "merged" => pull.merge.is_some(),
            "mergedAt" => pull.merge.as_ref().map(|(_, by)| by.at),
            "mergedBy" => pull.merge.as_ref().map(|(_, by)| view.actor(&by.login)),
            "mergeCommit" => pull.merge.as_ref().and_then(|(id, _)| self.git_object(*id)),
            "potentialMergeCommit" => (),
            "mergeable" => if repo.mergeable_state(pull) == "dirty" { "CONFLICTING" } else { "MERGEABLE" },
            "mergeStateStatus" => repo.mergeable_state(pull).to_uppercase(),
            "autoMergeRequest" => pull.auto_merge.as_ref().map(|(method, by)| object!("AutoMergeRequest", |_| {
                "mergeMethod" => method.to_uppercase(),
                "enabledAt" => by.at,
                "enabledBy" => view.actor(&by.login),
                "authorEmail" | "commitBody" | "commitHeadline" => (),
            })),
            "additions" => repo.pull_size(pull).0,
            "deletions" => repo.pull_size(pull).1,
            "changedFiles" => repo.pull_size(pull).2,
            "files" => connection("PullRequestChangedFile", arguments, repo.pull_changes(pull).into_iter().map(|it| self.file(it))),
            "commits" => {
                let commits = repo.git.commits_between(pull.base_sha, pull.head_sha).into_iter();
                let commits = commits.map(|(id, _)| object!("PullRequestCommit", |_| { "commit" => self.git_object(id), }));
                connection("PullRequestCommit", arguments, commits)
            },
            "statusCheckRollup" => self.check_rollup(pull.head_sha),
            "reviews" => reviews(arguments, pull.reviews.iter().collect()),
            "latestReviews" | "latestOpinionatedReviews" => reviews(arguments, verdicts(pull)),
            "reviewDecision" => {
                let given = |state: &ReviewState| verdicts(pull).iter().any(|review| review.state == *state);
                [ReviewState::ChangesRequested, ReviewState::Approved].into_iter().find(given).map(|state| state.word())
            },
            "reviewRequests" => {
                let people = pull.reviewers.iter().map(|login| view.actor(login));
                let asked = people.chain(pull.team_reviewers.iter().map(|slug| view.team(slug)));
                let requests = asked.map(|who| object!("ReviewRequest", |_| { "requestedReviewer" => who.clone(), }));
                connection("ReviewRequest", arguments, requests)
            },
            "reviewThreads" => {
                let starts = pull.comments.iter().filter(|comment| comment.reply_to.is_none());
                connection("PullRequestReviewThread", arguments, starts.map(|start| self.review_thread(issue, start)))
            },
            "closingIssuesReferences" => {
                let closed = closed_by(&issue.post.body).into_iter().filter_map(|number| repo.issue(number).ok());
                connection("Issue", arguments, closed.map(|issue| self.item(issue)))
            },
            + self.thread(issue)
        })
    }

    fn head_repository(self, pull: &'a Pull) -> Val<'a> {
        let Some(fork) = &pull.fork else { return self.repository() };
        object!("Repository", |_| {
            "id" => &self.repo.head_repo_json(pull)["node_id"],
            "nameWithOwner" => fork,
            "owner" => self.view.actor(fork.split('/').next().unwrap_or_default()),
            "isFork" => true,
            + self.repository()
        })
    }

    fn file(self, change: Change) -> Val<'a> {
        let hunks = self.repo.git.hunks(&change).unwrap_or_default();
        object!("PullRequestChangedFile", |_| {
            "path" => &change.path,
            "additions" => hunks.additions(),
            "deletions" => hunks.deletions(),
            "changeType" => change.status().replace("removed", "deleted").to_uppercase(),
        })
    }

    pub(super) fn review_part(self, prefix: &str, id: u64) -> Option<Val<'a>> {
        let part = self.repo.pulls().find_map(|(issue, pull)| match prefix {
            "PRR" => Some(self.review(issue, pull.reviews.iter().find(|review| review.post.id == id)?)),
            "PRRT" => Some(self.review_thread(issue, pull.comments.iter().find(|comment| comment.post.id == id)?)),
            _ => Some(self.review_comment(issue, pull.comments.iter().find(|comment| comment.post.id == id)?)),
        })?;
        Some(self.guarded("pull-requests", || part))
    }

    fn review_comments(self, issue: &'a Issue, arguments: &Value, wanted: impl Fn(&ReviewComment) -> bool) -> Val<'a> {
        let comments = issue.pull.iter().flat_map(|pull| &pull.comments).filter(|comment| wanted(comment));
        connection("PullRequestReviewComment", arguments, comments.map(|comment| self.review_comment(issue, comment)))
    }

    fn review(self, issue: &'a Issue, review: &'a Review) -> Val<'a> {
        object!("PullRequestReview", |arguments| {
            "state" => review.state.word(),
            "submittedAt" => review.post.created,
            "commit" => self.git_object(review.commit),
            "url" => &self.repo.review_json(issue.number, review)["html_url"],
            "pullRequest" => self.item(issue),
            "onBehalfOf" => connection("Team", arguments, []),
            "comments" => self.review_comments(issue, arguments, |comment| comment.review == review.post.id),
            + self.post("PRR", &review.post)
        })
    }

    fn review_thread(self, issue: &'a Issue, start: &'a ReviewComment) -> Val<'a> {
        let id = start.post.id;
        object!("PullRequestReviewThread", |arguments| {
            "id" => format!("PRRT_{id}"),
            "isResolved" => start.resolved,
            "isCollapsed" => start.resolved,
            "viewerCanResolve" => !start.resolved,
            "diffSide" => start.at.side(),
            "isOutdated" => self.review_comment(issue, start).field("outdated", arguments),
            "comments" => self.review_comments(issue, arguments, |it| it.post.id == id || it.reply_to == Some(id)),
            + self.review_comment(issue, start)
        })
    }

    fn review_comment(self, issue: &'a Issue, comment: &'a ReviewComment) -> Val<'a> {
        object!("PullRequestReviewComment", |_| {
            "path" => &comment.at.path,
            "line" | "originalLine" => comment.at.line,
            "startLine" | "originalStartLine" => comment.at.start_line,
            "diffHunk" => &comment.hunk,
            "outdated" => issue.pull.as_ref().is_some_and(|pull| {
                let file = |commit| self.repo.git.file_at(commit, &comment.at.path);
                file(pull.head_sha) != file(comment.commit)
            }),
            "url" => &self.repo.review_comment_json(issue.number, comment)["html_url"],
            "pullRequest" => self.item(issue),
            "pullRequestReview" => self.review_part("PRR", comment.review),
            "replyTo" => comment.reply_to.and_then(|id| self.review_part("PRRC", id)),
            + self.post("PRRC", &comment.post)
        })
    }

    pub(super) fn check_rollup(self, commit: crate::git::Oid) -> Option<Val<'a>> {
        let checks: Vec<_> = self.repo.checks.iter().filter(|check| check.commit == commit).collect();
        let any = |results: &[&str]| checks.iter().any(|check| results.contains(&&*check.result));
        let state = match () {
            () if any(&["failure", "timed_out", "cancelled", "action_required"]) => "FAILURE",
            () if any(&["queued", "in_progress"]) => "PENDING",
            () => "SUCCESS",
        };
        let runs: Vec<Val> = checks.into_iter().map(|check| self.check_run(self.repo.check_json(check))).collect();
        let contexts = (!runs.is_empty()).then_some(move |arguments: &Value| {
            let page = connection("StatusCheckRollupContext", arguments, runs.clone());
            object!("StatusCheckRollupContextConnection", |_| {
                "checkRunCount" => page.field("totalCount", &Value::Null),
                "statusContextCount" => 0,
                "checkRunCountsByState" | "statusContextCountsByState" => list([]),
                + page
            })
        })?;
        Some(object!("StatusCheckRollup", |arguments| { "state" => state, "contexts" => contexts(arguments), }))
    }

    fn check_run(self, json: Value) -> Val<'a> {
        object!("CheckRun", |_| {
            "name" => &json["name"],
            "status" => json["status"].as_str().map(str::to_uppercase),
            "conclusion" => json["conclusion"].as_str().map(str::to_uppercase),
            "startedAt" => &json["started_at"],
            "completedAt" => &json["completed_at"],
            "detailsUrl" => &json["details_url"],
            "isRequired" => false,
            "checkSuite" => object!("CheckSuite", |_| { "workflowRun" => (), }),
        })
    }
}

/// Each reviewer's last approval or request for changes.
fn verdicts(pull: &Pull) -> Vec<&Review> {
    let mut reviewers = std::collections::HashSet::new();
    let decided = pull
        .reviews
        .iter()
        .rev()
        .filter(|it| matches!(it.state, ReviewState::Approved | ReviewState::ChangesRequested));
    decided.filter(|review| reviewers.insert(&review.post.author)).collect()
}
