//! Who and what may start a run.

mod command;
mod feedback;
mod role;
mod route;
mod sources;
mod time;

use awl_syntax::{Config, Credential, Map, Node, OneOrMany, Reader, Setting, Toggle};

pub use self::command::{LabelCommand, LabelPlace, Place, SlashCommand, Strategy, command_in};
pub use self::feedback::{Emoji, Places, Reaction};
pub use self::role::{Role, is_same_account};
pub use self::route::{ROUTER_FILE, ROUTES, Relay, Route};
pub use self::sources::Sources;
pub use self::time::{Cooldown, StopAfter};
use crate::{GitHubApp, Level, Permissions, Scope, SubjectKind};

/// The author's gates, and what the compiler adds to them.
#[derive(Clone, Debug, Config)]
pub struct Start {
    #[config(flatten)]
    pub gates: Gates,
    /// For each event, the forks whose code may start a run, as `owner/name` patterns.
    pub forks: Map<Vec<String>>,
    /// The events whose issue is locked while the agent works.
    pub lock_for_agent: Vec<String>,
    pub user_rate_limit: Option<UserRateLimit>,
    /// What the lock file was compiled from. Without it, staleness is not checked.
    pub sources: Option<Sources>,
}

/// The keys of `on` that activation enforces.
#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct Gates {
    /// Runs when a comment or a description starts with this command.
    #[config(alias = "command", rename = "slash_command")]
    pub slash_command: Option<SlashCommand>,
    /// Runs when this label is added, and takes it off again.
    #[config(rename = "label_command")]
    pub label_command: Option<LabelCommand>,
    /// The repository roles that may start a run, each matched exactly. `all` lets anyone.
    #[config(default = vec![Role::Admin, Role::Maintainer, Role::Write].into())]
    pub roles: OneOrMany<Role>,
    /// Apps that may start a run, with or without `[bot]`.
    pub bots: OneOrMany<String>,
    /// Roles whose events are skipped.
    pub skip_roles: OneOrMany<Role>,
    /// Accounts whose events are skipped, with or without `[bot]`.
    pub skip_bots: OneOrMany<String>,
    /// Lets someone start a run by editing a comment that another account wrote.
    pub allow_bot_authored_trigger_comment: bool,
    /// Skips the run if this search for issues and pull requests finds any.
    pub skip_if_match: Option<SkipIfMatch>,
    /// Skips the run unless this search for issues and pull requests finds some.
    pub skip_if_no_match: Option<SkipIfNoMatch>,
    /// Skips the run while checks on the base branch are failing or unfinished.
    pub skip_if_check_failing: Toggle<SkipIfCheckFailing>,
    /// When the workflow stops running: a date in UTC, or a time from compiling such as `+30d`.
    pub stop_after: Option<Setting<StopAfter>>,
    /// How long after the agent last ran it may run again, such as `1h30m`. At least `5m`.
    pub cooldown: Option<Cooldown>,
    /// The reaction put on what started the run. Commands get `eyes`.
    pub reaction: Option<Reaction>,
    /// Posts a comment when the run starts, and updates it at the end. On for commands.
    pub status_comment: Option<Toggle<Places>>,
    /// The token for searches, reactions and status comments.
    pub github_token: Option<Credential>,
    /// The app that gives the token for searches, reactions and status comments.
    pub github_app: Option<GitHubApp>,
    /// `false` lets the workflow run although its frontmatter has changed since it was compiled.
    #[config(default = StaleCheck::Flag(true))]
    pub stale_check: StaleCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum StaleCheck {
    /// A change to the prompt counts too.
    Full,
    Flag(bool),
}

#[derive(Clone, Debug, Config)]
pub struct SkipIfMatch {
    /// In GitHub's search syntax.
    #[config(shorthand, required)]
    pub query: String,
    /// The run is skipped from this many results.
    #[config(default = 1.into())]
    pub max: Setting<u64>,
    pub scope: Option<SearchScope>,
}

#[derive(Clone, Debug, Config)]
pub struct SkipIfNoMatch {
    /// In GitHub's search syntax.
    #[config(shorthand, required)]
    pub query: String,
    /// The run is skipped below this many results.
    #[config(default = 1.into())]
    pub min: Setting<u64>,
    pub scope: Option<SearchScope>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum SearchScope {
    /// Searches beyond this repository.
    None,
}

#[derive(Clone, Debug, Config)]
pub struct SkipIfCheckFailing {
    /// Looks only at the checks with these names.
    pub include: Vec<String>,
    /// Passes over the checks with these names.
    pub exclude: Vec<String>,
    /// By default a pull request's base, or else the run's own branch.
    pub branch: Option<String>,
    /// Lets the run go on while checks are unfinished.
    pub allow_pending: bool,
}

/// Limits how often one person can start the workflow.
#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct UserRateLimit {
    /// From 1 to 10.
    #[config(required, alias = "max", alias = "max-runs")]
    pub max_runs_per_window: Setting<u32>,
    /// In minutes, from 1 to 180.
    #[config(default = 60)]
    pub window: u32,
    /// The events that count. By default, all that a person can cause at will.
    pub events: Vec<String>,
    /// Roles that have no limit.
    #[config(default = vec![Role::Admin, Role::Maintainer, Role::Write])]
    pub ignored_roles: Vec<Role>,
}

