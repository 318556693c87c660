//! The outputs that Actions carries out: the author's jobs, scripts and actions, uploads, and calls of other workflows.

use awl_outputs::AuthoredTool;
use awl_policy::Stage::{Agent, Detection, SafeOutputs};
use awl_syntax::{Config, Diagnostics, Map, Node, Reader, expr};

use super::{Plan, authored, stages, tool_steps};
use crate::actions::{Condition, Job, RunsOn, Secrets, Step, TokenPermissions, Uses, Variables};
use crate::expressions::braced;
use crate::pins;
use crate::sections::Called;

const ITEMS: &str = "GH_AW_AGENT_OUTPUT";

#[derive(Config)]
struct Script {
    name: Option<String>,
    #[config(required)]
    script: awl_syntax::Spanned<String>,
    env: Variables,
}

#[derive(Config)]
struct Action {
    #[config(required)]
    uses: Uses,
    env: Variables,
}

fn read<T: Config>(kind: &str, tool: &AuthoredTool, diagnostics: &mut Diagnostics) -> Option<T> {
    Reader::new(diagnostics).read_at(&format!("safe-outputs.{kind}.{}", tool.name), &tool.code)
}

fn stage_output(name: &str) -> String {
    format!("steps.{}.outputs.{name}", stages::step_id(SafeOutputs))
}

fn items_file() -> String {
    format!("{}/agent_output.json", stages::record_folder())
}

