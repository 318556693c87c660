//! The jobs that decide whether the agent runs.

use awl_policy::wire::{self, output};
use awl_policy::{Level, Permissions, Scope, Stage};

use super::{PRE_ACTIVATION, Plan, authored, stages};
use crate::actions::{Condition, Environment, Job, Step};
use crate::expressions::{braced, source_of};
use crate::pins;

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
        let mut step = step.clone();
        // `on.permissions` asks for this token, and `gh` finds one only in a variable.
        let scopes = [&step.env, &plan.front.env].into_iter().chain(authored::variables(plan, PRE_ACTIVATION));
        let has_token = scopes.flat_map(|env| env.keys()).any(|name| name == "GH_TOKEN" || name == "GITHUB_TOKEN");
        if step.run.is_some() && !on.permissions.0.is_empty() && !has_token {
            step.env.set("GH_TOKEN", braced("github.token"));
        }
        job.steps.push(step);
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
    if let Some(unset) = unset_key(plan) {
        run.env.set(wire::UNSET_KEY, unset);
    }
    job.steps.extend([run, stages::upload(plan, Stage::Activation)]);
    // gh-aw's activation has these folders, and from the base of a pull request.
    if authored::adds_steps(plan, Stage::Activation.job()) {
        let checkout = Step::action("Check out the settings", pins::CHECKOUT).with("persist-credentials", false);
        job.steps.push(
            checkout
                .with("ref", braced("github.event.pull_request.base.sha"))
                .with("sparse-checkout", ".github\n.agents"),
        );
    }
    job
}

/// An expression that names the secrets for the model's key if all are empty. An environment's secrets are not there
/// for this job, and an endpoint of the author's may need no key.
fn unset_key(plan: &Plan<'_>) -> Option<String> {
    let engine = &plan.policy.engine;
    let key = engine.key.as_ref()?.expose().filter(|_| plan.front.environment.is_none() && engine.url.is_none())?;
    let source = source_of(key);
    let is_name = |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let names = source.split("||").map(|choice| choice.trim().strip_prefix("secrets.").filter(is_name));
    let names = names.collect::<Option<Vec<_>>>()?.join(" or ");
    Some(braced(format!("!({source}) && '{names}' || ''")))
}

/// Holds if activation let the run go on.
pub(super) fn activated() -> Condition {
    Condition::new(format!("{} == 'true'", stages::job_output(Stage::Activation, output::ACTIVATED)))
}

/// Without steps of the author's in this job, the folders hold only what the agent's own checkout has.
fn ambient_folders<'a>(plan: &Plan<'a>) -> Option<&'a [String]> {
    Some(plan.front.ambient_folders.as_slice())
        .filter(|folders| !folders.is_empty() && authored::adds_steps(plan, Stage::Activation.job()))
}

pub(super) fn ambient_upload(plan: &Plan<'_>) -> Option<Step> {
    // An artifact's root is the common parent of all paths given, found or not. This one makes that the workspace.
    let paths = ambient_folders(plan)?.iter().map(String::as_str).chain([".ambient"]);
    let record = format!("steps.{}.outputs.{}", stages::step_id(Stage::Activation), output::RECORD);
    let upload = Step::action("Upload the ambient folders", stages::uploader(plan))
        .with("name", format!("ambient-{}", braced(record)));
    Some(
        upload
            .with("path", paths.collect::<Vec<_>>().join("\n"))
            .with("include-hidden-files", true)
            .with("if-no-files-found", "error"),
    )
}

pub(super) fn ambient_download(plan: &Plan<'_>) -> Option<Step> {
    let name = format!("ambient-{}", braced(stages::job_output(Stage::Activation, output::RECORD)));
    ambient_folders(plan)
        .map(|_| Step::action("Download the ambient folders", stages::downloader(plan)).with("name", name))
}