impl UserRateLimit {
    pub fn counts(&self, event: &str) -> bool {
        const AT_WILL: [&str; 9] = [
            "discussion",
            "discussion_comment",
            "issue_comment",
            "issues",
            "pull_request",
            "pull_request_review",
            "pull_request_review_comment",
            "repository_dispatch",
            "workflow_dispatch",
        ];
        if self.events.is_empty() { AT_WILL.contains(&event) } else { self.events.iter().any(|name| name == event) }
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        if self.max_runs_per_window.known().is_some_and(|runs| !(1..=10).contains(runs)) {
            reader.invalid(node.span, "must allow from 1 to 10 runs").help("change `max-runs-per-window`");
        }
        if !(1..=180).contains(&self.window) {
            reader.invalid(node.span, "must have a window of 1 to 180 minutes").help("change `window`");
        }
    }
}

impl Gates {
    /// Call it from the `check` of a struct that flattens this one.
    pub fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        if self.github_token.is_some() && self.github_app.is_some() {
            reader.invalid(node.span, "has both `github-token` and `github-app`").help("keep one of them");
        }
        if self.roles.is_empty() {
            reader.invalid(node.span, "has no `roles`").help("name at least one, or write `roles: all`");
        }
    }

    pub fn has_command(&self) -> bool {
        self.slash_command.is_some() || self.label_command.is_some()
    }

    /// Whether a command reaches this workflow through the central router.
    pub fn is_routed(&self) -> bool {
        self.slash_command.as_ref().is_some_and(|command| command.strategy.is_central())
            || self.label_command.as_ref().is_some_and(|command| command.strategy.is_central())
    }

    pub fn reaction_on(&self, kind: SubjectKind) -> Option<Emoji> {
        match &self.reaction {
            Some(reaction) => Some(reaction.emoji).filter(|&emoji| emoji != Emoji::None && reaction.places.has(kind)),
            None => self.has_command().then_some(Emoji::Eyes),
        }
    }

    pub fn reports_status_on(&self, kind: SubjectKind) -> bool {
        self.status_comment
            .as_ref()
            .map_or(self.has_command(), |status| status.get().is_some_and(|places| places.has(kind)))
    }
}

impl Start {
    /// What the job's own token needs in order to decide.
    pub fn gate_permissions(&self) -> Permissions {
        let (gates, mut permissions) = (&self.gates, Permissions::default());
        let mut read = |scopes: &[Scope], reason: &str| {
            scopes.iter().for_each(|&scope| permissions.grant(scope, Level::Read, reason))
        };
        if (gates.skip_if_match.is_some() || gates.skip_if_no_match.is_some()) && !self.has_own_token() {
            read(&[Scope::Issues, Scope::PullRequests], "search before running");
        }
        if gates.skip_if_check_failing.is_on() {
            read(&[Scope::Checks, Scope::Actions], "see whether checks are failing");
        }
        if gates.cooldown.is_some() || self.user_rate_limit.is_some() {
            read(&[Scope::Actions], "count earlier runs");
        }
        let slash = gates.slash_command.iter().filter(|command| command.strategy.is_central());
        let labels = gates.label_command.iter().filter(|command| command.strategy.is_central());
        let labelled: Vec<_> = labels.flat_map(LabelCommand::places).map(LabelPlace::subject).collect();
        if labelled.contains(&SubjectKind::Discussion) {
            read(&[Scope::Actions], "see who added the label");
        }
        for kind in slash.flat_map(SlashCommand::places).map(Place::subject).chain(labelled) {
            read(&[kind.scope()], "read the routed command");
        }
        permissions
    }

    /// What activation's token needs once the run is allowed, when the workflow's events are about `subjects`.
    pub fn greeting_permissions(&self, subjects: &[SubjectKind]) -> Permissions {
        let mut permissions = self.closing_permissions(subjects);
        if !self.has_own_token() {
            permissions.merge(&self.feedback_permissions(subjects));
        }
        permissions
    }

    /// What the last job's token needs to finish what activation began.
    pub fn closing_permissions(&self, subjects: &[SubjectKind]) -> Permissions {
        let mut permissions =
            if self.has_own_token() { Permissions::default() } else { self.status_permissions(subjects) };
        if !self.lock_for_agent.is_empty() {
            permissions.grant(Scope::Issues, Level::Write, "lock the issue while the agent works");
        }
        permissions
    }

    /// What reactions, status comments and label commands need, whoever's token is used.
    pub fn feedback_permissions(&self, subjects: &[SubjectKind]) -> Permissions {
        let mut permissions = self.status_permissions(subjects);
        for &kind in subjects.iter().filter(|&&kind| self.gates.reaction_on(kind).is_some()) {
            permissions.grant(kind.scope(), Level::Write, "add a reaction");
            // The conversation of a pull request belongs to its issue.
            if kind == SubjectKind::PullRequest {
                permissions.grant(Scope::Issues, Level::Write, "add a reaction");
            }
        }
        for place in
            self.gates.label_command.iter().filter(|command| command.remove_label).flat_map(LabelCommand::places)
        {
            permissions.grant(place.subject().scope(), Level::Write, "remove the command's label");
        }
        permissions
    }

    fn status_permissions(&self, subjects: &[SubjectKind]) -> Permissions {
        let mut permissions = Permissions::default();
        for &kind in subjects.iter().filter(|&&kind| self.gates.reports_status_on(kind)) {
            permissions.grant(kind.scope(), Level::Write, "report the run's status");
        }
        permissions
    }

    fn has_own_token(&self) -> bool {
        self.gates.github_token.is_some() || self.gates.github_app.is_some()
    }
}

#[cfg(test)]
mod tests;
