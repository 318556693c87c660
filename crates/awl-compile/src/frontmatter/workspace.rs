//! What the agent's job sets up before the agent starts.

use awl_policy::GitHubApp;
use awl_syntax::{Config, Node, OneOrMany, Reader, Setting, Span, Spanned, expr};

use crate::actions::{Condition, Scalar};
use crate::expressions::is_in_path;

#[derive(Clone, Debug, Config)]
pub enum Checkouts {
    Switch(bool),
    Listed(OneOrMany<Checkout>),
}

impl Default for Checkouts {
    fn default() -> Self {
        Self::Switch(true)
    }
}

impl Checkouts {
    pub fn listed(&self) -> &[Checkout] {
        if let Self::Listed(checkouts) = self { checkouts } else { &[] }
    }

    pub fn is_off(&self) -> bool {
        matches!(self, Self::Switch(false))
    }
}

/// A repository in the workspace. Its token is never stored there.
#[derive(Clone, Debug, Config)]
#[config(check = Self::check)]
pub struct Checkout {
    /// As `owner/repo`. By default, this one.
    #[config(alias = "repo")]
    pub repository: Option<Spanned<String>>,
    /// A branch, tag or commit. By default, the run's own.
    #[config(rename = "ref")]
    pub reference: Option<Spanned<String>>,
    /// The folder, within the workspace.
    pub path: Option<Spanned<String>>,
    /// How many commits to fetch; `0` for all.
    pub fetch_depth: Option<Setting<u32>>,
    /// More branches to fetch: names, patterns, `*`, or `refs/pulls/open/*`.
    pub fetch: OneOrMany<String>,
    /// Checks out only these folders, one to a line.
    pub sparse_checkout: OneOrMany<String>,
    /// `true`, or `recursive`.
    pub submodules: Option<Setting<Submodules>>,
    /// Downloads Git LFS files.
    pub lfs: bool,
    /// Checks out the repository's wiki.
    pub wiki: bool,
    /// Tells the agent that this is the repository to work on.
    pub current: bool,
    /// `false` stays on the run's own commit, where a pull request's head would be checked out.
    #[config(default = true)]
    pub pull_request: bool,
    /// Takes a pull request's newest commit, not the one that the event was about.
    pub pull_request_floating_head: bool,
    /// Takes `repository` as a list, one to a line, and clones each into `owner/repo` under `path`.
    pub multi: bool,
    /// What that list may hold: names, patterns such as `owner/*`, or one value of `vars`.
    pub allowed_repos: OneOrMany<String>,
    /// How long that list may be.
    #[config(default = 10)]
    pub max_repos: u32,
    /// Lets that list hold private repositories, if this one is private too.
    pub allow_private_repos: bool,
    /// The token to fetch with.
    #[config(alias = "token")]
    pub github_token: Option<Spanned<String>>,
    /// The app whose token to fetch with.
    pub github_app: Option<GitHubApp>,
    #[config(span)]
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum Submodules {
    #[default]
    False,
    True,
    Recursive,
}

impl Checkout {
    /// Its folder within the workspace; empty for the workspace itself.
    pub fn folder(&self) -> &str {
        let path = self.path.as_ref().map_or("", |path| path.as_str());
        let path = path.strip_prefix("${{ github.workspace }}").map_or(path, |rest| rest.trim_start_matches('/'));
        Some(path.trim_start_matches("./").trim_end_matches('/')).filter(|path| *path != ".").unwrap_or_default()
    }

    /// The repository, unless it is the workflow's own.
    pub fn other_repository(&self) -> Option<&str> {
        let named = self.repository.as_ref().map(|name| name.as_str());
        named.filter(|name| expr::whole(name) != Some("github.repository"))
    }

    fn check_list(&self, node: &Node, reader: &mut Reader<'_>) {
        let given = |keys: &'static [&'static str]| keys.iter().filter_map(|key| node.entry(key));
        if !self.multi {
            for entry in given(&["allowed-repos", "max-repos", "allow-private-repos"]) {
                let message = format!("`checkout.{}` has no effect: it limits only `multi`", entry.key);
                reader.diagnostics.warning("no-effect", entry.key_span, message).help("remove it");
            }
            return;
        }
        for entry in given(&["submodules", "lfs", "wiki"]).filter(|entry| entry.value.as_bool() != Some(false)) {
            reader.invalid(entry.key_span, format!("cannot have `{}` with `multi`", entry.key)).help("remove it");
        }
        let is_variable = |source: &str| source.starts_with("vars.") && source.chars().all(is_in_path);
        let is_fixed = |text: &str| expr::whole(text).map_or(!text.contains("${{"), is_variable);
        let mut patterns = self.allowed_repos.iter().flat_map(|text| text.lines()).map(str::trim);
        let is_bounded = patterns.all(|pattern| is_fixed(pattern) && !["*", "*/*"].contains(&pattern));
        if self.repository.is_none() || self.allowed_repos.is_empty() || !is_bounded {
            reader
                .invalid(node.span, "needs `repository` and a fixed `allowed-repos` with `multi`")
                .help("list names or patterns such as `owner/*`, or read one value of `vars`");
        }
    }

    fn check(&self, node: &Node, reader: &mut Reader<'_>) {
        self.check_list(node, reader);
        if self.github_token.is_some() && self.github_app.is_some() {
            reader.invalid(node.span, "has both `github-token` and `github-app`").help("keep one of them");
        }
        if let Some(path) = self
            .path
            .as_ref()
            .filter(|_| self.folder().starts_with('/') || self.folder().split('/').any(|name| name == ".."))
        {
            reader
                .invalid(path.span, "must have a `path` within the workspace")
                .help("write a relative path with no `..`");
        }
    }
}

/// A language to set up.
#[derive(Clone, Debug, Config)]
pub struct Runtime {
    /// Its version.
    pub version: Option<String>,
    /// The action that sets it up, as `owner/repo`.
    pub action_repo: Option<Spanned<String>>,
    /// That action's version.
    pub action_version: Option<String>,
    /// Sets it up only when this holds.
    #[config(rename = "if")]
    pub condition: Option<Condition>,
    #[config(span)]
    pub span: Span,
}

/// Files kept between runs by `actions/cache`.
#[derive(Clone, Debug, Config)]
pub struct Cache {
    /// What the log calls the step.
    pub name: Option<String>,
    /// The key to restore, and to save under.
    #[config(required)]
    pub key: Scalar,
    /// The files and folders.
    #[config(required)]
    pub path: OneOrMany<String>,
    /// Beginnings of other keys to restore, in order.
    pub restore_keys: OneOrMany<String>,
    /// In bytes.
    pub upload_chunk_size: Option<Scalar>,
    /// Fails the job if nothing is found.
    pub fail_on_cache_miss: Option<Scalar>,
    /// Only sees whether the key exists.
    pub lookup_only: Option<Scalar>,
    #[config(span)]
    pub span: Span,
}
