//! Issues, pull requests, labels and discussions.

use awl_policy::tools::ToolGroup::{Discussions, Issues, Labels, PullRequests, Search};
use serde_json::json;

use super::{DIRECTIONS, qualify, search};
use crate::ReadError;
use crate::github::call::{Arguments, Call};
use crate::github::read::Target::{Custom, Diff, Get, Graphql};
use crate::github::read::{Read, tool};
use crate::github::trim::Answer;

const SEARCH: &str = "/search/issues?q=query&sort&order";
const SEARCH_SORTS: &[&str] = &[
    "comments",
    "created",
    "interactions",
    "reactions",
    "reactions-+1",
    "reactions--1",
    "reactions-heart",
    "reactions-smile",
    "reactions-tada",
    "reactions-thinking_face",
    "updated",
];
const CURSOR: &str = "Where the last page ended";

pub(super) fn tools() -> Vec<Read> {
    let in_one_repository = |read: Read| read.text("owner", "").text("repo", "Only in this repository");
    vec![
        tool("issue_read", &[Issues], "Reads an issue, or its comments, labels, sub-issues or parent.")
            .in_repository()
            .number("issue_number!", "")
            .paged()
            .method("get", Get("/repos/{owner}/{repo}/issues/{issue_number}"))
            .method("get_comments", Get("/repos/{owner}/{repo}/issues/{issue_number}/comments"))
            .method("get_sub_issues", Get("/repos/{owner}/{repo}/issues/{issue_number}/sub_issues"))
            .method("get_parent", Get("/repos/{owner}/{repo}/issues/{issue_number}/parent"))
            .method("get_labels", Get("/repos/{owner}/{repo}/issues/{issue_number}/labels"))
            .formerly(&[
                ("get_issue", "get"),
                ("get_issue_comments", "get_comments"),
                ("list_sub_issues", "get_sub_issues"),
            ]),
        tool("issue_dependency_read", &[Issues], "Lists the issues that block an issue, or that it blocks.")
            .in_repository()
            .number("issue_number!", "")
            .paged()
            .method("get_blocked_by", Get("/repos/{owner}/{repo}/issues/{issue_number}/dependencies/blocked_by"))
            .method("get_blocking", Get("/repos/{owner}/{repo}/issues/{issue_number}/dependencies/blocking")),
        tool("list_issues", &[Issues], "Lists issues, newest first: open and closed ones unless `state` says.")
            .in_repository()
            .choice("state", &["OPEN", "CLOSED", "ALL"])
            .list("labels", "Only issues that have all of these")
            .text("since", "Only issues changed after this ISO 8601 time")
            .choice("orderBy", &["CREATED_AT", "UPDATED_AT", "COMMENTS"])
            .choice("direction", &["ASC", "DESC"])
            .number("after", "The same as `page`")
            .paged()
            .selectable()
            .method("", Custom(|call| Box::pin(list_issues(call)))),
        search(in_one_repository(tool("search_issues", &[Issues, Search], "Searches issues.")), SEARCH_SORTS)
            .prepare(|arguments| narrow(arguments, "is:issue"))
            .get(SEARCH),
        tool("list_issue_types", &[Issues], "Lists an organization's issue types.")
            .in_repository()
            .get("/orgs/{owner}/issue-types"),
        tool("list_issue_fields", &[Issues], "Lists an organization's issue fields.")
            .in_repository()
            .get("/orgs/{owner}/issue-fields"),
        tool("get_label", &[Labels, Issues], "Reads a label.")
            .in_repository()
            .text("name!", "")
            .get("/repos/{owner}/{repo}/labels/{name}"),
        tool("list_label", &[Labels, Issues], "Lists a repository's labels.")
            .in_repository()
            .paged()
            .prepare(|arguments| arguments.set_default("perPage", 100))
            .get("/repos/{owner}/{repo}/labels")
            .formerly(&[("list_labels", "")]),
        tool("pull_request_read", &[PullRequests], "Reads a pull request, or one part of it.")
            .in_repository()
            .number("pullNumber!", "")
            .paged()
            .method("get", Get("/repos/{owner}/{repo}/pulls/{pullNumber}"))
            .method("get_diff", Diff("/repos/{owner}/{repo}/pulls/{pullNumber}"))
            .method("get_files", Get("/repos/{owner}/{repo}/pulls/{pullNumber}/files"))
            .method("get_commits", Get("/repos/{owner}/{repo}/pulls/{pullNumber}/commits"))
            .method("get_comments", Get("/repos/{owner}/{repo}/issues/{pullNumber}/comments"))
            .method("get_reviews", Get("/repos/{owner}/{repo}/pulls/{pullNumber}/reviews"))
            .method(
                "get_review_comments",
                Graphql(include_str!("queries/review_threads.graphql"), "/repository/pullRequest/reviewThreads"),
            )
            .method("get_status", Custom(|call| Box::pin(at_head(call, "/repos/{owner}/{repo}/commits/{head}/status"))))
            .method(
                "get_check_runs",
                Custom(|call| Box::pin(at_head(call, "/repos/{owner}/{repo}/commits/{head}/check-runs"))),
            )
            .text("after", "For review comments: where the last page ended")
            .formerly(&[
                ("get_pull_request", "get"),
                ("get_pull_request_comments", "get_review_comments"),
                ("get_pull_request_diff", "get_diff"),
                ("get_pull_request_files", "get_files"),
                ("get_pull_request_review_comments", "get_review_comments"),
                ("get_pull_request_reviews", "get_reviews"),
                ("get_pull_request_status", "get_status"),
            ]),
        tool("list_pull_requests", &[PullRequests], "Lists pull requests: open ones unless `state` says.")
            .in_repository()
            .choice("state", &["open", "closed", "all"])
            .text("base", "Only those into this branch")
            .text("head", "Only those from `owner:branch`")
            .choice("sort", &["created", "updated", "popularity", "long-running"])
            .choice("direction", DIRECTIONS)
            .paged()
            .selectable()
            .get("/repos/{owner}/{repo}/pulls?state&base&head&sort&direction"),
        search(
            in_one_repository(tool("search_pull_requests", &[PullRequests, Search], "Searches pull requests.")),
            SEARCH_SORTS,
        )
        .prepare(|arguments| narrow(arguments, "is:pr"))
        .get(SEARCH),
        tool("list_discussions", &[Discussions], "Lists discussions.")
            .in_repository()
            .text("category", "A category's id")
            .choice("orderBy", &["CREATED_AT", "UPDATED_AT"])
            .choice("direction", &["ASC", "DESC"])
            .number("perPage", "Up to 100")
            .text("after", CURSOR)
            .prepare(|arguments| {
                let field = arguments.text("orderBy").unwrap_or("UPDATED_AT".into());
                let direction = arguments.text("direction").unwrap_or("DESC".into());
                arguments.set("order", json!({ "field": field, "direction": direction }));
            })
            .method("", Graphql(include_str!("queries/discussions.graphql"), "/repository/discussions")),
        tool("get_discussion", &[Discussions], "Reads a discussion.")
            .in_repository()
            .number("discussionNumber!", "")
            .method("", Graphql(include_str!("queries/discussion.graphql"), "/repository/discussion")),
        tool("get_discussion_comments", &[Discussions], "Lists a discussion's comments.")
            .in_repository()
            .number("discussionNumber!", "")
            .flag("includeReplies", "")
            .number("perPage", "Up to 100")
            .text("after", CURSOR)
            .method(
                "",
                Graphql(include_str!("queries/discussion_comments.graphql"), "/repository/discussion/comments"),
            ),
        tool("list_discussion_categories", &[Discussions], "Lists the categories of discussions.")
            .in_repository()
            .method(
                "",
                Graphql(include_str!("queries/discussion_categories.graphql"), "/repository/discussionCategories"),
            ),
    ]
}

