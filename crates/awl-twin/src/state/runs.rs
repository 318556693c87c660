//! Workflows, which are the files on the default branch, and their runs.

use std::io::{Cursor, Write};

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::checks::{check_result, status_and_conclusion};
use super::{Repo, Site, Stamp};
use crate::git::Oid;
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::rest::encode;
use crate::world;

const FOLDER: &str = ".github/workflows";

pub(crate) struct Workflow {
    pub(crate) file: String,
    /// The parsed file; null if it is missing or is not YAML.
    pub(crate) content: Value,
}

pub(crate) struct Run {
    pub(crate) id: u64,
    pub(crate) number: usize,
    pub(crate) workflow: String,
    pub(crate) name: String,
    pub(crate) event: String,
    /// Its conclusion, or its status while it has none.
    pub(crate) result: String,
    pub(crate) branch: String,
    pub(crate) commit: Oid,
    pub(crate) pull: Option<u64>,
    pub(crate) attempt: u64,
    pub(crate) by: Stamp,
    pub(crate) updated: Timestamp,
    pub(crate) jobs: Vec<Job>,
    pub(crate) artifacts: Vec<Artifact>,
}

pub(crate) struct Job {
    pub(crate) id: u64,
    pub(crate) seed: world::Job,
    pub(crate) attempt: u64,
    started: Timestamp,
}

pub(crate) struct Artifact {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) zip: Bytes,
    pub(crate) expired: bool,
}

impl Workflow {
    pub(crate) fn id_of(file: &str) -> u64 {
        Site::account_id(file)
    }

    pub(crate) fn name(&self) -> String {
        self.content["name"].as_str().map_or_else(|| format!("{FOLDER}/{}", self.file), str::to_owned)
    }

    /// The settings of a trigger, if the workflow has it.
    pub(crate) fn trigger(&self, event: &str) -> Option<&Value> {
        let on = &self.content["on"];
        let listed = on == event || on.as_array().is_some_and(|events| events.iter().any(|name| name == event));
        on.get(event).or(listed.then_some(&Value::Null))
    }
}

impl Run {
    pub(crate) fn status(&self) -> &str {
        status_and_conclusion(&self.result).0
    }
}

impl Repo {
    /// The files of all workflows: those on the default branch, and those that have run.
    pub(crate) fn workflow_files(&self) -> Vec<String> {
        let folder = self.head().and_then(|head| self.git.entry_at(self.git.tree_of(head)?, FOLDER));
        let files = self.git.entries(folder.map(|folder| folder.id)).into_iter().map(|(name, _)| name);
        let mut files: std::collections::BTreeSet<String> =
            files.filter(|name| name.ends_with(".yml") || name.ends_with(".yaml")).collect();
        files.extend(
            self.runs.values().map(|run| &run.workflow).collect::<std::collections::BTreeSet<_>>().into_iter().cloned(),
        );
        files.into_iter().collect()
    }

    /// The file that a workflow's id or file name stands for.
    pub(crate) fn workflow_file(&self, id: &str) -> Outcome<String> {
        let name = id.strip_prefix(FOLDER).map_or(id, |name| name.trim_start_matches('/'));
        self.workflow_files().into_iter().find(|file| file == name || Workflow::id_of(file).to_string() == id).found()
    }

    pub(crate) fn workflow_at(&self, commit: Option<Oid>, file: &str) -> Workflow {
        let text = commit.and_then(|commit| self.git.file_at(commit, &format!("{FOLDER}/{file}"))).unwrap_or_default();
        Workflow {
            file: file.to_owned(),
            content: world::from_yaml(&String::from_utf8_lossy(&text)).unwrap_or_default(),
        }
    }

    pub(crate) fn workflow_json(&self, file: &str) -> Value {
        let (id, page) = (Workflow::id_of(file), self.web(format_args!("/actions/workflows/{}", encode(file))));
        json!({
            "id": id, "node_id": format!("W_{id}"), "name": self.workflow_at(self.head(), file).name(),
            "path": format!("{FOLDER}/{file}"), "created_at": self.created, "updated_at": self.created,
            "state": if self.disabled_workflows.contains(file) { "disabled_manually" } else { "active" },
            "url": self.api(format_args!("/actions/workflows/{id}")), "badge_url": format!("{page}/badge.svg"), "html_url": page,
        })
    }

