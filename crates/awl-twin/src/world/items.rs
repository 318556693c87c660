//! Issues, pull requests and discussions.

use awl_syntax::{Config, Map};

use super::Files;

/// Who writes what a scenario gives no author for.
const VISITOR: &str = "visitor";

/// Something that a person wrote.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Comment {
    #[config(shorthand)]
    pub body: String,
    /// Who wrote it; `visitor` unless set.
    pub author: Option<String>,
    /// Who reacted with what, such as `{heart: [maintainer]}`.
    pub reactions: Map<Vec<String>>,
    /// How many days ago it was written; an hour ago unless set.
    pub days_old: u32,
}

impl Comment {
    pub fn author(&self) -> &str {
        self.author.as_deref().unwrap_or(VISITOR)
    }
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Issue {
    /// Its number; the next free one unless set.
    pub number: Option<u64>,
    #[config(default = "Untitled".into())]
    pub title: String,
    #[config(flatten)]
    pub post: Comment,
    pub state: State,
    pub locked: bool,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    /// The title of its milestone.
    pub milestone: Option<String>,
    /// Its issue type.
    #[config(rename = "type")]
    pub kind: Option<String>,
    /// The number of the issue that it is a sub-issue of.
    pub parent: Option<u64>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum State {
    #[default]
    Open,
    Closed,
    /// For pull requests.
    Merged,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct PullRequest {
    #[config(flatten)]
    pub issue: Issue,
    /// Its branch, which is made if it is not in `branches`; `change-NUMBER` unless set.
    pub head: Option<String>,
    /// The branch that it would change; the default one unless set.
    pub base: Option<String>,
    /// What its commit changes.
    pub files: Files,
    /// That commit's message; the title unless set.
    pub message: Option<String>,
    /// Whether its branch is in the author's fork.
    pub fork: bool,
    pub draft: bool,
    /// People asked to review it.
    pub reviewers: Vec<String>,
    pub reviews: Vec<Review>,
    /// The conclusion of each check of its head, by name; `queued` or `in_progress` for an unfinished one.
    pub checks: Map<String>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Review {
    #[config(flatten)]
    pub post: Comment,
    pub state: ReviewState,
    /// Comments on lines. Each starts a thread.
    pub comments: Vec<ReviewComment>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
#[config(upper_case)]
pub enum ReviewState {
    #[default]
    Commented,
    Approved,
    ChangesRequested,
    Dismissed,
    Pending,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct ReviewComment {
    /// A file that the pull request changes; the first unless set.
    pub path: Option<String>,
    /// A line that the diff shows; the whole file unless set.
    pub line: Option<u64>,
    #[config(shorthand)]
    pub body: String,
    pub resolved: bool,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Discussion {
    /// Its number; the next free one unless set.
    pub number: Option<u64>,
    #[config(default = "Untitled".into())]
    pub title: String,
    #[config(flatten)]
    pub post: Comment,
    #[config(default = "General".into())]
    pub category: String,
    pub state: State,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
}
