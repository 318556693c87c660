//! `awl add-wizard`: from an address to a first run.

use std::time::Duration;

use anyhow::bail;
use awl_fleet::catalogue::Workflow;
use awl_fleet::dispatch::Request;
use awl_fleet::remote::Remote;
use awl_fleet::rollout::{self, Form, Outcome};
use awl_fleet::tasks::{self, Context, Verb, Work};
use awl_policy::engine::PROFILES;

use super::add::{Installing, explain};
use super::change::{Compiling, show_messages, show_report};
use super::rollout::show_offer;
use super::run::{all_passed, start};
use super::{Here, prompt, secrets};
use crate::ui::{self, BOLD, Status};

const FOLLOW_FOR: Duration = Duration::from_secs(90 * 60);

#[derive(clap::Args)]
pub(crate) struct Wizard {
    #[command(flatten)]
    installing: Installing,
    /// Set no secrets
    #[arg(long, alias = "skip-secret")]
    no_secret: bool,
    /// Take missing secrets from the variables of the same names
    #[arg(long, conflicts_with = "no_secret")]
    secrets_from_env: bool,
    /// Write the files here instead of opening a pull request
    #[arg(long)]
    no_pr: bool,
    /// Leave the pull request open
    #[arg(long)]
    no_merge: bool,
    /// Start no run
    #[arg(long)]
    no_run: bool,
    /// Start the run, and do not follow it
    #[arg(long, conflicts_with = "no_run")]
    no_wait: bool,
    /// Keep the workflow's own engine, and say yes to every step that no flag turns down
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    compiling: Compiling,
}

impl Wizard {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let (checkout, remote) = (here.checkout()?, here.hub.remote(None)?);
        ui::message(format_args!("{BOLD}Adding to {}{BOLD:#}", remote.name));
        // Until the user agrees nothing is pushed, not even the binary.
        let supply = |dry_run| self.compiling.supply(&here).publishing_to("origin", dry_run).essential();
        let looking = self.compiling.context(&here, self.compiling.supply(&here));
        let mut task = self.installing.task();
        task.refresh = Some(tasks::Update::default());
        let mut work = plan(&looking, &task, &remote)?;
        if task.edits.engine.is_none() && !self.yes {
            let engines: Vec<_> = PROFILES.iter().map(|profile| profile.id).collect();
            let own = added(&work)?
                .first()
                .and_then(|workflow| engines.iter().position(|id| workflow.engine.as_deref() == Some(id)));
            let engine =
                prompt::choose("Which engine should run it?", &engines, own.unwrap_or(0), "--engine or --yes")?;
            if own.map(|index| engines[index]) != Some(engine) {
                task.edits.engine = Some(engine.into());
                work = plan(&looking, &task, &remote)?;
            }
        }
        show_messages(&work.report);
        explain(&work)?;
        let workflows = added(&work)?;
        if !self.ask(false, "Install it?", "--yes")? {
            return Ok(Status::Failure);
        }

        let mut ready = true;
        if !self.no_secret {
            let needs = awl_fleet::secrets::needs(&workflows.iter().collect::<Vec<_>>(), &remote.secret_names()?);
            let needs = secrets::supply(&here.hub, &remote, needs, self.secrets_from_env, !self.yes)?;
            for need in needs.iter().filter(|need| !need.present) {
                ui::warning(format_args!("it cannot run until you do `awl secrets set {}`", need.name()));
                ready = false;
            }
        }

        let context = self.compiling.context(&here, supply(false));
        if !self.ask(self.no_pr, "Open a pull request? (No writes the files here.)", "--yes or --no-pr")? {
            let work = context.plan(&task, checkout.files())?;
            checkout.save(&work.draft)?;
            show_report(&work.report, false);
            ui::message("Commit and push these files, then start it with `awl run`.");
            return Ok(Status::from_success(work.report.failures().next().is_none()));
        }
        let offer = rollout::offer(&context, &task, &remote, &Form::PullRequest, false)?;
        show_offer(&remote, &offer);
        match (offer.outcome, &offer.pull_request) {
            (Outcome::Opened | Outcome::AlreadyOpen, Some(pull)) => {
                if !self.ask(self.no_merge, "Merge it now?", "--yes or --no-merge")? {
                    ui::message("Once it is merged, start it with `awl run`.");
                    return Ok(Status::Success);
                }
                remote
                    .merge(pull)
                    .map_err(|error| anyhow::anyhow!("{} is open, but must be merged on GitHub: {error}", pull.url))?;
                ui::message("Merged. `git pull` brings it here.");
            }
            (Outcome::Unchanged, _) => {}
            _ => return Ok(Status::Failure),
        }
        self.first_run(&remote, &work, &workflows, ready)
    }

    fn first_run(
        &self,
        remote: &Remote,
        work: &Work<'_>,
        workflows: &[Workflow],
        ready: bool,
    ) -> anyhow::Result<Status> {
        let request =
            Request { just_pushed: true, follow: (!self.no_wait).then_some(FOLLOW_FOR), ..Request::default() };
        let Some(first) = workflows.iter().find(|workflow| request.check(&work.draft, workflow).is_ok()) else {
            ui::message("It runs when its events happen.");
            return Ok(Status::Success);
        };
        if !self.ask(self.no_run || !ready, &format!("Run {} now?", ui::inert(&first.id)), "--yes or --no-run")? {
            return Ok(Status::Success);
        }
        Ok(all_passed(&start(remote, std::slice::from_ref(&first.path), &request, false)?))
    }

    fn ask(&self, refused: bool, question: &str, flags: &str) -> anyhow::Result<bool> {
        prompt::confirm((refused || self.yes).then_some(!refused), question, flags)
    }
}

fn plan<'a>(context: &'a Context<'a>, task: &tasks::Add, remote: &Remote) -> anyhow::Result<Work<'a>> {
    let work = context.plan(task, remote.snapshot(None)?)?;
    if let Some(step) = work.report.failures().next() {
        show_messages(&work.report);
        bail!("{}: {}", step.subject, step.detail);
    }
    Ok(work)
}

fn added(work: &Work<'_>) -> anyhow::Result<Vec<Workflow>> {
    Ok(work.with_result(&[Verb::Added, Verb::Updated, Verb::Unchanged])?)
}
