//! The steps that tools and memory add around the stages.

use awl_policy::memory::{CacheMemory, CacheScope};
use awl_policy::tools::Trust;
use awl_policy::tools::chore::{CACHE_FOLDER, CACHES_FOUND, CHORE, Chore};
use awl_policy::wire::TOKEN;
use awl_policy::{Level, Stage};
use awl_syntax::{Config, Diagnostics, Map, Word};

use super::{Plan, is_built_in, stages};
use crate::actions::{CacheMode, Job, Step};
use crate::expressions::braced;
use crate::frontmatter::events::Event;

/// How often a job tries to save, each time on top of whichever run got in first.
const SAVE_ROUNDS: usize = 2;
pub(crate) const SAVE_CACHE: &str = "actions/cache/save";
/// Events that GitHub trusts with the default branch's cache. A called workflow has what its caller grants.
const TRUSTED_EVENTS: &[&str] = &[
    "delete",
    "page_build",
    "push",
    "registry_package",
    "repository_dispatch",
    "schedule",
    "workflow_call",
    "workflow_dispatch",
];
/// Events that run on a ref of their own, and may write to that ref's cache.
const OTHER_REF_EVENTS: &[&str] =
    &["merge_group", "pull_request", "pull_request_review", "pull_request_review_comment", "release"];

/// One entry of the Actions cache.
struct Slot {
    name: String,
    /// Its keys are this and then a generation.
    prefix: String,
    /// The prefixes of the same memory at higher levels of trust, which it may start from.
    fallbacks: Vec<String>,
    is_saved: bool,
}

/// Call it once the stages' steps have their variables, which chores share.
pub(super) fn add(plan: &Plan<'_>, jobs: &mut Map<Job>, diagnostics: &mut Diagnostics) {
    let policy = plan.policy;
    let mut slots: Vec<_> = policy.memory.caches().iter().map(|cache| Slot::of_memory(plan, cache)).collect();

    let agent = &mut jobs[Stage::Agent.job()];
    let is_early = |step: &&Step| !is_stage(step, Stage::Agent);
    let authors_go_first = agent.steps.iter().take_while(is_early).any(Step::is_authors);
    let filters = policy.tools.github.get().is_some_and(|github| github.integrity.filters_steps());
    let mut steps: Vec<_> = slots.iter().map(|slot| slot.restore(true)).collect();
    if authors_go_first && (filters || !policy.memory.is_empty()) {
        steps.extend(chore(agent, Stage::Agent, Chore::Prepare, "Ready memory and gh for your steps"));
    }
    insert(agent, steps, after_install);

    for (id, authored) in plan.front.jobs.iter().filter(|(_, authored)| *authored.restore_memory) {
        let span = authored.restore_memory.span;
        if is_built_in(id) || authored.job.uses.is_some() {
            let message = format!("`jobs.{id}` cannot have `restore-memory`, which is for jobs of your own steps");
            diagnostics.error("invalid-value", span, message).help("remove it");
        } else if policy.memory.is_empty() {
            let message = format!("`jobs.{id}.restore-memory` has no effect: the workflow has no memory");
            diagnostics.warning("no-effect", span, message).help("remove it, or add a memory under `tools`");
        } else {
            lend_memory(plan, &slots, jobs, id, &authored.setup_steps);
        }
    }

    if let Some(name) = policy.experiments.cache_slot() {
        let slot = Slot {
            name: name.into(),
            prefix: format!("awl/experiments/{}/", plan.id),
            fallbacks: Vec::new(),
            is_saved: true,
        };
        insert(&mut jobs[Stage::Activation.job()], vec![slot.restore(false)], after_install);
        slots.push(slot);
    }

    slots.retain(|slot| slot.is_saved);
    if !slots.is_empty() {
        let job = &mut jobs[Stage::SafeOutputs.job()];
        let steps = saving_steps(job, &slots);
        // The record's upload, which follows the stage, goes last, so that it tells whether the save happened.
        let upload =
            job.steps.iter().position(|step| is_stage(step, Stage::SafeOutputs)).map(|at| job.steps.remove(at + 1));
        job.steps.extend(steps.into_iter().chain(upload));
        job.cache_mode = job.cache_mode.or_else(|| cache_mode_for_saving(plan));
    }
}

