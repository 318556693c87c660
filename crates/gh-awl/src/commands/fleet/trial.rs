//! `awl trial`.

use anyhow::bail;
use awl_fleet::dispatch::{Request, Started};
use awl_fleet::tasks::{self, Task, Verb};
use awl_fleet::trial::{Found, TrialHost};
use awl_syntax::Node;
use serde_json::json;

use super::add::Installing;
use super::change::{Change, show_messages};
use super::run::{Starting, all_passed, start};
use super::{Here, prompt, secrets};
use crate::ui::{self, Status};

#[derive(clap::Args)]
pub(crate) struct Trial {
    #[command(flatten)]
    installing: Installing,
    /// Where it runs; made, as a private repository, if it does not exist [default: awl-trial, under your account]
    #[arg(long, visible_alias = "repo", value_name = "[OWNER/]NAME")]
    host_repo: Option<String>,
    /// Check this repository out for the agent, and only preview what it would write
    #[arg(long, short, value_name = "OWNER/NAME", conflicts_with = "clone_repo")]
    logical_repo: Option<String>,
    /// First copy this repository's default branch into the host
    #[arg(long, value_name = "OWNER/NAME")]
    clone_repo: Option<String>,
    /// The issue or pull request that the agent is told to take as its trigger
    #[arg(long, value_name = "URL")]
    trigger_context: Option<String>,
    /// Delete the host afterwards, if a trial made it
    #[arg(long)]
    delete_host_repo_after: bool,
    /// Delete the host first, if a trial made it
    #[arg(long, alias = "force-delete-host-repo-before")]
    delete_host_repo_before: bool,
    /// Take missing secrets from the variables of the same names
    #[arg(long, alias = "use-local-secrets")]
    secrets_from_env: bool,
    #[command(flatten)]
    starting: Starting,
    #[command(flatten)]
    change: Change,
}

impl Trial {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let (host, task) = (TrialHost::new(&here.hub, self.host_repo.as_deref())?, self.task());
        let (name, mut found) = (&host.remote.name, host.look()?);
        task.check(&self.change.compiling.context(&here, self.change.compiling.supply(&here)))?;
        if found == Found::TheUsersOwn
            && (self.delete_host_repo_after || self.delete_host_repo_before || self.clone_repo.is_some())
        {
            return Err(awl_fleet::Error::NotTrialHost(name.to_string()).into());
        }
        let place = if found == Found::Absent { "a new private repository" } else { "the default branch of" };
        let plan = format!("{} to {place} {name}, and run it there", task.title());
        if self.change.dry_run {
            match self.change.output.json {
                true => {
                    ui::json(&json!({"dry_run": true, "host": name.to_string(), "exists": found != Found::Absent}))?
                }
                false => ui::result(format_args!("{plan}. Nothing was done.")),
            }
            return Ok(Status::Success);
        }
        if !prompt::confirm(self.change.yes.then_some(true), &format!("{plan}?"), "--yes")? {
            return Ok(Status::Failure);
        }

        if self.delete_host_repo_before && found == Found::MadeByTrial {
            host.delete()?;
            found = Found::Absent;
        }
        if found == Found::Absent {
            host.create(&here.hub)?;
        }
        // After an error the host stays, since a run may still be going there.
        let started = self.install_and_run(&here, &host, &task)?;
        if self.change.output.json {
            ui::json(&json!({"host": name.to_string(), "runs": started}))?;
        }
        if self.delete_host_repo_after {
            host.delete()?;
            ui::message(format_args!("Deleted {name}."));
        } else if found != Found::TheUsersOwn {
            // Its schedule would otherwise go on spending.
            awl_fleet::status::switch(&host.remote, &[], false)?;
        }
        Ok(all_passed(&started))
    }

    fn task(&self) -> tasks::Add {
        let mut task = self.installing.task();
        task.force = true;
        task.edits.dispatchable = true;
        if let Some(repository) = &self.logical_repo {
            task.edits.set = vec![
                ("checkout".into(), Node::map([("repository", repository)])),
                ("safe-outputs.staged".into(), true.into()),
            ];
        }
        let notes = [
            self.logical_repo
                .as_ref()
                .map(|name| format!("This is a trial. Wherever the task means this repository, use {name}.")),
            self.trigger_context
                .as_ref()
                .map(|url| format!("This is a trial. Take {url} as the item that started it.")),
        ];
        let appended: Vec<_> = task.edits.append.take().into_iter().chain(notes.into_iter().flatten()).collect();
        task.edits.append = (!appended.is_empty()).then(|| appended.join("\n\n"));
        task
    }

    fn install_and_run(&self, here: &Here, host: &TrialHost, task: &tasks::Add) -> anyhow::Result<Vec<Started>> {
        if let Some(source) = &self.clone_repo {
            host.copy(&here.hub, &here.hub.remote(Some(source))?)?;
        }
        let supply = self.change.compiling.supply_from(&host.scratch).publishing_to(&host.git_url(), false).essential();
        let (context, head) = (self.change.compiling.context(here, supply), host.head()?);
        let work = context.plan(task, head.clone())?;
        show_messages(&work.report);
        if let Some(step) = work.report.failures().next() {
            bail!("{}: {}", step.subject, step.detail);
        }
        let workflows = work.with_result(&[Verb::Added, Verb::Unchanged])?;
        let request = Request { just_pushed: true, enable: true, ..self.starting.request() };
        workflows.iter().try_for_each(|workflow| request.check(&work.draft, workflow))?;
        let needs = awl_fleet::secrets::needs(&workflows.iter().collect::<Vec<_>>(), &host.remote.secret_names()?);
        if let Some(need) = secrets::supply(&here.hub, &host.remote, needs, self.secrets_from_env, true)?
            .iter()
            .find(|need| !need.present)
        {
            bail!(
                "{} lacks the secret {}; set it with `awl secrets set --repo`, or pass --secrets-from-env",
                host.remote.name,
                need.name()
            );
        }
        host.install(&head, &work, &task.title())?;
        let paths: Vec<_> = workflows.into_iter().map(|workflow| workflow.path).collect();
        start(&host.remote, &paths, &request, self.change.output.json)
    }
}
