//! What the writing job's token must be allowed, narrowed to what the workflow's triggers can lead to.

use awl_policy::{Level, Permissions, Scope, SubjectKind};

use crate::common::Target;
use crate::configured::Handler;

/// The kinds of item that can start a workflow.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach(pub Vec<SubjectKind>);

impl Reach {
    pub fn everything() -> Self {
        Self(vec![SubjectKind::Issue, SubjectKind::PullRequest, SubjectKind::Discussion])
    }

    /// From the names of the events under `on:`.
    pub fn of_events<'a>(events: impl IntoIterator<Item = &'a str>) -> Self {
        let kinds = events.into_iter().flat_map(|event| match event {
            "issues" => vec![SubjectKind::Issue],
            "issue_comment" => vec![SubjectKind::Issue, SubjectKind::PullRequest],
            "discussion" | "discussion_comment" => vec![SubjectKind::Discussion],
            // A called workflow sees its caller's event.
            "workflow_call" => Self::everything().0,
            _ if event.starts_with("pull_request") => vec![SubjectKind::PullRequest],
            _ => Vec::new(),
        });
        Self(kinds.collect())
    }
}

/// Collects one output's permissions.
pub(crate) struct Needs<'a> {
    permissions: &'a mut Permissions,
    key: &'a str,
    /// The kinds of item that it can end up aimed at.
    kinds: Vec<SubjectKind>,
}

impl<'a> Needs<'a> {
    pub(crate) fn collect(key: &'a str, handler: &dyn Handler, reach: &Reach, permissions: &'a mut Permissions) {
        let mut kinds = handler.kinds();
        let is_aimed = !kinds.is_empty();
        if handler.target() == Some(Target::Triggering) {
            kinds.retain(|kind| reach.0.contains(kind));
        }
        if !is_aimed || !kinds.is_empty() {
            handler.permissions(&mut Self { permissions, key, kinds });
        }
    }

    pub(crate) fn write(&mut self, scope: Scope) {
        self.permissions.grant(scope, Level::Write, self.key);
    }

    pub(crate) fn read(&mut self, scope: Scope) {
        self.permissions.grant(scope, Level::Read, self.key);
    }

    /// A write that one of its options needs.
    pub(crate) fn write_for(&mut self, scope: Scope, option: &str) {
        self.permissions.grant(scope, Level::Write, format!("{} ({option})", self.key));
    }

    /// Leave to change each kind of item that it can be aimed at.
    pub(crate) fn write_to_target(&mut self) {
        for kind in self.kinds.clone() {
            self.write(scope_of(kind));
        }
    }

    /// Leave to see whether an earlier attempt got as far as writing, for a write that cannot be looked up.
    pub(crate) fn at_most_once(&mut self) {
        self.permissions.grant(Scope::Actions, Level::Read, format!("{} (not repeated by a re-run)", self.key));
    }
}

pub(crate) fn scope_of(kind: SubjectKind) -> Scope {
    match kind {
        SubjectKind::Issue => Scope::Issues,
        SubjectKind::PullRequest => Scope::PullRequests,
        SubjectKind::Discussion => Scope::Discussions,
    }
}