/// What a job must ask for to save a cache, if any of the workflow's events would only let it read.
pub(super) fn cache_mode_for_saving(plan: &Plan<'_>) -> Option<CacheMode> {
    let only_reads = |(name, event): (&String, &Event)| {
        // A merged pull request's run is on the branch that it went into.
        let may_be_merged = name == "pull_request" && event.native.types.iter().any(|kind| kind.value == "closed");
        may_be_merged || !TRUSTED_EVENTS.iter().chain(OTHER_REF_EVENTS).any(|known| known == name)
    };
    // GitHub Enterprise Server does not have the key.
    (!plan.repository.ghes && plan.events.iter().any(only_reads)).then_some(CacheMode::Write)
}

/// Fills the memory folders in a job of the author's, after its `setup` steps.
fn lend_memory(plan: &Plan<'_>, slots: &[Slot], jobs: &mut Map<Job>, id: &str, setup: &[Step]) {
    let mut settings = Vec::new();
    plan.policy.memory.write().walk(&mut |_, node| settings.extend(node.text().map(str::to_owned)));
    let restore = chore(&jobs[Stage::Agent.job()], Stage::Agent, Chore::Restore, "Restore memory").map(|mut step| {
        let is_needed =
            |name: &str, text: &str| name == CHORE || name == TOKEN || settings.iter().any(|own| own == text);
        step.env.retain(|name, value| is_needed(name, value.text()));
        step
    });
    let job = &mut jobs[id];
    let permissions = &mut job.permissions.get_or_insert_default().0;
    plan.install.grant(permissions);
    permissions.merge(&plan.policy.memory.permissions(Level::Read));
    let steps = std::iter::once(plan.install.step()).chain(slots.iter().map(|slot| slot.restore(true))).chain(restore);
    let index = job.steps.iter().position(|step| setup.last().is_some_and(|last| last.span == step.span));
    let index = index.map_or(0, |index| index + 1);
    job.steps.splice(index..index, steps);
}

fn is_stage(step: &Step, stage: Stage) -> bool {
    step.id.as_ref().is_some_and(|id| id.value == stages::step_id(stage))
}

fn after_install(steps: &[Step]) -> Option<usize> {
    steps.iter().position(|step| step.label() == super::INSTALL_STEP).map(|index| index + 1)
}

/// Puts `steps` where `place` says, or else at the end.
fn insert(job: &mut Job, steps: Vec<Step>, place: fn(&[Step]) -> Option<usize>) {
    let index = place(&job.steps).unwrap_or(job.steps.len());
    job.steps.splice(index..index, steps);
}

/// The stage's own step, turned to a chore.
fn chore(job: &Job, stage: Stage, chore: Chore, name: &str) -> Option<Step> {
    let own = job.steps.iter().find(|step| is_stage(step, stage))?;
    let mut step = Step::script(name, stage.command());
    step.env.set(CHORE, chore.word());
    // Saving a cache takes no token, and no step of the author's has run when memory is restored.
    let unwanted: &[&str] = match chore {
        Chore::Prepare | Chore::Restore => &["steps."],
        Chore::MergeCache | Chore::CheckCache => &["secrets.", "github.token"],
    };
    for (variable, value) in
        own.env.iter().filter(|(_, value)| !unwanted.iter().any(|word| value.text().contains(word)))
    {
        step.env.set(variable, value.clone());
    }
    Some(step)
}