fn narrow(arguments: &mut Arguments, kind: &str) {
    if let Some((owner, repo)) = arguments.text("owner").zip(arguments.text("repo")) {
        qualify(arguments, &format!("repo:{owner}/{repo}"));
    }
    qualify(arguments, kind);
}

async fn list_issues(call: &Call<'_>) -> Result<Answer, ReadError> {
    let mut call = call.clone();
    call.arguments.set_default("state", "all");
    for (name, sent_as) in [("state", "state"), ("direction", "direction"), ("orderBy", "sort"), ("after", "page")] {
        if let Some(value) = call.arguments.text(name) {
            call.arguments.set(sent_as, value.trim_end_matches("_AT").to_lowercase());
        }
    }
    let mut answer = call.get("/repos/{owner}/{repo}/issues?state&labels&since&sort&direction", None).await?;
    let mut issues = answer.take_json();
    issues.as_array_mut().into_iter().for_each(|issues| issues.retain(|issue| issue["pull_request"].is_null()));
    Ok(answer.with_json(issues))
}

/// Reads something about the commit at the head of a pull request.
async fn at_head(call: &Call<'_>, template: &str) -> Result<Answer, ReadError> {
    let pull = call.get("/repos/{owner}/{repo}/pulls/{pullNumber}", None).await?.take_json();
    call.with("head", pull["head"]["sha"].clone()).get(template, None).await
}
