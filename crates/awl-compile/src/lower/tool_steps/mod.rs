//! The steps that tools and memory add around the stages.

use awl_policy::Stage;
use awl_policy::memory::{CacheMemory, CacheScope};
use awl_policy::tools::Trust;
use awl_policy::tools::chore::{CACHE_FOLDER, CACHES_FOUND, CHORE, Chore};
use awl_syntax::{Map, Word};

use super::{Plan, stages};
use crate::actions::{CacheMode, Job, Step};
use crate::expressions::braced;
use crate::pins;

/// How often a job tries to save, each time on top of whichever run got in first.
const SAVE_ROUNDS: usize = 2;
/// Events on which a job may write to the cache without asking. A called workflow has what its caller grants.
const TRUSTED_EVENTS: &[&str] = &[
    "delete",
    "page_build",
    "pull_request",
    "push",
    "registry_package",
    "repository_dispatch",
    "schedule",
    "workflow_call",
    "workflow_dispatch",
];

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
pub(super) fn add(plan: &Plan<'_>, jobs: &mut Map<Job>) {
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
        insert(job, steps, |_| None);
        if plan.events.keys().any(|event| !TRUSTED_EVENTS.contains(&event.as_str())) {
            job.cache_mode.get_or_insert(CacheMode::Write);
        }
    }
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
    let unwanted: &[&str] = if chore == Chore::Prepare { &["steps."] } else { &["secrets.", "github.token"] };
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
            steps.push(
                slot.step("Save", "actions/cache/save", key).when(format!("!cancelled() && {}", waits(&last, slot))),
            );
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
        Step::action(&format!("{verb} {}", self.name), &pins::at_known_version(action, "v6"))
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
