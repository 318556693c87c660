use awl_policy::wire::prepare;

use super::post_steps::runs_the_workspace;
use super::{Findings, Rule, Subject};
use crate::actions::Step;

pub(super) const RULE: Rule = Rule {
    id: "dangerous-trigger",
    finds: "`pull_request_target` and `workflow_run`, which run with the repository's secrets on behalf of code that \
        nobody has reviewed. Checking out a pull request's code under `pull_request_target` is an error in \
        strict mode. GitHub also keeps that event off in public repositories \
        until an administrator allows it. A comment on a fork's pull request is much the same, so there it warns of a \
        step that runs that pull request's files before the agent.",
    remedy: "use `pull_request`, or read the change through the GitHub tools and leave its code alone",
    check,
};

fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    let on = &subject.front.on;
    if let Some(run) =
        on.event("workflow_run").filter(|run| run.native.branches.is_empty() && run.native.branches_ignore.is_empty())
    {
        findings.warning(run.span, "`workflow_run` follows runs on every branch").help("list the `branches` to follow");
    }
    if subject.workflow.on.contains_key("issue_comment") {
        let is_switch = |step: &&Step| step.run.as_ref().is_some_and(|script| script.value == prepare::BRANCH);
        let on_the_branch = subject.agent().steps.iter().skip_while(|step| !is_switch(step));
        let before_agent = on_the_branch.take_while(|step| !super::is_agent(step));
        for (what, span) in before_agent.filter_map(runs_the_workspace) {
            findings
                .warning(
                    span,
                    format!("`{what}` runs the code of any pull request that is commented on, outside the sandbox"),
                )
                .help("move it to `steps`, which come before that code is checked out, or let the agent run it");
        }
    }
    let Some(target) = on.event("pull_request_target") else { return };
    if !target.acknowledge_risk {
        let message = "`pull_request_target` gives secrets to runs about unreviewed code, and is off by default in public repositories";
        findings.warning(target.span, message).help(
            "use `pull_request`; or allow this event in the repository's settings, and set `acknowledge-risk: true`",
        );
    }
    for step in
        subject.workflow.jobs.values().flat_map(|job| &job.steps).filter(|step| step.is_action("actions/checkout"))
    {
        if let Some(span) = names_the_head(step) {
            findings
                .strict(span, "this checks out a pull request's own code in a run that has the repository's secrets");
        }
    }
}

fn names_the_head(step: &Step) -> Option<awl_syntax::Span> {
    const SIGNS: [&str; 4] = ["pull_request.head.", "github.head_ref", "refs/pull/", "merge_commit_sha"];
    let mut values = ["ref", "repository"].into_iter().filter_map(|input| step.with.get(input));
    // What awl writes has no place, and is guarded by the event's name.
    values
        .find(|value| value.0.span.source.is_some() && SIGNS.iter().any(|sign| value.text().contains(sign)))
        .map(|value| value.0.span)
}
