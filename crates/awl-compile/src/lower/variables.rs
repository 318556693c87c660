//! Gives each stage's step the expressions that its part of the Policy holds.

use awl_policy::{Carried, Stage};
use awl_syntax::{Diagnostics, Map, Node};

use super::{PRE_ACTIVATION, graph, stages};
use crate::actions::Job;
use crate::expressions::reads_of;

pub(super) fn hand_out(jobs: &mut Map<Job>, variables: &[Carried], diagnostics: &mut Diagnostics) {
    for variable in variables {
        let is_prompt = variable.name.starts_with("AWL_PROMPT");
        // Other stages only consult a setting, and go without a value that is not theirs to know.
        let enforcer = variable.stages.iter().rfind(|&&stage| stage != Stage::Detection).or(variable.stages.last());
        for &stage in &variable.stages {
            let gates = (stage == Stage::Activation && !is_prompt).then_some(PRE_ACTIVATION);
            for id in gates.into_iter().chain([stage.job()]) {
                match obstacle(jobs, id, stage, variable) {
                    None => set(jobs, id, stage, variable),
                    Some(why) if Some(&stage) == enforcer && id != PRE_ACTIVATION => {
                        let message = format!("the `{id}` job needs this value, but {why}");
                        let report = if is_prompt { Diagnostics::warning } else { Diagnostics::error };
                        report(diagnostics, "unavailable-value", variable.span, message)
                            .help("work it out in a job that `on.needs` names, and read that job's output");
                    }
                    Some(_) => {}
                }
            }
        }
    }
}

/// Why a job cannot evaluate the variable.
fn obstacle(jobs: &Map<Job>, id: &str, stage: Stage, variable: &Carried) -> Option<String> {
    let named = |context| reads_of(&[], &variable.text, context).filter_map(|path| path.segment(1).map(str::to_owned));
    let steps = jobs.get(id)?.steps.iter().filter_map(|step| step.id.as_ref());
    let earlier: Vec<_> = steps.take_while(|step| step.value != stages::step_id(stage)).collect();
    let late_job = named("needs").find(|other| graph::follows(jobs, other, id));
    let absent_step = named("steps").find(|step| !earlier.iter().any(|own| own.eq_ignore_ascii_case(step)));
    let late_job = late_job.map(|job| format!("`{job}` has not finished by then"));
    late_job.or_else(|| absent_step.map(|step| format!("has no earlier step with the id `{step}`")))
}

fn set(jobs: &mut Map<Job>, id: &str, stage: Stage, variable: &Carried) {
    let steps = jobs.get_mut(id).into_iter().flat_map(|job| &mut job.steps);
    for step in steps
        .filter(|step| !step.is_authors() && step.run.as_ref().is_some_and(|script| script.value == stage.command()))
    {
        step.env.set(&variable.name, Node::from(&variable.text).at(variable.span));
    }
}
