//! What every command that changes files shares: where the change goes, and how it is shown.

use std::path::PathBuf;

use awl_compile::WORKFLOWS_FOLDER;
use awl_fleet::rollout::Form;
use awl_fleet::runtime::Supply;
use awl_fleet::tasks::{Context, Report, Task, Verb, Work};
use awl_fleet::{Action, Checkout, Error};

use super::rollout::{self, Fleet};
use super::{Here, Json};
use crate::commands::author::CompileFlags;
use crate::ui::{self, BAD, DIM, GOOD, Status, Usage, WARN};

#[derive(clap::Args)]
pub(super) struct Compiling {
    /// The folder of workflows, from the top of the repository
    #[arg(long, short, value_name = "FOLDER", default_value = WORKFLOWS_FOLDER)]
    pub(super) dir: String,
    #[command(flatten)]
    flags: CompileFlags,
    /// Pin the awl binary at this address: a gzipped binary, or with a final `/` a folder of a release's files
    #[arg(long, value_name = "URL")]
    runtime_url: Vec<String>,
}

impl Compiling {
    pub(super) fn supply(&self, here: &Here) -> Supply {
        Supply::new(self.runtime_url.clone(), here.checkout.clone())
    }

    pub(super) fn supply_from(&self, checkout: &Checkout) -> Supply {
        Supply::new(self.runtime_url.clone(), Some(checkout.clone()))
    }

    pub(super) fn context<'a>(&self, here: &'a Here, supply: Supply) -> Context<'a> {
        let mut context = Context::new(&here.hub, &self.dir, supply);
        (context.offline, context.allow_action_refs) = (self.flags.offline, self.flags.allow_action_refs);
        context
    }
}

#[derive(clap::Args)]
pub(super) struct Change {
    #[command(flatten)]
    pub(super) compiling: Compiling,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Ask no questions
    #[arg(long, short, alias = "approve")]
    pub(super) yes: bool,
    #[command(flatten)]
    pub(super) output: Json,
}

#[derive(clap::Args, Default)]
pub(super) struct AsPullRequest {
    /// Open a pull request against the default branch, and leave this checkout alone
    #[arg(long, visible_alias = "create-pull-request", conflicts_with = "offline")]
    pub(super) pr: bool,
    /// Have each pull request merge itself once its checks and reviews allow
    #[arg(long)]
    auto_merge: bool,
}

impl AsPullRequest {
    pub(super) fn form(&self) -> Form {
        if self.auto_merge { Form::SelfMerging } else { Form::PullRequest }
    }

    /// For a change that stays in the checkout.
    pub(super) fn refuse_auto_merge(&self) -> Result<(), Usage> {
        if self.auto_merge { Err(Usage("--auto-merge needs a pull request; add --pr".into())) } else { Ok(()) }
    }
}

impl Change {
    /// Sends the task to the repositories that `fleet` names, or to `origin` as a pull request, or saves it here.
    pub(super) fn deliver(
        &self,
        task: &dyn Task,
        pull: &AsPullRequest,
        fleet: Option<&Fleet>,
    ) -> anyhow::Result<Status> {
        let here = Here::find()?;
        match fleet.filter(|fleet| fleet.is_named()) {
            Some(fleet) => rollout::run(self, here, task, fleet, &pull.form()),
            None if pull.pr => rollout::to_origin(self, &here, task, &pull.form()),
            None => {
                pull.refuse_auto_merge()?;
                self.in_checkout(&here, task, |_| Ok(true))
            }
        }
    }

    /// Opens an issue about the task in the repositories that `fleet` names, or else in `origin`.
    pub(super) fn announce(&self, task: &dyn Task, fleet: &Fleet) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let form = Form::Issue { author: here.hub.user().ok() };
        rollout::run(self, here, task, fleet, &form)
    }

    /// `accept` sees the work before anything is written, and may turn it down.
    pub(super) fn in_checkout(
        &self,
        here: &Here,
        task: &dyn Task,
        accept: impl FnOnce(&Work<'_>) -> anyhow::Result<bool>,
    ) -> anyhow::Result<Status> {
        let checkout = here.checkout()?;
        let context = self.compiling.context(here, self.compiling.supply(here).publishing_to("origin", self.dry_run));
        let mut work = context.plan(task, checkout.files())?;
        show_messages(&work.report);
        let accepted = accept(&work)?;
        let mut backup = None;
        if !accepted {
            work.report.files.clear();
            work.report.steps.retain(|step| step.result.is_failure());
        } else if !self.dry_run {
            backup = checkout.save(&work.draft)?;
        }
        self.show(&work.report, backup)?;
        Ok(Status::from_success(accepted && work.report.failures().next().is_none()))
    }

    fn show(&self, report: &Report, backup: Option<PathBuf>) -> anyhow::Result<()> {
        if let Some(folder) = &backup {
            ui::message(format_args!("The uncommitted text that this replaced is kept in {}", folder.display()));
        }
        if self.output.json {
            let mut json = serde_json::to_value(report)?;
            (json["dry_run"], json["backup"]) = (self.dry_run.into(), serde_json::json!(backup));
            return ui::json(&json);
        }
        show_report(report, self.dry_run);
        if report.files.is_empty() {
            ui::message("No file was changed.");
        }
        Ok(())
    }
}

/// The compiler's own errors and warnings.
pub(super) fn show_messages(report: &Report) {
    report.messages.iter().for_each(|message| ui::message(format_args!("{message}\n")));
}

pub(super) fn show_report(report: &Report, dry_run: bool) {
    for step in &report.steps {
        let style = match step.result {
            Verb::Unchanged => DIM,
            Verb::Differs => WARN,
            result if result.is_failure() => BAD,
            _ => GOOD,
        };
        let text =
            [&*step.subject, &step.detail].into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ");
        ui::result(format_args!("{style}{:>9}{style:#} {}", step.result.word(), ui::inert(&text)));
    }
    for change in &report.files {
        let word = match (change.action, dry_run) {
            (Action::Removed, false) => "deleted",
            (Action::Removed, true) => "to delete",
            (_, false) => "wrote",
            (_, true) => "to write",
        };
        ui::result(format_args!("{DIM}{word:>9}{DIM:#} {}", ui::inert(&change.path)));
    }
    report.warnings.iter().for_each(ui::warning);
}

/// A pull request is made from GitHub's copy, which has none of the user's uncommitted work on the same workflows.
pub(super) fn require_committed(checkout: &Checkout, folder: &str, except: &[String]) -> Result<(), Error> {
    let mut dirty = checkout.uncommitted(&[folder])?;
    dirty.retain(|path| path.ends_with(".md") && !except.iter().any(|written| written.ends_with(&**path)));
    dirty.first().map_or(Ok(()), |path| Err(Error::Dirty(path.clone())))
}
