//! Slash commands and label commands.

use awl_syntax::{Config, Node, OneOrMany, Reader, Word};
use serde_json::Value as Json;

use crate::SubjectKind;

/// The name of the command that `text` starts with. Any whitespace ends it. This is the only matcher.
pub fn command_in(text: &str) -> Option<&str> {
    text.split_whitespace().next()?.strip_prefix('/').filter(|name| !name.is_empty())
}

#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct SlashCommand {
    /// Without the slash. By default, the workflow's file name. A final `*` matches any ending.
    #[config(shorthand)]
    pub name: OneOrMany<String>,
    /// Where it may be typed. By default, everywhere.
    pub events: OneOrMany<Place>,
    pub strategy: Strategy,
}

/// How a command reaches its workflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum Strategy {
    /// The workflow listens for itself.
    #[default]
    Inline,
    /// One router listens for all workflows, and dispatches the one that is meant.
    #[config(alias = "decentralized")]
    Centralized,
}

impl Strategy {
    pub fn is_central(self) -> bool {
        self == Self::Centralized
    }
}

/// Where a command can be typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(snake_case)]
pub enum Place {
    Issues,
    IssueComment,
    PullRequest,
    PullRequestComment,
    PullRequestReviewComment,
    Discussion,
    DiscussionComment,
    #[config(rename = "*")]
    Everywhere,
}

impl Place {
    /// Where an event's text was typed, if it is of a kind that can hold a command.
    pub fn of(event_name: &str, event: &Json) -> Option<Self> {
        if event_name == "issue_comment" && event["issue"]["pull_request"].is_object() {
            return Some(Self::PullRequestComment);
        }
        Self::ALL.iter().copied().find(|place| place.word() == event_name)
    }

    pub fn event(self) -> &'static str {
        if self == Self::PullRequestComment { "issue_comment" } else { self.word() }
    }

    /// The event's activity types in which text is typed.
    pub fn actions(self) -> &'static [&'static str] {
        match self {
            Self::Issues | Self::PullRequest => &["opened", "edited", "reopened"],
            _ => &["created", "edited"],
        }
    }

    /// The member of the event that has the `body` and its `user`.
    pub fn holder(self) -> &'static str {
        match self {
            Self::Issues => "issue",
            Self::PullRequest | Self::Discussion => self.word(),
            _ => "comment",
        }
    }

    pub fn subject(self) -> SubjectKind {
        match self {
            Self::Issues | Self::IssueComment | Self::Everywhere => SubjectKind::Issue,
            Self::PullRequest | Self::PullRequestComment | Self::PullRequestReviewComment => SubjectKind::PullRequest,
            Self::Discussion | Self::DiscussionComment => SubjectKind::Discussion,
        }
    }
}

impl SlashCommand {
    /// Each place where it may be typed.
    pub fn places(&self) -> Vec<Place> {
        let everywhere = self.events.is_empty() || self.events.contains(&Place::Everywhere);
        let named = Place::ALL.iter().copied().filter(|&place| place != Place::Everywhere);
        named.filter(|place| everywhere || self.events.contains(place)).collect()
    }

    /// Its names, given the id of its workflow.
    pub fn names<'a>(&'a self, workflow: &'a str) -> Vec<&'a str> {
        if self.name.is_empty() { vec![workflow] } else { self.name.iter().map(String::as_str).collect() }
    }

    /// The command that `text` gives this workflow, as it was typed.
    pub fn matched<'t>(&self, workflow: &str, place: Place, text: &'t str) -> Option<&'t str> {
        let typed = command_in(text).filter(|_| self.places().contains(&place))?;
        // A wildcard's ending reaches authors' steps as an output, so it is only ever a plain word.
        let is_plain = typed.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
        let matches =
            |name: &&str| name.strip_suffix('*').map_or(*name == typed, |start| is_plain && typed.starts_with(start));
        self.names(workflow).iter().any(matches).then_some(typed)
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        for name in
            self.name.iter().filter(|name| name.starts_with('/') || command_in(&format!("/{name}")) != Some(name))
        {
            reader
                .invalid(node.span, format_args!("cannot be named `{name}`"))
                .help("write one word, without the slash");
        }
    }
}

#[derive(Clone, Debug, Config)]
#[config(snake_case, check = Self::check)]
pub struct LabelCommand {
    /// The label, or several.
    #[config(shorthand)]
    pub name: OneOrMany<String>,
    /// More labels.
    pub names: OneOrMany<String>,
    /// What it may be put on. By default, everything.
    pub events: OneOrMany<LabelPlace>,
    /// `false` leaves the label on.
    #[config(default = true, alias = "remove-label")]
    pub remove_label: bool,
    pub strategy: Strategy,
}

/// What a label can be put on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(snake_case)]
pub enum LabelPlace {
    Issues,
    PullRequest,
    Discussion,
    #[config(rename = "*")]
    Everywhere,
}

impl LabelPlace {
    pub fn event(self) -> &'static str {
        self.word()
    }

    pub fn subject(self) -> SubjectKind {
        match self {
            Self::Issues | Self::Everywhere => SubjectKind::Issue,
            Self::PullRequest => SubjectKind::PullRequest,
            Self::Discussion => SubjectKind::Discussion,
        }
    }
}

impl LabelCommand {
    pub fn places(&self) -> Vec<LabelPlace> {
        let everywhere = self.events.is_empty() || self.events.contains(&LabelPlace::Everywhere);
        let named = LabelPlace::ALL.iter().copied().filter(|&place| place != LabelPlace::Everywhere);
        named.filter(|place| everywhere || self.events.contains(place)).collect()
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.name.iter().chain(self.names.iter()).map(String::as_str)
    }

    /// The label, if the event added one of ours.
    pub fn matched<'e>(&self, event_name: &str, event: &'e Json) -> Option<&'e str> {
        let is_ours = event["action"] == "labeled" && self.places().iter().any(|place| place.event() == event_name);
        event["label"]["name"]
            .as_str()
            .filter(|added| is_ours && self.labels().any(|label| label.eq_ignore_ascii_case(added)))
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        if self.labels().next().is_none() {
            reader.invalid(node.span, "names no label").help("write `label_command: deploy`");
        }
    }
}
