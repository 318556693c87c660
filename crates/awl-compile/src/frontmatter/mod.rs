//! The frontmatter as types. Sections that a run enforces come from `awl-policy` and `awl-outputs`.

pub(crate) mod cross_keys;
pub mod events;
mod features;
pub(crate) mod shorthand;
mod triggers;
mod workspace;

use awl_outputs::Outputs;
use awl_policy::GitHubApp;
use awl_policy::budget::Budget;
use awl_policy::engine::{EngineConfig, LanguageServer, Models, SkillSource};
use awl_policy::network::Network;
use awl_policy::observability::Observability;
use awl_policy::sandbox::SandboxConfig;
use awl_policy::start::UserRateLimit;
use awl_policy::tools::ToolKeys;
use awl_syntax::{Config, Map, OneOrMany, Span, Spanned};

pub use self::features::Features;
pub use self::triggers::{Association, Schedule, Triggers};
pub use self::workspace::{Cache, Checkout, Checkouts, Runtime, Submodules};
use crate::actions::{Concurrency, Condition, Container, Environment, Job, RunsOn, Step, TokenPermissions, Variables};
pub use crate::imports::{Import, Imports, Parameter};

/// A workflow's settings.
#[derive(Clone, Debug, Config)]
pub struct Frontmatter {
    #[config(flatten)]
    pub about: About,
    /// What starts the workflow, and who may. A file without it is only for importing.
    pub on: Triggers,
    /// Runs only when this holds.
    #[config(rename = "if")]
    pub condition: Option<Condition>,
    /// What the agent may read on GitHub. Writes go through `safe-outputs`.
    pub permissions: Option<Spanned<TokenPermissions>>,
    /// The coding agent.
    pub engine: EngineConfig,
    /// The model, or an alias for one.
    pub model: Option<String>,
    /// Aliases, prices, and which models may be used.
    pub models: Models,
    /// Language servers for the agent.
    pub lsp: Map<LanguageServer>,
    #[config(flatten)]
    pub budget: Budget,
    #[config(flatten)]
    pub tools: ToolKeys,
    /// Skills for the agent, beyond those in the folders that it looks in anyway.
    pub skills: Vec<SkillSource>,
    /// The hosts that the agent may reach.
    pub network: Network,
    /// What else the sandbox shows or hides.
    pub sandbox: SandboxConfig,
    /// Variables of the job that the agent does not get.
    pub excluded_env: Vec<String>,
    /// The writes that the agent may propose.
    pub safe_outputs: Outputs,
    /// `false` turns the errors of strict mode into warnings. Such a workflow does not run in a public repository.
    #[config(default = true)]
    pub strict: bool,
    /// Where to send traces of each run.
    pub observability: Observability,
    /// Switches for what is risky or new.
    pub features: Features,
    /// The app for every part that names no token or app of its own: `on`, `checkout`, `tools.github` and `safe-outputs`.
    pub github_app: Option<GitHubApp>,
    /// Limits how often one person can start the workflow.
    pub user_rate_limit: Option<UserRateLimit>,
    /// Files whose settings and prompt become part of this workflow.
    pub imports: Imports,
    /// Puts the whole prompt in the lock file, so that a run reads no source. Editing it then needs a compile.
    pub inlined_imports: bool,
    /// The values that a workflow may give when it imports this file.
    pub import_schema: Map<Parameter>,
    /// The title of each run.
    pub run_name: Option<Spanned<String>>,
    /// The runner of the agent's job.
    pub runs_on: Option<RunsOn>,
    /// The runner of awl's other jobs.
    pub runs_on_slim: Option<RunsOn>,
    /// Keeps runs of one group from overlapping. By default a group is one workflow on one issue or pull request.
    pub concurrency: WorkflowConcurrency,
    /// Environment variables for every job. The agent sees them.
    pub env: Variables,
    /// The deployment environment that holds the workflow's secrets.
    pub environment: Option<Environment>,
    /// The container that the agent's job runs in.
    pub container: Option<Container>,
    /// Containers that run beside the agent's job.
    pub services: Map<Container>,
    /// The repositories in the agent's workspace, or `false` for none. By default, this one.
    pub checkout: Checkouts,
    /// Languages to set up. Those that your `steps` call are set up anyway.
    pub runtimes: Map<Runtime>,
    /// Files kept between runs.
    pub cache: OneOrMany<Cache>,
    /// Steps that run first in the agent's job, before the checkout.
    pub pre_steps: Vec<Step>,
    /// Steps that run after the checkout, outside the sandbox.
    pub steps: Vec<Step>,
    /// Steps that run just before the agent, outside the sandbox.
    pub pre_agent_steps: Vec<Step>,
    /// Steps that run after the agent, outside the sandbox.
    pub post_steps: Vec<Step>,
    /// Steps that take further secrets out of the files under `/tmp/gh-aw`, the run's record among them.
    pub secret_masking: SecretMasking,
    /// Folders that your steps in the `activation` job make, and that the agent's workspace gets.
    pub ambient_folders: Vec<String>,
    /// Jobs of your own, and additions to awl's.
    pub jobs: Map<AuthoredJob>,
    #[config(span)]
    pub span: Span,
}

