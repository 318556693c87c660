//! One job of a workflow.

use awl_syntax::{Config, Map, Node, OneOrMany, Setting, Span, Spanned};

use super::{Condition, Scalar, Step, TokenPermissions, Uses, Variables};

/// A job, in GitHub Actions' syntax.
#[derive(Clone, Debug, Config)]
pub struct Job {
    /// What the run's page calls the job.
    pub name: Option<Spanned<String>>,
    /// The jobs that it waits for. Those that its expressions read are added.
    pub needs: OneOrMany<Spanned<String>>,
    /// Runs the job only when this holds.
    #[config(rename = "if")]
    pub condition: Option<Condition>,
    /// The runner.
    pub runs_on: Option<RunsOn>,
    /// Stops the job after this many minutes.
    pub timeout_minutes: Option<Setting<f64>>,
    /// How long it may go on once it is cancelled.
    pub cancel_timeout_minutes: Option<Setting<f64>>,
    /// The deployment environment whose secrets and approvals it gets.
    pub environment: Option<Environment>,
    /// Keeps jobs of one group from running together.
    pub concurrency: Option<Concurrency>,
    /// What the job's token may do.
    pub permissions: Option<TokenPermissions>,
    /// What it may do with the Actions cache.
    pub cache_mode: Option<CacheMode>,
    /// A matrix of runs.
    pub strategy: Option<Setting<Strategy>>,
    /// Lets the run pass if the job fails.
    pub continue_on_error: Option<Setting<bool>>,
    /// The container that its steps run in.
    pub container: Option<Container>,
    /// Containers that run beside it.
    pub services: Map<Container>,
    /// Environment variables for every step.
    pub env: Variables,
    /// The shell and folder of its scripts.
    pub defaults: Option<Defaults>,
    /// Makes a runner image of the job's end state.
    pub snapshot: Option<Node>,
    /// Values for later jobs.
    pub outputs: Variables,
    /// A reusable workflow to call.
    pub uses: Option<Uses>,
    /// The inputs of the workflow that it calls.
    pub with: Variables,
    /// The secrets of the workflow that it calls, or `inherit`.
    pub secrets: Option<Secrets>,
    /// What it does.
    pub steps: Vec<Step>,
    #[config(span)]
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum CacheMode {
    None,
    Read,
    Write,
    WriteOnly,
}

impl Job {
    pub fn waits_for(&self, job: &str) -> bool {
        self.needs.iter().any(|need| need.value == job)
    }

    pub(crate) fn need(&mut self, job: &str) {
        self.need_at(job, Span::NONE);
    }

    /// `span` is where the author named it.
    pub(crate) fn need_at(&mut self, job: &str, span: Span) {
        if !self.waits_for(job) {
            self.needs.push(Spanned { value: job.to_owned(), span });
        }
    }

    /// Makes the job's condition stricter.
    pub(crate) fn require(&mut self, condition: impl Into<Option<Condition>>) {
        self.condition = Condition::all(self.condition.take().into_iter().chain(condition.into()));
    }

    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(id)))
    }
}

#[derive(Clone, Debug, PartialEq, Config)]
pub enum RunsOn {
    Label(Spanned<String>),
    Labels(Vec<Spanned<String>>),
    Group(RunnerGroup),
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct RunnerGroup {
    /// A runner group.
    pub group: Option<String>,
    /// Labels that the runner must have.
    pub labels: OneOrMany<Spanned<String>>,
}

impl RunsOn {
    pub(crate) fn label(label: &str) -> Self {
        Self::Label(label.to_owned().into())
    }

    pub fn labels(&self) -> &[Spanned<String>] {
        match self {
            Self::Label(label) => std::slice::from_ref(label),
            Self::Labels(labels) => labels,
            Self::Group(group) => &group.labels,
        }
    }
}

#[derive(Clone, Debug, Config)]
pub struct Environment {
    /// The environment's name.
    #[config(shorthand, required)]
    pub name: Spanned<String>,
    /// The address shown for the deployment.
    pub url: Option<Spanned<String>>,
    /// `false` uses the environment without recording a deployment.
    pub deployment: Option<Setting<bool>>,
}

#[derive(Clone, Debug, Config)]
pub struct Concurrency {
    /// Runs with the same group wait for each other.
    #[config(shorthand)]
    pub group: Spanned<String>,
    /// Cancels the group's run in progress when a new one starts.
    pub cancel_in_progress: Option<Setting<bool>>,
    /// Whether one run may wait in the group, or many.
    pub queue: Option<Queue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Queue {
    Single,
    Max,
}

#[derive(Clone, Debug, Config)]
pub struct Container {
    /// The image. It is pinned to a digest in the lock file.
    #[config(shorthand, required)]
    pub image: Spanned<String>,
    /// The `username` and `password` for the image's registry.
    pub credentials: Variables,
    /// Environment variables in the container.
    pub env: Variables,
    /// Ports to publish.
    pub ports: Option<Setting<Vec<Scalar>>>,
    /// Volumes to mount.
    pub volumes: Option<Setting<Vec<Scalar>>>,
    /// Options for `docker create`.
    pub options: Option<Spanned<String>>,
    /// Replaces a service's entry point.
    pub entrypoint: Option<Spanned<String>>,
    /// Replaces a service's command.
    pub command: Option<Spanned<String>>,
}

#[derive(Clone, Debug, Config)]
pub struct Strategy {
    /// The values to run the job with.
    pub matrix: Option<Node>,
    /// Cancels the other runs when one fails.
    pub fail_fast: Option<Setting<bool>>,
    /// The most runs at once.
    pub max_parallel: Option<Setting<u32>>,
}

#[derive(Clone, Debug, Config)]
pub struct Defaults {
    /// Defaults for `run` steps.
    pub run: RunDefaults,
}

#[derive(Clone, Debug, Config)]
pub struct RunDefaults {
    /// The program that runs scripts.
    pub shell: Option<String>,
    /// The folder that scripts run in.
    pub working_directory: Option<String>,
}

#[derive(Clone, Debug, Config)]
pub enum Secrets {
    Inherit,
    Named(Variables),
}
