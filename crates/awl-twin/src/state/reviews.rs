//! Reviews of pull requests, and their comments on lines.

use awl_syntax::Word;
use serde_json::{Value, json};

use super::{Post, Pull, Repo, Stamp, merged};
use crate::git::Oid;
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::world::ReviewState;

#[derive(Clone)]
pub(crate) struct Review {
    pub(crate) post: Post,
    pub(crate) state: ReviewState,
    pub(crate) commit: Oid,
}

#[derive(Clone)]
pub(crate) struct ReviewComment {
    pub(crate) post: Post,
    pub(crate) review: u64,
    pub(crate) at: Placement,
    pub(crate) hunk: String,
    pub(crate) commit: Oid,
    /// The id of the comment that starts its thread, unless it is that comment.
    pub(crate) reply_to: Option<u64>,
    /// Of the thread that it starts.
    pub(crate) resolved: bool,
}

/// Where in a diff a comment stands. With no line it is about the whole file.
#[derive(Clone, Default)]
pub(crate) struct Placement {
    pub(crate) path: String,
    pub(crate) line: Option<u64>,
    pub(crate) start_line: Option<u64>,
    /// Whether the lines are those of the old file.
    pub(crate) left: bool,
}

impl Placement {
    pub(crate) fn side(&self) -> &'static str {
        if self.left { "LEFT" } else { "RIGHT" }
    }
}

impl Repo {
    pub(crate) fn add_review(
        &mut self,
        number: u64,
        state: ReviewState,
        body: &str,
        comments: Vec<(Placement, String)>,
        by: &Stamp,
    ) -> Outcome<u64> {
        self.check_verdict(number, state, by)?;
        let pull = self.pull(number)?;
        let (post, commit) = (self.new_post(body, by)?, pull.head_sha);
        let review = post.id;
        let comments = comments.into_iter().map(|(at, body)| {
            let (hunk, post) = (self.hunk_at(pull, &at)?, self.new_comment(&body, by)?);
            Ok(ReviewComment { post, review, at, hunk, commit, reply_to: None, resolved: false })
        });
        let comments = comments.collect::<Outcome<Vec<_>>>()?;
        let pull = self.pull_mut(number)?;
        pull.comments.extend(comments);
        pull.reviews.push(Review { post, state, commit });
        pull.reviewers.retain(|login| *login != by.login);
        Ok(review)
    }

    pub(crate) fn check_verdict(&self, number: u64, state: ReviewState, by: &Stamp) -> Outcome {
        let own = self.issue(number)?.post.author == by.login;
        validate(!(own && state == ReviewState::Approved), "Can not approve your own pull request")?;
        validate(!(own && state == ReviewState::ChangesRequested), "Can not request changes on your own pull request")
    }

    fn hunk_at(&self, pull: &Pull, at: &Placement) -> Outcome<String> {
        let change = self.pull_changes(pull).into_iter().find(|change| change.path == at.path);
        let change = change.ok_or_else(|| Refusal::invalid(format!("Path could not be resolved: {}", at.path)))?;
        let Some(line) = at.line else { return Ok(String::new()) };
        let hunks = self.git.hunks(&change).unwrap_or_default();
        let hunk = hunks.showing(line, at.left);
        if let Some(start) = at.start_line {
            let fits = start < line && hunks.showing(start, at.left) == hunk;
            validate(fits, "start_line must precede line, in the same hunk")?;
        }
        hunk.ok_or_else(|| Refusal::invalid(format!("Line could not be resolved: {}:{line}", at.path)))
    }

    pub(crate) fn reply_to_review_comment(&mut self, number: u64, to: u64, body: &str, by: &Stamp) -> Outcome<u64> {
        let parent = self.pull(number)?.comments.iter().find(|comment| comment.post.id == to).found()?.clone();
        let post = self.new_comment(body, by)?;
        let (id, review) = (post.id, self.add_review(number, ReviewState::Commented, "", Vec::new(), by)?);
        let reply = ReviewComment { post, review, reply_to: parent.reply_to.or(Some(to)), resolved: false, ..parent };
        self.pull_mut(number)?.comments.push(reply);
        Ok(id)
    }

    /// A review comment, and the number of its pull request.
    pub(crate) fn review_comment(&self, id: u64) -> Outcome<(u64, &ReviewComment)> {
        let mut pulls = self.pulls();
        pulls.find_map(|(issue, pull)| Some((issue.number, pull.comments.iter().find(|it| it.post.id == id)?))).found()
    }

    pub(crate) fn review_comment_mut(&mut self, id: u64) -> Outcome<&mut ReviewComment> {
        let pulls = self.issues.values_mut().filter_map(|issue| issue.pull.as_mut());
        pulls.flat_map(|pull| &mut pull.comments).find(|comment| comment.post.id == id).found()
    }

    pub(crate) fn review_json(&self, number: u64, review: &Review) -> Value {
        let (id, pull_url) = (review.post.id, self.api(format_args!("/pulls/{number}")));
        let page = self.web(format_args!("/pull/{number}#pullrequestreview-{id}"));
        json!({
            "id": id, "node_id": format!("PRR_{id}"), "body": review.post.body, "state": review.state.word(),
            "user": self.site.user(&review.post.author), "author_association": self.association(&review.post.author),
            "commit_id": review.commit, "submitted_at": review.post.created, "html_url": page,
            "pull_request_url": pull_url, "_links": {"html": {"href": page}, "pull_request": {"href": pull_url}},
        })
    }

    pub(crate) fn review_comment_json(&self, number: u64, comment: &ReviewComment) -> Value {
        let ReviewComment { post, review, at, hunk, commit, reply_to, .. } = comment;
        let (url, pull_url) =
            (self.api(format_args!("/pulls/comments/{}", post.id)), self.api(format_args!("/pulls/{number}")));
        let page = self.web(format_args!("/pull/{number}#discussion_r{}", post.id));
        let mut own = json!({
            "pull_request_review_id": review, "path": at.path, "diff_hunk": hunk, "side": at.side(),
            "commit_id": commit, "original_commit_id": commit, "position": 1, "original_position": 1,
            "start_line": at.start_line, "subject_type": if at.line.is_some() { "line" } else { "file" },
            "pull_request_url": pull_url,
            "_links": {"self": {"href": url}, "html": {"href": page}, "pull_request": {"href": pull_url}},
        });
        for (field, value) in [("line", at.line), ("original_line", at.line), ("in_reply_to_id", *reply_to)] {
            if let Some(value) = value {
                own[field] = json!(value);
            }
        }
        merged(self.post_json("PRRC", post, url, page), own)
    }
}
