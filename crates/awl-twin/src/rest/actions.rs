//! Workflows, runs, jobs, logs and artifacts. The twin keeps runs but does not execute them.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Route;
use super::call::{Call, Reply, created, no_content, ok};
use super::search::in_range;
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::{Artifact, Hub, Job, Repo, Run, Workflow, merged, zip};
use crate::world;

/// GitHub lists no more runs than this for a query with a filter.
const MAX_FILTERED_RUNS: usize = 1000;
const FILTERS: [&str; 6] = ["actor", "branch", "event", "status", "created", "head_sha"];

pub(super) const ROUTES: &[Route] =
    &[
        Route::repo("GET /actions/workflows", "actions", list_workflows),
        Route::repo("GET /actions/workflows/{workflow}", "actions", |repo, call| {
            ok(repo.workflow_json(&file(repo, call)?))
        }),
        Route::repo("PUT /actions/workflows/{workflow}/enable", "actions", |repo, call| switch(repo, call, true)),
        Route::repo("PUT /actions/workflows/{workflow}/disable", "actions", |repo, call| switch(repo, call, false)),
        Route::repo("POST /actions/workflows/{workflow}/dispatches", "actions", dispatch),
        Route::repo("GET /actions/workflows/{workflow}/runs", "actions", list_runs),
        Route::repo("GET /actions/runs", "actions", list_runs),
        Route::repo("GET /actions/runs/{run}", "actions", |repo, call| ok(repo.run_json(run(repo, call)?))),
        Route::repo("GET /actions/runs/{run}/attempts/{attempt}", "actions", get_attempt),
        Route::repo("POST /actions/runs/{run}/cancel", "actions", cancel),
        Route::repo("POST /actions/runs/{run}/rerun", "actions", rerun),
        Route::repo("POST /actions/runs/{run}/approve", "actions", approve),
        Route::repo("GET /actions/runs/{run}/timing", "actions", timing),
        Route::repo("GET /actions/runs/{run}/jobs", "actions", list_jobs),
        Route::repo("GET /actions/runs/{run}/attempts/{attempt}/jobs", "actions", list_jobs),
        Route::repo("GET /actions/jobs/{id}", "actions", get_job),
        Route::repo("GET /actions/runs/{run}/artifacts", "actions", list_artifacts),
        Route::repo("GET /actions/artifacts", "actions", list_artifacts),
        Route::repo("GET /actions/artifacts/{id}", "actions", get_artifact),
        Route::repo("GET /actions/artifacts/{id}/zip", "actions", |repo, call| to_download(repo, "artifact", call)),
        Route::repo("GET /actions/jobs/{id}/logs", "actions", |repo, call| to_download(repo, "log", call)),
        Route::repo("GET /actions/runs/{id}/logs", "actions", |repo, call| to_download(repo, "logs", call)),
        Route::repo("GET /actions/runs/{id}/attempts/{attempt}/logs", "actions", |repo, call| {
            to_download(repo, "logs", call)
        }),
        Route::global("GET /_downloads/{owner}/{name}/{kind}/{id}", download),
        Route::repo("GET /actions/permissions", "administration", |_, _| ok(json!({"enabled": true}))),
        Route::repo("GET /actions/permissions/workflow", "administration", get_permissions),
        Route::repo("PUT /actions/permissions/workflow", "administration", set_permissions),
    ];

fn file(repo: &Repo, call: &Call) -> Outcome<String> {
    repo.workflow_file(call.param("workflow"))
}

fn run<'a>(repo: &'a Repo, call: &Call) -> Outcome<&'a Run> {
    repo.run(call.number("run")?)
}

fn list_workflows(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    call.page_under("workflows", repo.workflow_files(), |file| repo.workflow_json(&file))
}

fn switch(repo: &mut Repo, call: &Call, on: bool) -> Outcome<Reply> {
    let file = file(repo, call)?;
    if on {
        repo.disabled_workflows.remove(&file);
    } else if !repo.disabled_workflows.insert(file) {
        return Err(Refusal::new(403, "Unable to disable a workflow that is not active."));
    }
    no_content()
}

