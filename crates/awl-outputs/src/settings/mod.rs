//! The keys of `safe-outputs` that belong to no one output.

mod data;
mod mentions;
mod messages;

use awl_policy::GitHubApp;
use awl_policy::network::Destination;
use awl_syntax::{Config, Credential, Map, Node, OneOrMany, Reader, Setting, Spanned};

pub(crate) use self::data::Data;
pub(crate) use self::mentions::Mentions;
pub use self::messages::Messages;
use crate::common::RepositoryPattern;

#[derive(Clone, Debug, Config)]
pub struct Settings {
    /// Show every write in the run summary, and make none.
    pub staged: Setting<bool>,
    /// The token to write with, where an output names none.
    pub github_token: Credential,
    /// The GitHub App to write as, where an output names none.
    pub github_app: Option<GitHubApp>,
    /// Hosts and ecosystems that published text may link to, besides those that the agent may reach.
    pub allowed_domains: Setting<OneOrMany<Destination>>,
    /// The repositories whose items published text may refer to; `repo` is the one written to. All, if left out.
    pub(crate) allowed_github_references: Option<Vec<String>>,
    /// Who published text may notify: `false` for nobody, `true` for anybody.
    pub(crate) mentions: Mentions,
    /// How many phrases such as `Fixes #1` one text may hold: by default 10 in a pull request, and none elsewhere.
    pub(crate) max_bot_mentions: Option<Setting<usize>>,
    /// Whether to say under each text which run wrote it.
    #[config(default = Setting::new(true))]
    pub(crate) footer: Setting<bool>,
    /// Markdown to put under each text, even with `footer: false`.
    pub(crate) body_footer: String,
    /// Lets the agent attach a JSON object to a text: `true` for any, or its schema.
    pub(crate) data: Data,
    /// Wording of footers and status comments.
    pub messages: Messages,
    /// `false` turns status comments off.
    #[config(default = Setting::new(true))]
    pub activation_comments: Setting<bool>,
    /// The largest patch, in KB.
    #[config(default = Setting::new(4096))]
    pub(crate) max_patch_size: Setting<usize>,
    /// The most files in a patch.
    #[config(default = Setting::new(100))]
    pub(crate) max_patch_files: Setting<usize>,
    /// Open an issue when a run fails: `true`, or a list of causes, in which `!cause` leaves one out.
    pub(crate) report_failure_as_issue: Setting<FailureIssues>,
    /// The repository for those issues.
    pub(crate) failure_issue_repo: Option<RepositoryPattern>,
    /// Make those issues sub-issues of one.
    pub(crate) group_reports: Setting<bool>,
    #[config(hidden)]
    urls: Option<String>,
    #[config(hidden)]
    report_failed_jobs: Option<Setting<bool>>,
}

#[derive(Clone, Debug, Config)]
pub(crate) enum FailureIssues {
    All(bool),
    Causes(Vec<String>),
}

impl Default for FailureIssues {
    fn default() -> Self {
        Self::All(false)
    }
}

/// The keys that shape the writing job. The compiler uses them, and the Policy does not hold them.
#[derive(Clone, Debug, Config)]
pub struct JobSettings {
    /// The runner of the writing job.
    pub runs_on: Option<Node>,
    /// Steps to run in it before anything is written.
    pub steps: Vec<Node>,
    /// Environment variables for it, and for the author's own output jobs.
    pub env: Map<Node>,
    /// Jobs of the author's that it waits for.
    pub needs: OneOrMany<Spanned<String>>,
    /// Its deployment environment.
    pub environment: Option<Node>,
    /// A concurrency group in which it queues.
    pub concurrency_group: Option<Node>,
    /// Whether it may ask for an OIDC token.
    pub id_token: Option<awl_policy::Level>,
    /// Its time limit.
    pub timeout_minutes: Option<Node>,
}

/// Keys of gh-aw's that awl refuses, with what to do instead.
fn refused(key: &str) -> Option<&'static str> {
    let elsewhere = ["jira-", "linear-", "ado-"].iter().any(|prefix| key.starts_with(prefix));
    match key {
        _ if elsewhere => Some("write to other services from a job under `safe-outputs.jobs`"),
        "upload-code-coverage" => Some("upload coverage from a job under `safe-outputs.jobs`"),
        "steer" | "claim-adapters" => Some("it is experimental in gh-aw; remove it"),
        _ => None,
    }
}

/// Reports each refused key by name, and returns the map without them.
pub(crate) fn without_refused(node: &Node, reader: &mut Reader<'_>) -> Node {
    let mut rest = node.clone();
    for (key, remedy) in node.entries().iter().filter_map(|entry| Some((&entry.key, refused(&entry.key)?))) {
        crate::common::unsupported(node, reader, key, remedy);
        rest.remove(key);
    }
    rest
}
