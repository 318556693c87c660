//! `awl run`.

use std::time::Duration;

use anyhow::bail;
use awl_compile::files::Files;
use awl_fleet::catalogue::{self, Freshness};
use awl_fleet::dispatch::{Event, Recompile, Request, Started};
use awl_fleet::remote::Remote;
use awl_fleet::remote::actions::Progress;
use awl_fleet::tasks::Edits;
use serde_json::json;

use super::change::{Change, show_messages};
use super::{Here, engines};
use crate::commands::assignment;
use crate::ui::{self, BAD, DIM, GOOD, Status};

// How runs are started and followed.
#[derive(clap::Args)]
pub(super) struct Starting {
    /// An input of the workflow
    #[arg(long, short = 'F', visible_alias = "input", value_name = "NAME=VALUE", value_parser = assignment)]
    raw_field: Vec<(String, String)>,
    /// Run it this many more times, one after another
    #[arg(long, value_name = "N", default_value_t = 0)]
    repeat: u32,
    /// Merge the pull requests that a successful run opens
    #[arg(long)]
    auto_merge_prs: bool,
    /// Stop following a run after this many minutes
    #[arg(long, value_name = "MINUTES", default_value_t = 90)]
    timeout: u32,
}

impl Starting {
    pub(super) fn request(&self) -> Request {
        Request {
            inputs: self.raw_field.iter().cloned().collect(),
            repeat: self.repeat,
            follow: Some(Duration::from_secs(u64::from(self.timeout) * 60)),
            merge: self.auto_merge_prs,
            ..Request::default()
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Run {
    /// Files or titles
    #[arg(required = true, value_name = "WORKFLOW")]
    names: Vec<String>,
    /// The branch or tag to run on [default: the default branch, or with --push the current one]
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The repository [default: this one]
    #[arg(long, short, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// First compile, commit and push the workflow and its imports, and nothing else
    #[arg(long, conflicts_with = "repo")]
    push: bool,
    /// Move it to this engine before it is pushed. GitHub runs only what has been pushed
    #[arg(long, short, requires = "push", value_parser = engines())]
    engine: Option<String>,
    /// Start it even if it is disabled, and leave it disabled
    #[arg(long)]
    enable_if_needed: bool,
    /// Print the run's address and return at once
    #[arg(long, conflicts_with_all = ["repeat", "auto_merge_prs"])]
    no_wait: bool,
    #[command(flatten)]
    starting: Starting,
    #[command(flatten)]
    change: Change,
}

impl Run {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let remote = here.hub.remote(self.repo.as_deref())?;
        let mut request =
            Request { reference: self.reference.clone(), enable: self.enable_if_needed, ..self.starting.request() };
        request.follow = request.follow.filter(|_| !self.no_wait);
        let paths = if self.push { self.push(&here, &mut request)? } else { self.find(&here, &remote, &request)? };
        if self.change.dry_run {
            let reference = request.reference.map_or_else(|| remote.default_branch(), Ok)?;
            if self.change.output.json {
                ui::json(&json!({"dry_run": true, "workflows": paths, "ref": reference, "inputs": request.inputs}))?;
            } else {
                paths.iter().for_each(|path| {
                    ui::result(format_args!("This would start {path} on {reference} of {}.", remote.name))
                });
            }
            return Ok(Status::Success);
        }
        let started = start(&remote, &paths, &request, self.change.output.json)?;
        if self.change.output.json {
            ui::json(&started)?;
        }
        Ok(all_passed(&started))
    }

    /// What runs is what GitHub has, so that is what the names and inputs are checked against.
    fn find(&self, here: &Here, remote: &Remote, request: &Request) -> anyhow::Result<Vec<String>> {
        let (files, folder) = (remote.snapshot(request.reference.as_deref())?, &self.change.compiling.dir);
        let there = catalogue::read(&files, folder)?;
        let disk = here.checkout.as_ref().filter(|_| self.repo.is_none()).map(awl_fleet::Checkout::files);
        let local = disk.as_ref().and_then(|disk| catalogue::read(disk, folder).ok()).unwrap_or_default();
        let chosen = match (catalogue::select(&there, &self.names), catalogue::select(&local, &self.names)) {
            (Err(_), Ok(_)) => bail!("{} does not have that workflow yet; push it, or pass --push", remote.name),
            (chosen, _) => chosen?,
        };
        for workflow in &chosen {
            request.check(&files, workflow)?;
            if workflow.compiled != Freshness::Current {
                ui::warning(format_args!(
                    "the lock file of {} on GitHub is not what this awl would compile",
                    workflow.id
                ));
            }
            let text =
                |files: &dyn Files| files.read(&workflow.path).ok().flatten().map(|text| text.replace("\r\n", "\n"));
            if disk.as_ref().is_some_and(|disk| text(disk) != text(&files)) {
                ui::warning(format_args!(
                    "your {} differs from GitHub's, which is the one that runs; --push sends yours",
                    workflow.path
                ));
            }
        }
        Ok(chosen.iter().map(|workflow| workflow.path.clone()).collect())
    }

    fn push(&self, here: &Here, request: &mut Request) -> anyhow::Result<Vec<String>> {
        let (checkout, compiling) = (here.checkout()?, &self.change.compiling);
        let branch = checkout.branch()?;
        if let Some(other) = request.reference.as_ref().filter(|reference| **reference != branch) {
            bail!("--push sends the current branch, {branch}, and not {other}; run `git switch {other}` first");
        }
        let context =
            compiling.context(here, compiling.supply(here).publishing_to("origin", self.change.dry_run).essential());
        let task =
            Recompile { names: self.names.clone(), edits: Edits { engine: self.engine.clone(), ..Edits::default() } };
        let work = context.plan(&task, checkout.files())?;
        show_messages(&work.report);
        if let Some(step) = work.report.failures().next() {
            bail!("nothing was pushed: {}: {}", step.subject, step.detail);
        }
        let all = catalogue::read(&work.draft, &context.folder)?;
        let chosen = catalogue::select(&all, &self.names)?;
        chosen.iter().try_for_each(|workflow| request.check(&work.draft, workflow))?;
        if !self.change.dry_run {
            task.push(&context, checkout, &work, &branch)?;
            ui::message(format_args!("Pushed {branch}."));
        }
        (request.reference, request.just_pushed) = (Some(branch), true);
        Ok(chosen.iter().map(|workflow| workflow.path.clone()).collect())
    }
}

/// Starts each workflow and shows its runs as they go. With `quiet`, standard output is left for JSON.
pub(super) fn start(remote: &Remote, paths: &[String], request: &Request, quiet: bool) -> anyhow::Result<Vec<Started>> {
    let say = |line: String| if quiet { ui::message(line) } else { ui::result(line) };
    let styled = |progress: &Progress| {
        let style = if progress.has_failed() {
            BAD
        } else if progress.is_finished() {
            GOOD
        } else {
            DIM
        };
        format!("{style}{:>11}{style:#}", ui::inert(progress.word()).replace('_', " "))
    };
    let mut started = Vec::new();
    for path in paths {
        started.extend(request.send(remote, path, |event| match event {
            Event::Started(run) => say(format!("Started {}", ui::inert(&run.url))),
            Event::Job(job) => ui::message(format_args!("{} {}", styled(&job.progress), ui::inert(&job.name))),
            Event::Ended(Started { workflow, run, merged }) => {
                say(format!(
                    "{} {}; `awl audit {}` tells what it did",
                    styled(&run.progress),
                    ui::inert(workflow),
                    ui::inert(&run.url)
                ));
                merged.iter().for_each(|pull| say(format!("Merged {}", ui::inert(&pull.url))));
            }
        })?);
    }
    Ok(started)
}

pub(super) fn all_passed(started: &[Started]) -> Status {
    Status::from_success(!started.iter().any(|one| one.run.progress.has_failed()))
}
