//! `awl init`, `migrate`, `update`, `upgrade` and `remove`.

use std::time::Duration;

use awl_editor::GUIDE;
use awl_fleet::tasks;

use super::add::Adjust;
use super::change::{AsPullRequest, Change};
use super::rollout::Fleet;
use super::{completion, duration, engines};
use crate::ui::{self, Status};

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The coding agent that you write workflows with, which decides where the guide goes
    #[arg(long, short, value_parser = engines())]
    engine: Option<String>,
    /// Install no authoring guide
    #[arg(long, aliases = ["no-agent", "no-guide"])]
    no_skill: bool,
    /// Do not register `awl mcp-server` with coding agents
    #[arg(long)]
    no_mcp: bool,
    /// Add no workflow that checks pull requests
    #[arg(long)]
    no_check: bool,
    /// Pin no binary; `awl runtime` can do it later
    #[arg(long, conflicts_with = "runtime_url")]
    no_pin: bool,
    /// Let a codespace manage this repository's workflows, and read any others named
    #[arg(long, value_name = "REPO", num_args = 0.., value_delimiter = ',')]
    codespaces: Option<Vec<String>>,
    /// Also install completions for your shell
    #[arg(long)]
    completions: bool,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    change: Change,
}

impl Init {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let codespaces = self.codespaces.map(|names| names.into_iter().filter(|name| !name.is_empty()).collect());
        let task = tasks::Init {
            engine: self.engine,
            guide: (!self.no_skill).then_some(GUIDE),
            no_mcp: self.no_mcp,
            no_check: self.no_check,
            no_pin: self.no_pin,
            codespaces,
        };
        let status = self.change.deliver(&task, &self.pull, None)?;
        if self.completions && !self.change.dry_run {
            completion::install(None)?;
        }
        if status == Status::Success && !self.change.dry_run {
            ui::message("Next, make a workflow with `awl new`, or install one with `awl add`.");
        }
        Ok(status)
    }
}

#[derive(clap::Args)]
pub(crate) struct Migrate {
    /// Pin no binary; `awl init` can do it later
    #[arg(long, conflicts_with = "runtime_url")]
    no_pin: bool,
    /// Leave older spellings in the Markdown files
    #[arg(long)]
    no_fix: bool,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    change: Change,
}

impl Migrate {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        self.change.deliver(&tasks::Migrate { no_pin: self.no_pin, no_fix: self.no_fix }, &self.pull, Some(&self.fleet))
    }
}

#[derive(clap::Args)]
struct Releases {
    /// Also take new major versions
    #[arg(long)]
    major: bool,
    /// Take only releases that are at least this old
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = duration)]
    cool_down: Duration,
    /// Move only the pins of GitHub's own actions
    #[arg(long, alias = "disable-release-bump")]
    no_release_bump: bool,
}

// Where a change that follows a new release goes.
#[derive(clap::Args)]
struct Delivery {
    /// Change nothing, and open an issue in each repository that is behind
    #[arg(long, conflicts_with_all = ["pr", "auto_merge"])]
    create_issue: bool,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    fleet: Fleet,
    #[command(flatten)]
    change: Change,
}

impl Delivery {
    fn deliver(&self, task: &dyn tasks::Task) -> anyhow::Result<Status> {
        match self.create_issue {
            true => self.change.announce(task, &self.fleet),
            false => self.change.deliver(task, &self.pull, Some(&self.fleet)),
        }
    }
}

impl Releases {
    fn rules(&self) -> tasks::Update {
        let Self { major, cool_down, no_release_bump } = *self;
        tasks::Update { major, cool_down, no_release_bump, ..tasks::Update::default() }
    }
}

#[derive(clap::Args)]
pub(crate) struct Update {
    /// Files or titles; by default every workflow, and the pins of the actions that they use
    #[arg(value_name = "WORKFLOW")]
    names: Vec<String>,
    /// Take the source's text in place of your edits
    #[arg(long)]
    no_merge: bool,
    /// Record the source's newest version even if the workflow has not changed there
    #[arg(long, short)]
    force: bool,
    /// Leave the lock files as they are
    #[arg(long)]
    no_compile: bool,
    /// Fail if a workflow has moved, instead of following it
    #[arg(long)]
    no_redirect: bool,
    #[command(flatten)]
    releases: Releases,
    #[command(flatten)]
    adjust: Adjust,
    #[command(flatten)]
    delivery: Delivery,
}

impl Update {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let task = tasks::Update {
            names: self.names,
            where_present: self.delivery.fleet.is_many(),
            no_merge: self.no_merge,
            force: self.force,
            no_compile: self.no_compile,
            no_redirect: self.no_redirect,
            edits: self.adjust.edits(),
            allow_hidden_text: self.adjust.no_security_scanner,
            ..self.releases.rules()
        };
        self.delivery.deliver(&task)
    }
}

#[derive(clap::Args)]
pub(crate) struct Upgrade {
    /// Leave older spellings in the Markdown files
    #[arg(long)]
    no_fix: bool,
    /// Leave this one older spelling; `awl fix --list-codemods` names them
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    disable_codemod: Vec<String>,
    /// Leave the pins of actions as they are
    #[arg(long)]
    no_actions: bool,
    /// Leave the lock files as they are
    #[arg(long)]
    no_compile: bool,
    /// Report what is out of date, and change nothing; the same as --dry-run
    #[arg(long)]
    audit: bool,
    #[command(flatten)]
    releases: Releases,
    #[command(flatten)]
    delivery: Delivery,
}

impl Upgrade {
    pub(super) fn run(mut self) -> anyhow::Result<Status> {
        self.delivery.change.dry_run |= self.audit;
        let actions = (!self.no_actions).then(|| self.releases.rules());
        let task = tasks::Upgrade {
            guide: GUIDE,
            no_fix: self.no_fix,
            skipped_fixes: self.disable_codemod,
            actions,
            no_compile: self.no_compile,
        };
        self.delivery.deliver(&task)
    }
}

#[derive(clap::Args)]
pub(crate) struct Remove {
    /// Files, titles, or patterns with `*`
    #[arg(required = true, value_name = "WORKFLOW")]
    names: Vec<String>,
    /// Keep the files that nothing imports any more
    #[arg(long, alias = "keep-orphans")]
    no_remove_orphans: bool,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    change: Change,
}

impl Remove {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        self.change.deliver(
            &tasks::Remove { names: self.names, keep_imports: self.no_remove_orphans },
            &self.pull,
            None,
        )
    }
}
