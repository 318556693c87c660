//! How a run shows that it has started.

use awl_syntax::Config;

use crate::SubjectKind;

#[derive(Clone, Debug, Config)]
pub struct Reaction {
    /// Which reaction.
    #[config(shorthand, rename = "type", default = Emoji::Eyes)]
    pub emoji: Emoji,
    #[config(flatten)]
    pub places: Places,
}

/// A reaction, under the name that GitHub's REST API gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Emoji {
    #[config(rename = "+1", alias = "1")]
    ThumbsUp,
    #[config(rename = "-1")]
    ThumbsDown,
    Laugh,
    Confused,
    Heart,
    Hooray,
    Rocket,
    Eyes,
    None,
}

/// The kinds of item that get it.
#[derive(Clone, Debug, Config)]
pub struct Places {
    /// Issues and their comments.
    #[config(default = true)]
    pub issues: bool,
    /// Pull requests and their comments.
    #[config(default = true)]
    pub pull_requests: bool,
    /// Discussions and their comments.
    #[config(default = true)]
    pub discussions: bool,
}

impl Places {
    pub(super) fn has(&self, kind: SubjectKind) -> bool {
        match kind {
            SubjectKind::Issue => self.issues,
            SubjectKind::PullRequest => self.pull_requests,
            SubjectKind::Discussion => self.discussions,
        }
    }
}
