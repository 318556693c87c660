//! From a workflow's settings and its Policy to the jobs that enforce it.

mod activation;
mod agent;
mod authored;
mod calls;
pub(crate) mod checkout;
mod commands;
mod concurrency;
mod detection;
mod filters;
pub(crate) mod graph;
mod install;
mod own_outputs;
mod permissions;
mod placement;
mod runtimes;
mod safe_outputs;
mod stages;
mod step_groups;
mod tool_steps;
pub(crate) mod triggers;
mod variables;

use awl_outputs::Policy;
use awl_policy::start::Relay;
use awl_policy::{Stage, wire};
use awl_syntax::expr::ContextPath;
use awl_syntax::{Diagnostics, Map, Node, Span};

pub(crate) use self::authored::is_built_in;
pub(crate) use self::commands::Commands;
pub use self::install::INSTALL_STEP;
pub(crate) use self::install::Install;
pub(crate) use self::placement::{OwnOutputs, Placement};
pub use self::stages::step_id;
pub(crate) use self::stages::{SANDBOX_RUNNER, SLIM_RUNNER};
pub(crate) use self::tool_steps::SAVE_CACHE;
use crate::actions::{Job, TokenPermissions, Workflow};
use crate::expressions::reads;
use crate::frontmatter::events::Event;
use crate::frontmatter::{Checkout, Frontmatter};
use crate::gh_aw_settings::RepositorySettings;

pub(crate) const PRE_ACTIVATION: &str = "pre_activation";

/// All that the jobs are made from.
pub(crate) struct Plan<'a> {
    /// The file's name without `.md`.
    pub(crate) id: &'a str,
    /// What scatters its schedules.
    pub(crate) seed: String,
    pub(crate) front: &'a Frontmatter,
    pub(crate) policy: &'a Policy,
    pub(crate) placement: &'a Placement,
    pub(crate) events: &'a Map<Event>,
    pub(crate) install: Install<'a>,
    pub(crate) checkouts: &'a [Checkout],
    /// All that the author's settings and prompt read of `needs`.
    pub(crate) needs_read: Vec<ContextPath>,
    /// Where the author wrote a text, for those that the Policy's types hold with no place.
    pub(crate) place_of: &'a dyn Fn(&str) -> Span,
    pub(crate) repository: &'a RepositorySettings,
}

impl Plan<'_> {
    /// Whether another run can say which item this one is about.
    fn is_relayed(&self) -> bool {
        self.events.values().any(|event| event.native.inputs.contains_key(Relay::INPUT))
    }

    fn is_callable(&self) -> bool {
        self.events.contains_key("workflow_call")
    }
}

pub(crate) fn lower(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> Workflow {
    let mut printed = plan.policy.print();
    for variable in printed.variables.iter_mut().filter(|variable| variable.span == Span::NONE) {
        variable.span = (plan.place_of)(&variable.text);
    }
    let mut on = triggers::lower(plan.events, &plan.front.on, &plan.seed, diagnostics);
    let mut jobs = Map::new();
    let has_gates = authored::needs_gates(plan);
    if has_gates {
        jobs.insert(PRE_ACTIVATION.to_owned(), activation::gates(plan));
    } else if !plan.front.on.permissions.0.is_empty() {
        let message = "`on.permissions` has no effect: it is for `on.steps`, and there are none";
        diagnostics.warning("no-effect", plan.front.on.span, message).help("remove it");
    }
    jobs.insert(Stage::Activation.job().to_owned(), activation::job(plan, has_gates));
    jobs.insert(Stage::Agent.job().to_owned(), agent::job(plan, diagnostics));
    jobs.insert(Stage::Detection.job().to_owned(), detection::job(plan));
    jobs.insert(Stage::SafeOutputs.job().to_owned(), safe_outputs::job(plan, diagnostics));
    own_outputs::jobs(plan, &mut jobs, diagnostics);
    jobs[0].require(filters::condition(plan.id, plan.events, &plan.front.on));
    authored::add(plan, &mut jobs, diagnostics);
    place_condition(plan, &mut jobs);
    jobs.values_mut().for_each(|job| step_groups::spread(job, diagnostics));
    variables::hand_out(&mut jobs, &printed.variables, diagnostics);
    tool_steps::add(plan, &mut jobs, diagnostics);
    if let Some(call) = on.get_mut("workflow_call") {
        calls::offer_outputs(plan, call);
        calls::declare_secrets(plan, &jobs, call);
    }
    graph::connect(&mut jobs, on.get("workflow_call"));
    graph::sort(&mut jobs, diagnostics);
    graph::carry_on(&mut jobs);
    place_environment(plan, &mut jobs);
    for (id, job) in jobs.iter_mut().filter(|(id, _)| is_built_in(id)) {
        job.name.get_or_insert_with(|| id.clone().into());
        stages::make_time(job);
    }

    let mut env = plan.front.env.clone();
    plan.install.declare(&mut env);
    let about = "Who may start a run, and what it may read, reach, spend and write. Each job enforces its part.";
    env.set(wire::POLICY, Node::from(printed.text).comment_above(about));
    Workflow {
        name: plan.policy.workflow.name.clone(),
        run_name: plan.front.run_name.clone(),
        on,
        permissions: Some(TokenPermissions::default()),
        concurrency: concurrency::for_workflow(plan),
        env,
        jobs,
    }
}

/// The author's `if` goes on the first job that can evaluate it.
fn place_condition(plan: &Plan<'_>, jobs: &mut Map<Job>) {
    let Some(condition) = &plan.front.condition else { return };
    let paths = condition.paths();
    let read: Vec<_> =
        paths.iter().filter(|path| path.context() == "needs").filter_map(|path| path.segment(1)).collect();
    let can_evaluate = |id: &&str| jobs.contains_key(*id) && read.iter().all(|other| !graph::follows(jobs, other, id));
    let id = [PRE_ACTIVATION, Stage::Activation.job()].into_iter().find(can_evaluate).unwrap_or(Stage::Agent.job());
    jobs[id].require(condition.clone());
}

/// Each job in an environment may cost an approval, so only those that read a secret enter it.
fn place_environment(plan: &Plan<'_>, jobs: &mut Map<Job>) {
    let Some(environment) = &plan.front.environment else { return };
    for (_, job) in jobs.iter_mut().filter(|(id, _)| !plan.front.jobs.contains_key(*id) || is_built_in(id)) {
        if job.environment.is_none()
            && job.uses.is_none()
            && reads(job, "secrets").iter().any(|(path, _)| !path.is("secrets.GITHUB_TOKEN"))
        {
            job.environment = Some(environment.clone());
        }
    }
}
