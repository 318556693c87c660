//! `tools.github`: which reads of GitHub the agent has.

use awl_syntax::{Config, Credential, Node, OneOrMany, Reader, Word};

use super::integrity::Integrity;
use super::marks::{Unsupported, span_of};
use crate::sandbox::NoEffect;
use crate::{GitHubApp, Level, Permissions, Scope};

const TOKEN_SECRETS: &str = "${{ secrets.GH_AW_GITHUB_MCP_SERVER_TOKEN || secrets.GH_AW_GITHUB_TOKEN }}";

#[derive(Clone, Debug, Config)]
#[config(check = check)]
pub struct GithubTools {
    /// `gh-proxy` gives the agent a read-only `gh` command in place of tools.
    pub mode: GithubMode,
    /// The groups of tools to offer.
    #[config(alias = "toolset")]
    pub toolsets: OneOrMany<ToolGroup>,
    /// Offer only these tools, each perhaps with a limit on calls.
    pub allowed: Vec<AllowedTool>,
    #[config(flatten)]
    pub integrity: Integrity,
    /// The token to read with, in place of the job's own.
    pub github_token: Option<Credential>,
    /// An app to read as, in place of a token.
    pub github_app: Option<GitHubApp>,
    /// Always true: writes go through `safe-outputs`.
    #[config(hidden, default = true)]
    read_only: bool,
    #[config(hidden, rename = "type")]
    transport: NoEffect,
    #[config(hidden)]
    version: NoEffect,
    #[config(hidden)]
    args: NoEffect,
    #[config(hidden)]
    mounts: NoEffect,
    #[config(hidden)]
    private_to_public_flows: Unsupported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum GithubMode {
    /// Tools served by awl itself.
    #[default]
    #[config(alias = "remote")]
    Local,
    GhProxy,
}

#[derive(Clone, Debug, Config)]
pub struct AllowedTool {
    #[config(required, shorthand)]
    pub name: String,
    /// How often one run may call it.
    pub max_calls: Option<u32>,
}

/// The tool sets of GitHub's MCP server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Config)]
#[config(snake_case)]
pub enum ToolGroup {
    /// Every group but `dependabot`.
    All,
    /// `context`, `repos`, `issues`, `pull_requests` and `users`.
    #[config(alias = "action-friendly")]
    Default,
    Actions,
    CodeQuality,
    CodeSecurity,
    Context,
    Dependabot,
    Discussions,
    Experiments,
    Gists,
    Git,
    Issues,
    Labels,
    Notifications,
    Orgs,
    Projects,
    PullRequests,
    Repos,
    Search,
    SecretProtection,
    SecurityAdvisories,
    Stargazers,
    Users,
}

impl ToolGroup {
    fn includes(self, other: Self) -> bool {
        use ToolGroup::{All, Context, Default, Dependabot, Issues, PullRequests, Repos, Users};
        match self {
            All => !matches!(other, All | Default | Dependabot),
            Default => matches!(other, Context | Repos | Issues | PullRequests | Users),
            _ => self == other,
        }
    }

    fn scopes(self) -> &'static [Scope] {
        match self {
            Self::Actions => &[Scope::Actions],
            Self::CodeQuality => &[Scope::CodeQuality],
            Self::CodeSecurity | Self::SecretProtection | Self::SecurityAdvisories => &[Scope::SecurityEvents],
            Self::Dependabot => &[Scope::SecurityEvents, Scope::VulnerabilityAlerts],
            Self::Discussions => &[Scope::Discussions],
            Self::Git | Self::Repos => &[Scope::Contents],
            Self::Issues | Self::Labels => &[Scope::Issues],
            Self::PullRequests => &[Scope::PullRequests],
            _ => &[],
        }
    }
}

impl GithubTools {
    /// The groups that are on, with `all` and `default` spelled out.
    pub fn groups(&self) -> Vec<ToolGroup> {
        let named = if self.toolsets.is_empty() { &[ToolGroup::Default][..] } else { &self.toolsets };
        ToolGroup::ALL.iter().copied().filter(|&group| named.iter().any(|name| name.includes(group))).collect()
    }

    pub fn read_permissions(&self) -> Permissions {
        let mut permissions = Permissions::default();
        // Few tokens have this young scope, so `all` does not ask for it.
        let asked = |group: &ToolGroup| *group != ToolGroup::CodeQuality || self.toolsets.contains(group);
        for group in self.groups().into_iter().filter(asked) {
            group.scopes().iter().for_each(|&scope| permissions.grant(scope, Level::Read, group.word()));
        }
        permissions
    }

    /// Adds the secrets and variables through which a repository or organization sets up all of its workflows.
    pub(super) fn add_repository_settings(&mut self) {
        self.github_token.get_or_insert_with(|| Credential::new(TOKEN_SECRETS));
        self.integrity.complete();
    }
}

fn check(tools: &GithubTools, node: &Node, reader: &mut Reader<'_>) {
    if !tools.read_only {
        reader.invalid(span_of(node, "read-only"), "is always read-only").help("propose writes with `safe-outputs`");
    }
    if tools.mode == GithubMode::GhProxy && !tools.allowed.is_empty() {
        let message = "`tools.github.allowed` names tools, so it has no effect on what `gh` reads";
        reader
            .diagnostics
            .warning("no-effect", span_of(node, "allowed"), message)
            .help("limit `gh` with `permissions`");
    }
    tools.integrity.check(node, reader);
}