/// The steps that follow the writing stage in its job.
pub(super) fn steps(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> Vec<Step> {
    let own = &plan.placement.own;
    let mut steps = Vec::new();
    for tool in &own.scripts {
        steps.extend(read("scripts", tool, diagnostics).map(|script| self::script(tool, script)));
    }
    let actions: Vec<_> =
        own.actions.iter().filter_map(|tool| Some(action(tool, read("actions", tool, diagnostics)?))).collect();
    if actions.iter().any(|step| step.uses.as_ref().is_some_and(|uses| uses.target.starts_with("./"))) {
        let checkout = Step::action("Check out your actions", pins::CHECKOUT).with("persist-credentials", false);
        steps.push(checkout.with("ref", braced("github.event.pull_request.base.sha")).when("!cancelled()"));
    }
    steps.extend(actions);
    for (uploads, number) in plan
        .policy
        .outputs
        .uploads()
        .iter()
        .flat_map(|uploads| (1..=uploads.count).map(move |number| (uploads, number)))
    {
        let [name, path] = ["name", "path"].map(|part| stage_output(&format!("upload_artifact_{number}_{part}")));
        let archive = match uploads.skip_archive.expression() {
            Some(skip) => {
                Some(braced(format!("format('{{0}}', {}) != 'true'", crate::expressions::source_of(skip))).into())
            }
            None => uploads.skip_archive.then(|| Node::from(false)),
        };
        let step = Step::action("Upload the agent's artifact", stages::uploader(plan))
            .with("name", braced(&name))
            .with("path", braced(path));
        steps.push(
            step.with_some("retention-days", uploads.retention_days.clone())
                .with_some("archive", archive)
                .when(format!("!cancelled() && {name}")),
        );
    }
    steps
}

fn called(tool: &AuthoredTool) -> String {
    format!("!cancelled() && {}", stage_output(&format!("called_{}", tool.tool)))
}

/// gh-aw hands a script each of its items in turn under these names, and each input under its own.
fn script(tool: &AuthoredTool, Script { name, script, env }: Script) -> Step {
    let absent: serde_json::Map<_, _> = tool.inputs.iter().map(|name| (name.clone(), ().into())).collect();
    let source = format!(
        "const {{ items, temporary_ids }} = JSON.parse(require(\"fs\").readFileSync(process.env.{ITEMS}, \"utf8\"));\n\
         const sanitizeContent = (text) => text; // Every item is sanitized already.\n\
         const handle = async (item, resolvedTemporaryIds) => {{ with ({{ ...{}, ...item }}) {{\n{}\n}} }};\n\
         for (const item of items.filter(({{ type }}) => type === {})) {{\n  \
           const result = await handle(item, temporary_ids);\n  \
           if (result?.success === false) core.setFailed(result.error ?? \"The script failed.\");\n\
         }}\n",
        serde_json::Value::from(absent),
        script.trim_end(),
        serde_json::json!(tool.tool),
    );
    let step = Step::action(name.as_ref().unwrap_or(&tool.name), "actions/github-script");
    let mut step =
        Step { env, span: script.span, ..step }.with("script", Node::from(source).at(script.span)).when(called(tool));
    step.env.set(ITEMS, items_file());
    step
}

fn action(tool: &AuthoredTool, Action { uses, env }: Action) -> Step {
    let payload = stage_output(&format!("action_{}_payload", tool.tool));
    let step = Step { name: Some(tool.name.clone().into()), span: uses.span, uses: Some(uses), env, ..Step::default() };
    let step = step.identified(&format!("action_{}", tool.tool)).when(called(tool));
    tool.inputs
        .iter()
        .fold(step, |step, input| step.with(input, braced(format!("fromJSON({payload})[{}]", expr::quote(input)))))
}

pub(super) fn jobs(plan: &Plan<'_>, jobs: &mut Map<Job>, diagnostics: &mut Diagnostics) {
    let own = &plan.placement.own;
    let authored: Vec<_> =
        own.jobs.iter().filter_map(|tool| Some((tool.tool.clone(), job(plan, tool, diagnostics)?))).collect();
    for (id, job) in authored.into_iter().chain(own.calls.iter().map(|called| call(plan, called))) {
        if plan.front.jobs.contains_key(&id) || authored::is_built_in(&id) {
            diagnostics
                .error("invalid-job", job.span, format!("there is already a job `{id}`"))
                .help("rename one of them");
        } else {
            jobs.insert(id, job);
        }
    }
}

/// Runs once the writing stage has checked and cleared an item of its type.
fn job(plan: &Plan<'_>, tool: &AuthoredTool, diagnostics: &mut Diagnostics) -> Option<Job> {
    let (mut job, shared) = (read::<Job>("jobs", tool, diagnostics)?, &plan.placement.outputs);
    let is_ours = |need: &str| [Agent, Detection, SafeOutputs].iter().any(|stage| stage.job() == need);
    for need in job.needs.iter_mut().filter(|need| plan.placement.own.jobs.iter().any(|other| other.name == need.value))
    {
        need.value = need.replace('-', "_");
    }
    let types = stages::job_output(SafeOutputs, "output_types");
    let cleared = Condition::new(format!("contains({types}, {})", expr::quote(&format!("\"{}\"", tool.tool))));
    let own = job.condition.take();
    let earlier = job.needs.iter().filter(|need| !is_ours(need) && !own.as_ref().is_some_and(Condition::uses_status));
    job.condition = Some(Condition::after(earlier.map(|need| need.as_str())).and(cleared));
    job.require(own);
    job.need(SafeOutputs.job());
    job.runs_on =
        job.runs_on.or_else(|| plan.front.runs_on_slim.clone()).or_else(|| Some(RunsOn::label("ubuntu-latest")));
    job.environment = job.environment.or_else(|| shared.environment.clone());
    for (name, value) in shared.env.iter() {
        job.env.entry(name.clone()).or_insert_with(|| value.clone());
    }
    if let Some(staged) =
        plan.policy.outputs.settings.staged.write_field().filter(|staged| staged.as_bool() != Some(false))
    {
        job.env.set("GH_AW_SAFE_OUTPUTS_STAGED", staged);
    }
    // Only a step can read `runner.temp`.
    job.steps.iter_mut().for_each(|step| _ = step.env.entry(ITEMS.into()).or_insert_with(|| items_file().into()));
    job.steps.insert(0, stages::download(plan, &[SafeOutputs]));
    Some(job)
}

fn call(plan: &Plan<'_>, called: &Called) -> (String, Job) {
    let payload = stages::job_output(SafeOutputs, "call_workflow_payload");
    let chosen = Condition::one_of(&stages::job_output(SafeOutputs, "call_workflow_name"), &[&called.name]);
    let mut job = Job {
        condition: Some(Condition::new("!cancelled()").and(chosen)),
        permissions: Some(TokenPermissions(called.permissions.clone())),
        cache_mode: tool_steps::cache_mode_for_saving(plan).filter(|_| called.saves_cache),
        uses: Some(Uses::new(&format!("./{}", called.path))),
        ..Job::default()
    };
    job.need(SafeOutputs.job());
    for input in called.inputs.iter().filter(|input| *input != awl_policy::start::Relay::INPUT) {
        let value =
            if input == "payload" { payload.clone() } else { format!("fromJSON({payload})[{}]", expr::quote(input)) };
        job.with.set(input, braced(value));
    }
    job.secrets = Some(called.secrets.as_ref().map_or(Secrets::Inherit, |names| {
        let mut secrets = Variables::default();
        names.iter().for_each(|name| secrets.set(name, braced(format!("secrets.{name}"))));
        Secrets::Named(secrets)
    }));
    (format!("call-{}", called.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")), job)
}
