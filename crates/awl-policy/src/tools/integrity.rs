//! Whose words the agent may read, and from which repositories.

use awl_syntax::{Config, Node, OneOrMany, Reader, Setting, Word};

use super::marks::span_of;
use crate::glob_matches;

/// How far content is trusted, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Config)]
pub enum Trust {
    /// Anyone's.
    None,
    /// Also from people who have contributed before.
    Unapproved,
    /// From owners, members and collaborators.
    #[default]
    Approved,
    /// Only merged pull requests and the default branch.
    Merged,
}

impl Trust {
    /// The level that a run holds its reads to.
    pub fn in_force(named: Option<Self>, is_public: bool) -> Self {
        named.unwrap_or(if is_public { Self::Approved } else { Self::None })
    }
}

impl std::fmt::Display for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.word())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(upper_case)]
pub enum Reaction {
    #[config(alias = "+1")]
    ThumbsUp,
    #[config(alias = "-1")]
    ThumbsDown,
    Heart,
    Hooray,
    Confused,
    Rocket,
    Eyes,
    Laugh,
}

/// Logins, labels or repositories: a list, or text with commas or line breaks between them.
#[derive(Clone, Debug, Default, Config)]
pub struct Names(pub OneOrMany<String>);

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|text| text.split([',', '\n'])).map(str::trim).filter(|name| !name.is_empty())
    }

    /// Like GitHub, it ignores case.
    pub fn contains(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.iter().any(|listed| listed.to_lowercase() == name)
    }
}

#[derive(Clone, Debug, Config)]
pub struct Integrity {
    /// The lowest trust that content needs to reach the agent: `approved` in a public repository, else `none`.
    pub min_integrity: Option<Setting<Trust>>,
    /// The repositories that may be read: `all`, `public`, or patterns such as `octo/*`.
    #[config(alias = "repos")]
    pub allowed_repos: Names,
    /// People whose content is always withheld.
    pub blocked_users: Names,
    /// People whose content counts as `approved`.
    pub trusted_users: Names,
    /// Labels that make an item count as `approved`.
    pub approval_labels: Names,
    /// Labels that make an item count as `none`.
    pub refusal_labels: Names,
    /// Also filter `gh` in the steps that run before the agent, when `min-integrity` is set.
    #[config(default = true)]
    pub integrity_proxy: bool,
    /// Set by `features.integrity-reactions`, or by a change to any key for reactions.
    #[config(hidden)]
    pub reactions: bool,
    /// Reactions with which a maintainer makes an item count as `approved`.
    #[config(default = vec![Reaction::ThumbsUp, Reaction::Heart])]
    pub endorsement_reactions: Vec<Reaction>,
    /// Reactions with which a maintainer lowers an item to `disapproval-integrity`.
    #[config(default = vec![Reaction::ThumbsDown, Reaction::Confused])]
    pub disapproval_reactions: Vec<Reaction>,
    /// The level of an item that a maintainer disapproves of.
    #[config(default = Trust::None)]
    pub disapproval_integrity: Trust,
    /// Whose reactions count: `unapproved` (triage access), `approved` (write) or `merged` (maintain).
    pub endorser_min_integrity: Trust,
    /// The older way to ask for `min-integrity: approved`.
    #[config(hidden)]
    lockdown: bool,
}

impl Integrity {
    /// The level that the author asks for, if any.
    pub fn named_minimum(&self) -> Option<Trust> {
        self.named_setting().as_deref().copied()
    }

    pub(super) fn named_setting(&self) -> Option<Setting<Trust>> {
        self.min_integrity.clone().or(self.lockdown.then_some(Trust::Approved.into()))
    }

    /// Whether `gh` in the author's steps before the agent is filtered.
    pub fn filters_steps(&self) -> bool {
        let is_open = |level: &Setting<Trust>| level.known() == Some(&Trust::None) && !self.limits_repositories();
        self.integrity_proxy && self.min_integrity.as_ref().is_some_and(|level| !is_open(level))
    }

    pub fn limits_repositories(&self) -> bool {
        !self.allowed_repos.0.is_empty() && !self.allowed_repos.contains("all")
    }

    /// Whether `allowed-repos` takes in `repository`, for a run in `home`.
    pub fn allows_repository(&self, repository: &str, is_private: bool, home: &str) -> bool {
        !self.limits_repositories()
            || self.allowed_repos.iter().any(|pattern| match pattern {
                "public" => !is_private,
                "current" => repository.eq_ignore_ascii_case(home),
                _ => glob_matches(pattern, repository),
            })
    }

    pub(super) fn complete(&mut self) {
        let usual = Self::default();
        self.reactions |= self.endorsement_reactions != usual.endorsement_reactions
            || self.disapproval_reactions != usual.disapproval_reactions
            || self.disapproval_integrity != usual.disapproval_integrity
            || self.endorser_min_integrity != usual.endorser_min_integrity;
        for (names, variable) in [
            (&mut self.blocked_users, "BLOCKED_USERS"),
            (&mut self.trusted_users, "TRUSTED_USERS"),
            (&mut self.approval_labels, "APPROVAL_LABELS"),
            (&mut self.refusal_labels, "REFUSAL_LABELS"),
        ] {
            names.0.push(format!("${{{{ vars.GH_AW_GITHUB_{variable} }}}}"));
        }
    }

    pub(super) fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        let is_pattern = |pattern: &str| {
            matches!(pattern, "all" | "public" | "current")
                || pattern.replace('*', "x").parse::<crate::Repository>().is_ok()
        };
        if self.allowed_repos.0.iter().any(|text| text.contains("${{")) {
            return;
        }
        for pattern in self.allowed_repos.iter().filter(|pattern| !is_pattern(pattern)) {
            reader
                .invalid(span_of(node, "allowed-repos"), format_args!("names `{pattern}`, which is no repository"))
                .help("write `all`, `public`, `owner/name`, `owner/*` or `owner/prefix*`");
        }
    }
}