/// An entry is never replaced, and a save that fails passes. So each round restores the newest entry, merges into it
/// and saves the next; and the last looks at whether that worked.
fn saving_steps(job: &Job, slots: &[Slot]) -> Vec<Step> {
    let (mut steps, mut last) = (Vec::new(), stages::step_id(Stage::SafeOutputs).to_owned());
    for round in 1..=SAVE_ROUNDS + 1 {
        let waits = |step: &str, slot: &Slot| format!("steps.{step}.outputs.{}", slot.name);
        let restore_id = |slot: &Slot| format!("restore-{}-{round}", slot.name);
        for slot in slots {
            steps.push(
                slot.restore(round == 1)
                    .identified(&restore_id(slot))
                    .when(format!("!cancelled() && {}", waits(&last, slot))),
            );
        }
        let (kind, name) = match round {
            ..=SAVE_ROUNDS => (Chore::MergeCache, "Merge into the newest cache"),
            _ => (Chore::CheckCache, "Check that the cache was saved"),
        };
        let any: Vec<_> = slots.iter().map(|slot| waits(&last, slot)).collect();
        let found =
            |slot: &Slot| braced(format!("steps.{}.outputs.cache-matched-key && '{}'", restore_id(slot), slot.name));
        last = format!("merge-cache-{round}");
        steps.extend(chore(job, Stage::SafeOutputs, kind, name).map(|mut step| {
            step.env.set(CACHES_FOUND, slots.iter().map(found).collect::<Vec<_>>().join(" "));
            step.identified(&last).when(format!("!cancelled() && ({})", any.join(" || ")))
        }));
        for slot in slots.iter().filter(|_| kind == Chore::MergeCache) {
            let key = format!("{}{}", slot.prefix, braced(waits(&last, slot)));
            steps.push(slot.step("Save", SAVE_CACHE, key).when(format!("!cancelled() && {}", waits(&last, slot))));
        }
    }
    steps
}

impl Slot {
    fn of_memory(plan: &Plan<'_>, cache: &CacheMemory) -> Self {
        let own = match (&cache.key, cache.scope) {
            // A key that names the run would never be found again.
            (Some(key), _) => {
                let key = key.replace(&braced("env.GH_AW_WORKFLOW_ID_SANITIZED"), plan.id);
                format!("key/{}", key.replace(&braced("github.run_id"), "").trim_end_matches('-'))
            }
            (None, CacheScope::Repo) => format!("repository/{}", cache.folder.id()),
            (None, CacheScope::Workflow) => format!("workflow/{}/{}", plan.id, cache.folder.id()),
        };
        let prefix = |level: &str| format!("awl/memory/{level}/{}//", own.replace(',', "_"));
        let trust = plan.policy.memory.trust.as_ref();
        let level = trust.map_or("default", |trust| trust.expression().unwrap_or(trust.word()));
        let is_shared = cache.key.is_some() || cache.scope == CacheScope::Repo;
        let higher = Trust::ALL
            .iter()
            .filter(|&other| is_shared && trust.and_then(|trust| trust.known()).is_some_and(|own| other > own));
        Self {
            name: cache.path(),
            prefix: prefix(level),
            fallbacks: higher.map(|level| prefix(level.word())).collect(),
            is_saved: !cache.restore_only,
        }
    }

    fn step(&self, verb: &str, action: &str, key: String) -> Step {
        Step::action(&format!("{verb} {}", self.name), action)
            .with("key", key)
            .with("path", format!("{}/{CACHE_FOLDER}/{}.json", braced("runner.temp"), self.name))
    }

    /// The newest entry with its prefix.
    fn restore(&self, may_fall_back: bool) -> Step {
        let prefixes = std::iter::once(&self.prefix).chain(self.fallbacks.iter().filter(|_| may_fall_back));
        self.step("Restore", "actions/cache/restore", format!("{}newest", self.prefix))
            .with("restore-keys", prefixes.cloned().collect::<Vec<_>>().join("\n"))
    }
}
