//! The jobs that decide whether the agent runs.

use awl_policy::wire::{self, output};
use awl_policy::{Level, Permissions, Scope, Stage};

use super::{PRE_ACTIVATION, Plan, stages};
use crate::actions::{Condition, Environment, Job};
use crate::expressions::braced;

/// Checks the actor and nothing more, so that the author's steps and approvals can come after that.
pub(super) fn gates(plan: &Plan<'_>) -> Job {
    let on = &plan.front.on;
    let mut permissions = plan.gate_permissions();
    permissions.merge(&on.permissions.0);
    let mut job = stages::job(plan, permissions);
    job.needs = on.needs.clone();
    let mut check = stages::run(plan, Stage::Activation, "Check who started the run");
    check.env.set(wire::GATES, "only");
    job.steps.push(check);
    for step in &on.steps {
        if let Some(id) = &step.id {
            job.outputs.set(format!("{}_result", id.value), braced(format!("steps.{}.outcome", id.value)));
        }
        job.steps.push(step.clone());
    }
    job
}

pub(super) fn job(plan: &Plan<'_>, after_gates: bool) -> Job {
    let on = &plan.front.on;
    let mut permissions = Permissions::default();
    permissions.grant(Scope::Contents, Level::Read, "read the prompt");
    permissions.merge(&plan.activation_permissions());
    let mut job = stages::job(plan, permissions);
    job.needs = on.needs.clone();
    job.environment = on.manual_approval.clone().map(|name| Environment { name, url: None, deployment: None });
    let mut run = stages::run(plan, Stage::Activation, "Check the actor and build the prompt");
    if after_gates {
        job.need(PRE_ACTIVATION);
        job.require(Condition::new(format!("needs.{PRE_ACTIVATION}.outputs.{} == 'true'", output::ACTIVATED)));
        run.env.set(wire::GATES, "passed");
    }
    job.steps.extend([run, stages::upload(plan, Stage::Activation)]);
    job
}

/// Holds if activation let the run go on.
pub(super) fn activated() -> Condition {
    Condition::new(format!("{} == 'true'", stages::job_output(Stage::Activation, output::ACTIVATED)))
}