fn dispatch(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (file, name) = (file(repo, call)?, call.required("ref")?);
    let branch = name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/");
    let commit = ["heads", "tags"].iter().find_map(|kind| repo.git.resolve(&format!("refs/{kind}/{branch}")));
    let commit = commit.ok_or_else(|| Refusal::unprocessable(format!("No ref found for: {name}")))?;
    if repo.disabled_workflows.contains(&file) {
        return Err(Refusal::unprocessable("Cannot trigger a 'workflow_dispatch' on a disabled workflow"));
    }
    check_inputs(&repo.workflow_at(Some(commit), &file), &call.body["inputs"])?;
    let id = repo.add_run(&world::Run {
        workflow: file,
        event: "workflow_dispatch".into(),
        conclusion: "queued".into(),
        branch: Some(branch.to_owned()),
        actor: Some(call.by.login.clone()),
        started: Some(call.by.at),
        ..world::Run::default()
    })?;
    if call.body["return_run_details"] != true {
        return no_content();
    }
    let path = format!("/actions/runs/{id}");
    ok(json!({"workflow_run_id": id, "run_url": repo.api(&path), "html_url": repo.web(&path)}))
}

fn check_inputs(workflow: &Workflow, given: &Value) -> Outcome {
    let refuse = |message: String| Err(Refusal::unprocessable(message));
    let Some(trigger) = workflow.trigger("workflow_dispatch") else {
        return refuse("Workflow does not have 'workflow_dispatch' trigger".into());
    };
    let declared = &trigger["inputs"];
    if let Some((name, _)) = given.as_object().into_iter().flatten().find(|(name, _)| declared.get(name).is_none()) {
        return refuse(format!("Unexpected inputs provided: [\"{name}\"]"));
    }
    for (name, input) in declared.as_object().into_iter().flatten() {
        match (given.get(name), input["options"].as_array()) {
            (None, _) if input["required"] == true && input["default"].is_null() => {
                return refuse(format!("Required input '{name}' not provided"));
            }
            (Some(value), Some(options)) if !options.contains(value) => {
                return refuse(format!("Provided value {value} for input '{name}' not in the list of allowed values"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn list_runs(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let workflow = (!call.param("workflow").is_empty()).then(|| file(repo, call)).transpose()?;
    let wanted = |run: &&Run| {
        workflow.as_ref().is_none_or(|file| *file == run.workflow)
            && call.allows("actor", &run.by.login)
            && call.allows("branch", &run.branch)
            && call.allows("event", &run.event)
            && call.query("head_sha").is_none_or(|sha| sha == run.commit.to_string())
            && (call.allows("status", run.status()) || call.allows("status", &run.result))
            && call.query("created").is_none_or(|range| in_range(run.by.at, range))
    };
    let mut runs: Vec<&Run> = repo.runs.values().filter(wanted).collect();
    runs.sort_by_key(|run| std::cmp::Reverse((run.by.at, run.id)));
    let total = runs.len();
    if FILTERS.iter().any(|name| call.query(name).is_some()) {
        runs.truncate(MAX_FILTERED_RUNS);
    }
    call.paged(runs, |run| repo.run_json(run), |page, _| json!({"total_count": total, "workflow_runs": page}))
}

fn attempt(run: &Run, call: &Call) -> Outcome<u64> {
    Some(call.number("attempt").unwrap_or(run.attempt)).filter(|attempt| (1..=run.attempt).contains(attempt)).found()
}

fn get_attempt(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let run = run(repo, call)?;
    ok(merged(repo.run_json(run), json!({"run_attempt": attempt(run, call)?})))
}

/// Gives a run a new state, if its present one allows that.
fn change<'a>(
    repo: &'a mut Repo,
    call: &Call,
    allowed: fn(&Run) -> bool,
    to: &str,
    otherwise: Refusal,
) -> Outcome<&'a mut Run> {
    let run = Some(repo.run_mut(call.number("run")?)?).filter(|run| allowed(run)).ok_or(otherwise)?;
    (run.result, run.updated) = (to.to_owned(), call.by.at);
    Ok(run)
}

fn cancel(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let refusal = Refusal::new(409, "Cannot cancel a workflow run that is completed.");
    change(repo, call, |run| run.status() != "completed", "cancelled", refusal)?;
    Ok(Reply::json(202, &json!({})))
}

fn rerun(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let refusal = Refusal::new(403, "This workflow is already running");
    change(repo, call, |run| run.status() == "completed", "queued", refusal)?.attempt += 1;
    created(json!({}))
}

fn approve(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let refusal = Refusal::new(403, "This run is not waiting for approval");
    change(repo, call, |run| run.result == "action_required", "queued", refusal)?;
    created(json!({}))
}

fn timing(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let jobs = &run(repo, call)?.jobs;
    let total: u64 = jobs.iter().map(|job| u64::from(job.seed.seconds) * 1000).sum();
    ok(json!({"billable": {"UBUNTU": {"total_ms": total, "jobs": jobs.len()}}, "run_duration_ms": total}))
}

fn list_jobs(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let run = run(repo, call)?;
    let attempt = attempt(run, call)?;
    let jobs = run.jobs.iter().filter(|job| job.attempt == attempt || call.query("filter") == Some("all"));
    call.page_under("jobs", jobs, |job| repo.job_json(run, job))
}

fn job(repo: &Repo, id: u64) -> Outcome<(&Run, &Job)> {
    repo.runs.values().find_map(|run| Some((run, run.jobs.iter().find(|job| job.id == id)?))).found()
}

fn get_job(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    job(repo, call.number("id")?).and_then(|(run, job)| ok(repo.job_json(run, job)))
}

fn artifact(repo: &Repo, id: u64) -> Outcome<(&Run, &Artifact)> {
    repo.runs.values().find_map(|run| Some((run, run.artifacts.iter().find(|artifact| artifact.id == id)?))).found()
}

fn list_artifacts(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let runs = if call.param("run").is_empty() { repo.runs.values().rev().collect() } else { vec![run(repo, call)?] };
    let all = runs.into_iter().flat_map(|run| run.artifacts.iter().rev().map(move |artifact| (run, artifact)));
    let mut wanted: Vec<_> = all.filter(|(_, artifact)| call.allows("name", &artifact.name)).collect();
    wanted.sort_by_key(|(_, artifact)| std::cmp::Reverse(artifact.id));
    call.page_under("artifacts", wanted, |(run, artifact)| repo.artifact_json(run, artifact))
}

fn get_artifact(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    artifact(repo, call.number("id")?).and_then(|(run, artifact)| ok(repo.artifact_json(run, artifact)))
}

/// Stands in for the signature that lets storage serve a file with no token.
fn signature(repo: &Repo, kind: &str, id: u64) -> String {
    hex::encode(&Sha256::digest(format!("{} {kind} {id}", repo.web("")))[..12])
}

fn to_download(repo: &Repo, kind: &str, call: &Call) -> Outcome<Reply> {
    let id = call.number("id")?;
    stored(repo, kind, id)?;
    Ok(Reply::redirect(format!(
        "{}/_downloads/{}/{kind}/{id}?sig={}",
        repo.site.url,
        repo.name,
        signature(repo, kind, id)
    )))
}

fn download(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let repo = hub.repo_mut(&format!("{}/{}", call.param("owner"), call.param("name")))?;
    let (kind, id) = (call.param("kind"), call.number("id")?);
    call.query("sig").filter(|given| *given == signature(repo, kind, id)).found()?;
    stored(repo, kind, id)
}

fn stored(repo: &Repo, kind: &str, id: u64) -> Outcome<Reply> {
    match kind {
        "log" => Ok(Reply::bytes("text/plain", job(repo, id)?.1.seed.log.clone())),
        "logs" => {
            let jobs = repo.run(id)?.jobs.iter().enumerate();
            let logs = jobs.map(|(at, job)| (format!("{at}_{}.txt", job.seed.name), &*job.seed.log));
            Ok(Reply::bytes("application/zip", zip(logs)?))
        }
        _ => match artifact(repo, id)?.1 {
            Artifact { expired: true, .. } => Err(Refusal::new(410, "Artifact has expired")),
            Artifact { zip, .. } => Ok(Reply::bytes("application/zip", zip.clone())),
        },
    }
}

fn get_permissions(repo: &mut Repo, _: &Call) -> Outcome<Reply> {
    let allowed = repo.settings.actions_may_open_pull_requests;
    ok(json!({"default_workflow_permissions": "read", "can_approve_pull_request_reviews": allowed}))
}

fn set_permissions(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let allowed = &mut repo.settings.actions_may_open_pull_requests;
    *allowed = call.body["can_approve_pull_request_reviews"].as_bool().unwrap_or(*allowed);
    no_content()
}
