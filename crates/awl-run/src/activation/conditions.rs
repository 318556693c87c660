//! Gates that depend on the date, and on the state and settings of the repository.

use std::collections::{BTreeMap, HashSet};

use awl_github::route;
use awl_policy::start::SearchScope;
use awl_policy::wire;
use jiff::Timestamp;
use serde::Deserialize;

use super::history::jobs_of;
use super::trigger::Trigger;
use super::{Delegate, Stop, skip};
use crate::Job;

pub(super) fn deadline(job: &Job) -> Result<(), Stop> {
    match job.policy.start.gates.stop_after.as_ref().map(|stop| stop.deadline(job.started)) {
        Some(deadline) if deadline <= job.started => {
            skip("stop-after", format!("`on.stop-after` passed at {deadline}"))
        }
        _ => Ok(()),
    }
}

/// Without a key the agent could only fail, after its job had run all of the author's steps.
pub(super) fn key(job: &Job) -> Result<(), Stop> {
    let is_needed = [wire::MODEL_URL, wire::ENGINE].iter().all(|stand_in| job.env.get(stand_in).is_none());
    match job.env.get(wire::UNSET_KEY).filter(|_| is_needed) {
        Some(names) => Err(format!("the model's key is empty: set the secret {names}").into()),
        None => Ok(()),
    }
}

pub(super) async fn searches(job: &Job, delegate: &mut Delegate<'_>) -> Result<(), Stop> {
    let gates = &job.policy.start.gates;
    if let Some(search) = &gates.skip_if_match {
        let found = count(job, delegate, &search.query, search.scope).await?;
        if found >= *search.max {
            return skip("skip-if-match", format!("`on.skip-if-match` found {found} for `{}`", search.query));
        }
    }
    if let Some(search) = &gates.skip_if_no_match {
        let (found, least) = (count(job, delegate, &search.query, search.scope).await?, *search.min);
        if found < least {
            return skip(
                "skip-if-no-match",
                format!("`on.skip-if-no-match` needs {least} for `{}`, and found {found}", search.query),
            );
        }
    }
    Ok(())
}

async fn count(job: &Job, delegate: &mut Delegate<'_>, query: &str, scope: Option<SearchScope>) -> Result<u64, Stop> {
    #[derive(Deserialize)]
    struct Results {
        total_count: u64,
        incomplete_results: bool,
    }
    let query = if scope.is_some() { query.to_owned() } else { format!("{query} repo:{}", job.context.repository) };
    let request = delegate.client().await?.get(route!("/search/issues")).query("q", &query).query("per_page", 1);
    let results: Results = request.json().await.map_err(|error| format!("cannot search for `{query}`: {error}"))?;
    if results.incomplete_results && results.total_count == 0 {
        return Err(format!("GitHub's search for `{query}` timed out").into());
    }
    Ok(results.total_count)
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    started_at: Option<Timestamp>,
    app: Option<CheckApp>,
}

#[derive(Deserialize)]
struct CheckApp {
    slug: Option<String>,
}

pub(super) async fn checks(job: &Job, trigger: &Trigger<'_>) -> Result<(), Stop> {
    let Some(wanted) = job.policy.start.gates.skip_if_check_failing.get() else { return Ok(()) };
    let context = &job.context;
    let own = context.git_ref.trim_start_matches("refs/heads/").trim_start_matches("refs/");
    let branch = wanted.branch.as_deref().or(trigger.event["pull_request"]["base"]["ref"].as_str()).unwrap_or(own);
    let request = job.github().get(route!("/repos/{repo}/commits/{branch*}/check-runs", context.repository, branch));
    let mut runs: Vec<CheckRun> = request
        .under("check_runs")
        .all()
        .await
        .map_err(|error| format!("cannot list the checks of {branch}: {error}"))?;
    let ours: HashSet<_> = jobs_of(job, context.run_id).await?.into_iter().map(|own| own.id).collect();
    runs.retain(|run| {
        let awaits_approval = run.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some("github-deployments"));
        let is_wanted =
            (wanted.include.is_empty() || wanted.include.contains(&run.name)) && !wanted.exclude.contains(&run.name);
        is_wanted && !awaits_approval && !ours.contains(&run.id)
    });
    runs.sort_by_key(|run| (run.started_at, run.id));
    let latest: BTreeMap<_, _> = runs.iter().map(|run| (&run.name, run.conclusion.as_deref())).collect();
    let failing = latest.into_iter().filter_map(|(name, conclusion)| match conclusion {
        Some(failed @ ("failure" | "cancelled" | "timed_out")) => Some(format!("{name} ({failed})")),
        None if !wanted.allow_pending => Some(format!("{name} (unfinished)")),
        _ => None,
    });
    match failing.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Ok(()),
        failing => skip("skip-if-check-failing", format!("checks on {branch} are not passing: {failing}")),
    }
}
