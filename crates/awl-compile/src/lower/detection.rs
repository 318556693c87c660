//! The job that judges what the agent proposed.

use awl_policy::Stage;
use awl_policy::wire::output;
use awl_syntax::Setting;

use super::{Plan, stages};
use crate::actions::{Condition, Job, RunsOn, Step};
use crate::expressions::braced;

pub(super) fn job(plan: &Plan<'_>) -> Job {
    let own = &plan.placement.detection;
    let mut job = stages::job(plan, plan.detection_permissions());
    job.need(Stage::Agent.job());
    job.require(Condition::new(format!("{} == 'true'", stages::job_output(Stage::Agent, output::PROPOSED))));
    // The author's steps expect a whole machine, as gh-aw gives them.
    let has_steps = !own.steps.is_empty() || !own.post_steps.is_empty();
    let whole = (has_steps && plan.front.runs_on_slim.is_none()).then(|| RunsOn::label(stages::SANDBOX_RUNNER));
    job.runs_on = own.runs_on.clone().or_else(|| plan.placement.outputs.runs_on.clone()).or(whole).or(job.runs_on);
    let minutes = "fromJSON(vars.GH_AW_DEFAULT_DETECTION_JOB_TIMEOUT_MINUTES || '10')";
    job.timeout_minutes = Some(Setting::from_expression(braced(minutes)));
    job.steps.push(stages::download(plan, &[Stage::Agent]));
    if !own.steps.is_empty() {
        let mut prepare = stages::run(plan, Stage::Detection, "Prepare for your steps");
        prepare.env.set(awl_policy::detection::PREPARE, true);
        job.steps.push(Step { id: None, ..prepare });
    }
    job.steps.extend(own.steps.iter().cloned());
    job.steps.push(stages::run(plan, Stage::Detection, "Judge the proposals"));
    job.steps.push(stages::upload(plan, Stage::Detection));
    job.steps.extend(own.post_steps.iter().cloned());
    job
}