/// What describes a workflow and changes nothing that it may do.
#[derive(Clone, Debug, Config)]
pub struct About {
    /// The workflow's title. By default, the prompt's first heading.
    pub name: Option<String>,
    /// What it does, for the head of the lock file and for listings.
    pub description: Option<String>,
    /// Why it exists, for the head of the lock file.
    pub intent: Option<String>,
    /// An emoji for listings and footers.
    pub emoji: Option<String>,
    /// Where it was installed from, as `owner/repo/path@ref`.
    pub source: Option<String>,
    /// The commit that it was installed from, which `awl update` merges against.
    pub source_sha: Option<String>,
    /// Where it has moved to, which `awl add` and `awl update` follow.
    pub redirect: Option<String>,
    /// Refuses `awl add` from other repositories.
    pub private: bool,
    /// Files that `awl add` fetches with it.
    pub resources: Vec<String>,
    /// A marker put in everything that it writes.
    pub tracker_id: Option<String>,
    /// Words to filter listings by.
    pub labels: Vec<String>,
    /// Notes of your own.
    pub metadata: Variables,
}

#[derive(Clone, Debug, Config)]
pub struct WorkflowConcurrency {
    /// Runs with the same group wait for each other.
    #[config(shorthand)]
    pub group: Option<Spanned<String>>,
    /// Cancels the group's run in progress when a new one starts.
    pub cancel_in_progress: Option<awl_syntax::Setting<bool>>,
    /// Whether one run may wait in the group, or many.
    pub queue: Option<crate::actions::Queue>,
    /// Added to the default group, so that runs with different values do not wait for each other.
    pub job_discriminator: Option<Spanned<String>>,
}

impl WorkflowConcurrency {
    pub(crate) fn with_group(&self, group: Spanned<String>) -> Concurrency {
        Concurrency { group, cancel_in_progress: self.cancel_in_progress.clone(), queue: self.queue }
    }
}

#[derive(Clone, Debug, Config)]
pub struct SecretMasking {
    /// They run after the agent and before anything is uploaded. If one fails, nothing is.
    pub steps: Vec<Step>,
}

/// A job of the author's, or what they add to one of ours.
#[derive(Clone, Debug, Config)]
pub struct AuthoredJob {
    #[config(flatten)]
    pub job: Job,
    /// Steps that run before all others.
    pub setup_steps: Vec<Step>,
    /// Steps that run before the checkout and the job's own steps.
    pub pre_steps: Vec<Step>,
    /// Puts a copy of the workflow's memory under `/tmp/gh-aw` before the job's own steps. Changes to it are not kept.
    pub restore_memory: Spanned<bool>,
    /// `status-only` lets a job that follows the agent run whatever the verdict. It must not use the agent's output.
    pub detection_gate: Option<DetectionGate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum DetectionGate {
    Required,
    StatusOnly,
}
