//! `parallel` steps, written out as the background steps and the wait that they stand for, so that every rule sees them.

use awl_syntax::{Diagnostics, Node, Reader};

use crate::actions::{Condition, Job, Step};

pub(super) fn spread(job: &mut Job, diagnostics: &mut Diagnostics) {
    for group in std::mem::take(&mut job.steps) {
        let Some(members) = &group.parallel else {
            job.steps.push(group);
            continue;
        };
        let mut ids = Vec::new();
        for mut step in Reader::new(diagnostics).read_at::<Vec<Step>>("parallel", members).unwrap_or_default() {
            if step.run.is_none() && step.uses.is_none() {
                diagnostics.error("invalid-value", step.span, "each step under `parallel` needs `run` or `uses`");
            }
            // A group has variables and a condition only where awl gives them to each of the author's steps.
            for (name, value) in group.env.iter() {
                step.env.entry(name.clone()).or_insert_with(|| value.clone());
            }
            step.condition = Condition::all(group.condition.iter().cloned().chain(step.condition));
            ids.push(step.id.get_or_insert_with(|| format!("parallel-{}", job.steps.len()).into()).value.clone());
            job.steps.push(Step { background: Some(true.into()), ..step });
        }
        let wait = Step { id: group.id, span: group.span, wait: Some(Node::list(&ids)), ..Step::default() };
        job.steps.extend((!ids.is_empty()).then_some(wait));
    }
}
