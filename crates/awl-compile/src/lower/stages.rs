//! What the jobs of the four stages have in common.

use awl_policy::wire::{self, output};
use awl_policy::{Permissions, Stage};
use awl_syntax::{Config, Setting};

use super::Plan;
use crate::actions::{Job, RunsOn, Step, TokenPermissions};
use crate::expressions::braced;

/// The smallest hosted runner that can start the sandbox.
pub(crate) const SANDBOX_RUNNER: &str = "ubuntu-24.04";
pub(crate) const SLIM_RUNNER: &str = "ubuntu-slim";
const SLIM_LIMIT_MINUTES: f64 = 15.0;

/// The id of a stage's step. They are gh-aw's, since authors' expressions name them.
pub fn step_id(stage: Stage) -> &'static str {
    match stage {
        Stage::Activation => "sanitized",
        Stage::Agent => "agentic_execution",
        Stage::Detection => "detection",
        Stage::SafeOutputs => "process_safe_outputs",
    }
}

/// A job that has installed awl.
pub(super) fn job(plan: &Plan<'_>, mut permissions: Permissions) -> Job {
    plan.install.grant(&mut permissions);
    Job {
        runs_on: Some(slim_runner(plan)),
        permissions: Some(TokenPermissions(permissions)),
        steps: vec![plan.install.step()],
        ..Job::default()
    }
}

pub(super) fn slim_runner(plan: &Plan<'_>) -> RunsOn {
    plan.front.runs_on_slim.clone().unwrap_or_else(|| RunsOn::label(SLIM_RUNNER))
}

/// Moves a job off the default small runner if GitHub would stop it there before its own timeout.
pub(super) fn make_time(job: &mut Job) {
    let is_default = |runner: &RunsOn| matches!(runner, RunsOn::Label(label) if label.span.source.is_none());
    let minutes = job.timeout_minutes.as_ref().and_then(Setting::known);
    if minutes.is_some_and(|minutes| *minutes > SLIM_LIMIT_MINUTES) && job.runs_on.as_ref().is_some_and(is_default) {
        job.runs_on = Some(RunsOn::label(SANDBOX_RUNNER));
    }
}

/// The step that runs a stage. The Policy's variables are added once it is known which jobs come before it.
pub(super) fn run(plan: &Plan<'_>, stage: Stage, name: &str) -> Step {
    let mut step = Step::script(name, stage.command()).identified(step_id(stage));
    step.env.set(wire::TOKEN, braced("github.token"));
    if plan.is_callable() {
        step.env.set(wire::CALL, braced("toJSON(inputs)"));
    }
    step
}

pub(super) fn job_output(stage: Stage, name: &str) -> String {
    format!("needs.{stage}.outputs.{name}")
}

pub(super) fn uploader(plan: &Plan<'_>) -> &'static str {
    if plan.repository.ghes { "actions/upload-artifact@v3.2.2" } else { "actions/upload-artifact" }
}

pub(super) fn downloader(plan: &Plan<'_>) -> &'static str {
    if plan.repository.ghes { "actions/download-artifact@v3.1.0" } else { "actions/download-artifact" }
}

pub(super) fn record_folder() -> String {
    format!("{}/{}", braced("runner.temp"), wire::RECORD_FOLDER)
}

/// Fetches the record of the first of `stages` that left one.
pub(super) fn download(plan: &Plan<'_>, stages: &[Stage]) -> Step {
    let names: Vec<_> = stages
        .iter()
        .map(|&stage| {
            // Under act, the outputs of a skipped job are not empty.
            let guard = if Some(&stage) == stages.last() {
                String::new()
            } else {
                format!("needs.{stage}.result != 'skipped' && ")
            };
            guard + &job_output(stage, output::RECORD)
        })
        .collect();
    Step::uses(downloader(plan)).compact().with("name", braced(names.join(" || "))).with("path", record_folder())
}

pub(super) fn upload(plan: &Plan<'_>, stage: Stage) -> Step {
    let record = format!("steps.{}.outputs.{}", step_id(stage), output::RECORD);
    // Only files that the agent names can start with a dot.
    let holds_files =
        !plan.policy.memory.is_empty() || plan.policy.outputs.keys().iter().any(|key| key.starts_with("upload"));
    Step::uses(uploader(plan))
        .compact()
        .when(format!("always() && {record}"))
        .with("name", braced(record))
        .with("path", record_folder())
        .with_some("include-hidden-files", holds_files.then_some(true))
        .with_some("retention-days", plan.repository.artifact_retention_days.write_field())
}
