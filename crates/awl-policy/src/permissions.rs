//! What a job's token may do, and why.

use std::collections::BTreeMap;

use awl_syntax::{Config, Word};

/// The scopes of an Actions token, and then those that only a GitHub App or a personal token has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Config)]
pub enum Scope {
    Actions,
    ArtifactMetadata,
    Attestations,
    Checks,
    CodeQuality,
    Contents,
    CopilotRequests,
    Deployments,
    Discussions,
    IdToken,
    Issues,
    Models,
    Packages,
    Pages,
    PullRequests,
    RepositoryProjects,
    SecurityEvents,
    Statuses,
    VulnerabilityAlerts,
    Administration,
    Members,
    Metadata,
    OrganizationProjects,
    SecretScanningAlerts,
    Secrets,
    Variables,
    Workflows,
}

impl Scope {
    /// Whether a job's `permissions` can name it.
    pub fn is_for_jobs(self) -> bool {
        self < Self::Administration
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.word())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Config)]
pub enum Level {
    #[default]
    None,
    Read,
    Write,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    pub level: Level,
    /// What needs that level, for the lock file's comment.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Permissions(BTreeMap<Scope, Grant>);

impl Permissions {
    /// Every scope at one level.
    pub fn all(level: Level) -> Self {
        Scope::ALL.iter().map(|&scope| (scope, level)).collect()
    }

    /// Raises a scope to at least `level`.
    pub fn grant(&mut self, scope: Scope, level: Level, reason: impl Into<String>) {
        if level == Level::None || level < self.level(scope) {
            return;
        }
        let (grant, reason) = (self.0.entry(scope).or_default(), reason.into());
        if level > grant.level {
            *grant = Grant { level, reasons: Vec::new() };
        }
        if !reason.is_empty() && !grant.reasons.contains(&reason) {
            grant.reasons.push(reason);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (scope, grant) in other.iter() {
            self.grant(scope, grant.level, "");
            grant.reasons.iter().for_each(|reason| self.grant(scope, grant.level, reason));
        }
    }

    pub fn level(&self, scope: Scope) -> Level {
        self.0.get(&scope).map_or(Level::None, |grant| grant.level)
    }

    pub fn allows(&self, scope: Scope, level: Level) -> bool {
        self.level(scope) >= level
    }

    pub fn iter(&self) -> impl Iterator<Item = (Scope, &Grant)> {
        self.0.iter().map(|(&scope, grant)| (scope, grant))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<(Scope, Level)> for Permissions {
    fn from_iter<I: IntoIterator<Item = (Scope, Level)>>(grants: I) -> Self {
        let mut permissions = Self::default();
        grants.into_iter().for_each(|(scope, level)| permissions.grant(scope, level, ""));
        permissions
    }
}