    pub(crate) fn run(&self, id: u64) -> Outcome<&Run> {
        self.runs.get(&id).found()
    }

    pub(crate) fn run_mut(&mut self, id: u64) -> Outcome<&mut Run> {
        self.runs.get_mut(&id).found()
    }

    pub(crate) fn add_run(&mut self, seed: &world::Run) -> Outcome<u64> {
        let id = seed.id.unwrap_or_else(|| self.next_id());
        validate(!self.runs.contains_key(&id), format!("two runs have the id {id}"))?;
        let (branch, commit) = match seed.pull_request {
            Some(number) => {
                let missing =
                    |_| Refusal::invalid(format!("a run names pull request {number}, which is not in `pull-requests`"));
                self.pull(number).map(|pull| (pull.head.clone(), pull.head_sha)).map_err(missing)?
            }
            None => {
                let branch = seed.branch.as_ref().unwrap_or(&self.settings.default_branch);
                (branch.clone(), self.resolve(Some(branch))?)
            }
        };
        let mut by = Stamp::days_ago(seed.actor.as_deref().unwrap_or(self.owner()), seed.days_old);
        by.at = seed.started.unwrap_or(by.at);
        let previous = self.runs.values().rfind(|run| run.workflow == seed.workflow);
        let known_name = seed.name.clone().or(previous.map(|run| run.name.clone()));
        let run = Run {
            id,
            number: previous.map_or(1, |run| run.number + 1),
            workflow: seed.workflow.clone(),
            name: known_name.unwrap_or_else(|| self.workflow_at(Some(commit), &seed.workflow).name()),
            event: seed.event.clone(),
            result: String::new(),
            branch,
            commit,
            pull: seed.pull_request,
            attempt: seed.attempt,
            updated: by.at,
            by,
            jobs: Vec::new(),
            artifacts: Vec::new(),
        };
        self.runs.insert(id, run);
        self.advance_run(id, seed).inspect_err(|_| _ = self.runs.remove(&id)).map(|()| id)
    }

    /// Gives a run the conclusion and attempt of `seed`, and adds its jobs and artifacts.
    pub(crate) fn advance_run(&mut self, id: u64, seed: &world::Run) -> Outcome {
        check_result(&seed.conclusion)?;
        let (mut clock, attempt) = self.run(id).map(|run| (run.updated, run.attempt.max(seed.attempt)))?;
        let mut jobs = Vec::new();
        for job in &seed.jobs {
            job.conclusion.iter().chain(job.steps.values()).try_for_each(|result| check_result(result))?;
            jobs.push(Job {
                id: self.next_id(),
                seed: job.clone(),
                attempt: job.attempt.unwrap_or(attempt),
                started: clock,
            });
            clock += SignedDuration::from_secs(job.seconds.into());
        }
        let artifacts = seed.artifacts.iter().map(|(name, artifact)| {
            let files = artifact.files.iter().map(|(path, content)| (path.clone(), content.as_str()));
            let zip = artifact.zip.clone().map_or_else(|| zip(files), Ok)?;
            Ok(Artifact { id: self.next_id(), name: name.clone(), zip, expired: artifact.expired })
        });
        let artifacts = artifacts.collect::<Outcome<Vec<_>>>()?;
        let run = self.run_mut(id)?;
        (run.result, run.updated, run.attempt) = (seed.conclusion.clone(), clock, attempt);
        run.jobs.extend(jobs);
        run.artifacts.extend(artifacts);
        Ok(())
    }

