//! The steps beside a stage's own that tools and memory need.

use std::fs;

use awl_policy::tools::chore::Chore;
use awl_policy::{ContextError, Env, Stage, wire};
use awl_record::{Listener, Record};
use awl_syntax::Config;

use super::step_filter;
use crate::{CancellationToken, Conclusion, Error, Job, Outcome, Report, memory};

/// Under `$RUNNER_TEMP`: a folder for each chore and filtered call, with a record of its own in it.
pub(super) const RECORDS: &str = "awl/chores";

/// Does `chore` in place of `stage`.
pub async fn run(
    chore: &str,
    stage: Stage,
    mut env: Env,
    listener: Listener,
    cancel: CancellationToken,
) -> Result<Report, Error> {
    let chore = Chore::from_json(&chore.into())?;
    let temp = std::path::PathBuf::from(env.get("RUNNER_TEMP").ok_or(ContextError("RUNNER_TEMP"))?);
    fs::create_dir_all(temp.join(wire::RECORD_FOLDER))?;
    // A job starts its stage's record afresh, so a chore must not be given the real one.
    env.set("RUNNER_TEMP", temp.join(RECORDS).join(stage.job()).to_string_lossy());
    let mut job = Job::new(stage, env, listener, cancel)?;
    job.temp = temp;
    let result = match chore {
        Chore::Prepare => prepare(&job).await.map(|()| "ready for the workflow's own steps"),
        Chore::Restore => memory::restore(&job).await.map(|()| "restored the workflow's memory"),
        Chore::MergeCache => memory::cache::settle(&job, false).map(|()| "merged with the newest cache"),
        Chore::CheckCache => memory::cache::settle(&job, true).map(|()| "the cache holds this run's changes"),
    };
    job.finish(
        result.map_or_else(|error| Conclusion::new(Outcome::Failed, crate::explain(&*error)), Conclusion::proceed),
    )
}

async fn prepare(job: &Job) -> Result<(), Error> {
    memory::restore(job).await?;
    let rules = job.policy.tools.github.get().map(|github| &github.integrity).filter(|rules| rules.filters_steps());
    rules.map_or(Ok(()), |rules| step_filter::install(job, rules))
}

/// At the start of the agent stage: records what happened before it, and gives later steps the real `gh` back.
pub(super) fn take_over(job: &Job) -> Result<(), Error> {
    for entry in fs::read_dir(job.temp.join(RECORDS)).into_iter().flatten() {
        let folder = entry?.path().join(wire::RECORD_FOLDER);
        let entries = Record::open(&folder).and_then(|record| record.entries(Stage::Agent));
        entries.into_iter().flatten().for_each(|entry| job.recorder.emit(entry.event));
    }
    // The folder stays, since it is on the `PATH`.
    for entry in fs::read_dir(job.temp.join(step_filter::FOLDER)).into_iter().flatten() {
        fs::remove_file(entry?.path())?;
    }
    Ok(())
}
