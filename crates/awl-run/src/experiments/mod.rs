//! A/B experiments: activation picks each variant, and the last stage counts it.

mod evals;
mod state;

use std::collections::BTreeMap;

use awl_policy::experiments::Experiment;
use awl_policy::wire;
use awl_record::events::tools::ToolsEvent;
use jiff::tz::TimeZone;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::evals::evaluate;
use self::state::State;
pub(crate) use self::state::{RunAssignments, STATE_FILE};
use crate::memory::branch::{Branch, Location};
use crate::memory::cache::{self, Edit, Pending};
use crate::{Error, Job};

/// In the record: the assignments that are to be counted.
const ASSIGNMENTS_FILE: &str = "experiments.json";

async fn branch(job: &Job) -> Result<Branch, Error> {
    let location = Location {
        repository: job.context.repository.clone(),
        is_wiki: false,
        name: format!("experiments/{}", job.policy.workflow.id.to_lowercase().replace('-', "")),
        token: job.env.get(wire::TOKEN).map(Into::into),
        trust: None,
        may_create: true,
    };
    Branch::open(job, location).await
}

/// Picks this run's variant of each experiment, and makes it an output of the step. A re-run keeps its variants.
pub(crate) async fn assign(job: &Job) -> Result<Value, Error> {
    let experiments = &job.policy.experiments;
    if experiments.by_name.is_empty() {
        return Ok(Value::Null);
    }
    let state = State::read(&match experiments.cache_slot() {
        Some(slot) => cache::read(job, slot, None)?,
        None => branch(job).await?.read().await?.1,
    })?;
    let (run, today) = (run_id(job), job.started.to_zoned_datetime(TimeZone::UTC).date());
    let (mut all, mut counted) = (serde_json::Map::new(), BTreeMap::new());
    for (name, experiment) in &experiments.by_name {
        let is_on = experiment.start_date.is_none_or(|day| day.0 <= today)
            && experiment.end_date.is_none_or(|day| today <= day.0);
        let seed = experiment.continual.as_ref().map_or("", |continual| &continual.seed);
        let luck = draw(&[seed, name, &job.context.repository.to_string(), &job.policy.workflow.id, &run]);
        let variant = match state.earlier(&run, name).filter(|earlier| experiment.variants.contains(earlier)) {
            Some(earlier) => earlier,
            None if is_on => &experiment.variants[pick(experiment, &state.counts(name, experiment), luck)],
            None => &experiment.variants[0],
        };
        job.recorder.emit(ToolsEvent::Assigned { experiment: name.clone(), variant: variant.clone(), counted: is_on });
        job.set_output(name, variant);
        all.insert(name.clone(), variant.clone().into());
        counted.extend(is_on.then(|| (name.clone(), variant.clone())));
    }
    job.recorder.save(ASSIGNMENTS_FILE, &counted)?;
    Ok(all.into())
}

fn run_id(job: &Job) -> String {
    let (run, call) = (job.context.run_id, &job.context.call);
    if call.is_empty() { run.to_string() } else { format!("{run}-{call}") }
}

/// A number that is as good as random from run to run, and the same for the same run.
fn draw(parts: &[&str]) -> u64 {
    Sha256::digest(parts.join("\n")).iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The index of a variant, given how often each has been used.
fn pick(experiment: &Experiment, counts: &[u64], luck: u64) -> usize {
    if let Some(continual) = &experiment.continual {
        let stage = (counts[1] / experiment.min_samples.max(1)) as usize;
        return usize::from(luck % 100 < continual.ramp[stage.min(continual.ramp.len() - 1)].into());
    }
    let least = counts.iter().min();
    let weights: Vec<u64> = match &experiment.weight[..] {
        [] => counts.iter().map(|count| u64::from(Some(count) == least)).collect(),
        weights => weights.iter().map(|&weight| weight.into()).collect(),
    };
    let (point, mut passed) = (luck.checked_rem(weights.iter().sum()), 0);
    let reaches = |weight: &u64| {
        passed += weight;
        point.is_some_and(|point| point < passed)
    };
    weights.iter().position(reaches).unwrap_or(0)
}

/// Stores this run's assignments. The record is untrusted, so only names from the Policy are written.
pub(crate) async fn count(job: &Job) -> Result<(), Error> {
    let experiments = &job.policy.experiments;
    if experiments.by_name.is_empty() {
        return Ok(());
    }
    let mut assignments: BTreeMap<String, String> =
        cache::load(&job.recorder.folder().join(ASSIGNMENTS_FILE))?.unwrap_or_default();
    assignments
        .retain(|name, variant| experiments.by_name.get(name).is_some_and(|known| known.variants.contains(variant)));
    if assignments.is_empty() {
        return Ok(());
    }
    let run = RunAssignments { run_id: run_id(job), timestamp: job.started.to_string(), assignments };
    let key = crate::memory::write_key(job, STATE_FILE.as_bytes());
    match experiments.cache_slot() {
        Some(slot) => cache::queue(job, slot, &Pending { key, trust: None, edit: Edit::Assignments(run) }),
        None => {
            let subject = format!("Count the variants of run {}", job.context.run_id);
            branch(job).await?.update(&subject, &key, |files| run.count_in(files)).await
        }
    }
}

#[cfg(test)]
mod tests {
    use awl_syntax::Config;
    use serde_json::json;

    use super::*;

    /// How many of a thousand runs get each variant, when the counts stand still.
    fn shares(experiment: Value, counts: &[u64]) -> Vec<usize> {
        let experiment = Experiment::from_json(&experiment).unwrap();
        let picks: Vec<_> = (0..1000).map(|luck| pick(&experiment, counts, luck)).collect();
        (0..counts.len()).map(|index| picks.iter().filter(|&&pick| pick == index).count()).collect()
    }

    #[test]
    fn variants_are_shared_out_as_asked() {
        assert_eq!(shares(json!(["a", "b", "c"]), &[2, 3, 2]), [500, 0, 500]);
        assert_eq!(shares(json!({ "variants": ["a", "b", "c"], "weight": [7, 0, 3] }), &[9, 0, 0]), [700, 0, 300]);
        assert_eq!(shares(json!({ "variants": ["a", "b"], "weight": [0, 0] }), &[9, 0]), [1000, 0]);
        let ramped =
            json!({ "variants": ["a", "b"], "min_samples": 5, "continual": { "seed": "s", "ramp": [10, 50] } });
        assert_eq!([shares(ramped.clone(), &[90, 4]), shares(ramped, &[90, 50])], [[900, 100], [500, 500]]);
    }
}