    pub(crate) fn run_json(&self, run: &Run) -> Value {
        let (id, (status, conclusion)) = (run.id, status_and_conclusion(&run.result));
        let (url, workflow) = (self.api(format_args!("/actions/runs/{id}")), Workflow::id_of(&run.workflow));
        let pull = run.pull.and_then(|number| Some((number, self.pull(number).ok()?)));
        let side = |name: &str, sha: Oid| json!({"ref": name, "sha": sha, "repo": {"id": self.id, "url": self.api(""), "name": self.short_name()}});
        // GitHub lists no pull request for a run from a fork.
        let pulls = pull.filter(|(_, pull)| pull.fork.is_none()).map(|(number, pull)| {
            json!({
                "id": pull.id, "number": number, "url": self.api(format_args!("/pulls/{number}")),
                "head": side(&pull.head, pull.head_sha), "base": side(&pull.base, pull.base_sha),
            })
        });
        let head_commit = self.git.commit(run.commit).map(|commit| {
            json!({
                "id": run.commit, "tree_id": commit.tree, "message": commit.message, "timestamp": commit.committer.date,
                "author": commit.author, "committer": commit.committer,
            })
        });
        let (actor, repo) = (self.site.user(&run.by.login), self.json());
        let mut json = json!({
            "id": id, "node_id": format!("WFR_{id}"), "name": run.name, "display_title": run.name,
            "path": format!("{FOLDER}/{}", run.workflow), "workflow_id": workflow, "run_number": run.number,
            "run_attempt": run.attempt, "event": run.event, "status": status, "conclusion": conclusion,
            "head_branch": run.branch, "head_sha": run.commit, "head_commit": head_commit,
            "pull_requests": pulls.as_slice(), "actor": actor, "triggering_actor": actor,
            "created_at": run.by.at, "run_started_at": run.by.at, "updated_at": run.updated,
            "head_repository": pull.map_or_else(|| repo.clone(), |(_, pull)| self.head_repo_json(pull)), "repository": repo,
            "url": url, "html_url": self.web(format_args!("/actions/runs/{id}")),
            "workflow_url": self.api(format_args!("/actions/workflows/{workflow}")),
        });
        for link in ["jobs", "logs", "artifacts", "cancel", "rerun", "check_suite"] {
            json[format!("{link}_url")] = json!(format!("{url}/{link}"));
        }
        json
    }

    pub(crate) fn job_json(&self, run: &Run, job: &Job) -> Value {
        let Job { id, seed, attempt, started } = job;
        let (status, conclusion) = status_and_conclusion(seed.conclusion.as_ref().unwrap_or(&run.result));
        let ended = conclusion.map(|_| *started + SignedDuration::from_secs(seed.seconds.into()));
        let steps = (1..).zip(&seed.steps).map(|(number, (name, result)): (u32, _)| {
            let (status, conclusion) = status_and_conclusion(result);
            json!({
                "number": number, "name": name, "status": status, "conclusion": conclusion,
                "started_at": started, "completed_at": ended,
            })
        });
        json!({
            "id": id, "node_id": format!("CR_{id}"), "name": seed.name, "run_id": run.id, "run_attempt": attempt,
            "workflow_name": run.name, "head_branch": run.branch, "head_sha": run.commit, "status": status,
            "conclusion": conclusion, "created_at": started, "started_at": started, "completed_at": ended,
            "steps": steps.collect::<Value>(), "labels": [seed.runs_on], "runner_id": null, "runner_name": null,
            "runner_group_id": null, "runner_group_name": null, "url": self.api(format_args!("/actions/jobs/{id}")),
            "run_url": self.api(format_args!("/actions/runs/{}", run.id)),
            "check_run_url": self.api(format_args!("/check-runs/{id}")),
            "html_url": self.web(format_args!("/actions/runs/{}/job/{id}", run.id)),
        })
    }

    pub(crate) fn artifact_json(&self, run: &Run, artifact: &Artifact) -> Value {
        let Artifact { id, name, zip, expired } = artifact;
        let url = self.api(format_args!("/actions/artifacts/{id}"));
        json!({
            "id": id, "node_id": format!("AR_{id}"), "name": name, "size_in_bytes": zip.len(), "expired": expired,
            "digest": format!("sha256:{}", hex::encode(Sha256::digest(zip))),
            "created_at": run.updated, "updated_at": run.updated,
            "expires_at": run.updated + SignedDuration::from_hours(90 * 24),
            "archive_download_url": format!("{url}/zip"), "url": url,
            "workflow_run": {
                "id": run.id, "repository_id": self.id, "head_repository_id": self.id,
                "head_branch": run.branch, "head_sha": run.commit,
            },
        })
    }
}

pub(crate) fn zip<'a>(files: impl Iterator<Item = (String, &'a str)>) -> std::io::Result<Bytes> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        archive.start_file(path, SimpleFileOptions::default())?;
        archive.write_all(content.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner().into())
}
