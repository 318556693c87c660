//! The settings inside the Policy's sections that shape a job, and so never reach a run.

use awl_outputs::AuthoredTool;
use awl_syntax::{Config, OneOrMany, Setting, Spanned};

use crate::actions::{Concurrency, Environment, RunsOn, Step, Variables};
use crate::sections::Called;

pub(crate) struct Placement {
    pub(crate) agent_concurrency: Option<Concurrency>,
    pub(crate) detection: DetectionJob,
    pub(crate) outputs: OutputsJob,
    pub(crate) own: OwnOutputs,
}

/// The outputs whose code is the author's.
pub(crate) struct OwnOutputs {
    pub(crate) jobs: Vec<AuthoredTool>,
    pub(crate) scripts: Vec<AuthoredTool>,
    pub(crate) actions: Vec<AuthoredTool>,
    pub(crate) calls: Vec<Called>,
}

#[derive(Config)]
pub(crate) struct DetectionJob {
    pub(crate) runs_on: Option<RunsOn>,
    pub(crate) steps: Vec<Step>,
    pub(crate) post_steps: Vec<Step>,
}

#[derive(Config)]
pub(crate) struct OutputsJob {
    pub(crate) runs_on: Option<RunsOn>,
    pub(crate) needs: OneOrMany<Spanned<String>>,
    pub(crate) environment: Option<Environment>,
    pub(crate) concurrency_group: Option<Spanned<String>>,
    pub(crate) timeout_minutes: Option<Setting<f64>>,
    pub(crate) id_token: Option<awl_policy::Level>,
    pub(crate) env: Variables,
    pub(crate) steps: Vec<Step>,
}
