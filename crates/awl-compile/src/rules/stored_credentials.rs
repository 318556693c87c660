use awl_policy::Stage;

use super::{Findings, Rule, Subject};
use crate::actions::Workflow;

pub(super) const RULE: Rule = Rule {
    id: "stored-credentials",
    finds: "`persist-credentials: true` on a checkout of your own before the agent, which leaves its token on the \
        disk. An error in strict mode. Where the input is left out, awl sets it to `false`.",
    remedy: "remove it, and give the token to the steps that need it through their `env`",
    check,
};

const INPUT: &str = "persist-credentials";

/// The action's own default is to store the token.
pub(crate) fn forget_tokens(workflow: &mut Workflow) {
    let steps = workflow.jobs[Stage::Agent.job()].steps.iter_mut();
    for step in steps.filter(|step| step.is_action("actions/checkout") && !step.with.contains_key(INPUT)) {
        step.with.set(INPUT, false);
    }
}

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let [before, _] = subject.around_agent();
    for step in before.filter(|step| step.is_action("actions/checkout")) {
        if step.with.computed().is_some() || step.with.text(INPUT) != Some("false") {
            let span = step.with.get(INPUT).map_or(step.span, |value| value.0.span);
            findings.strict(span, "this checkout leaves its token where the agent works");
        }
    }
}
