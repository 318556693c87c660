//! `awl add` and `awl deploy`.

use std::fs;
use std::path::PathBuf;

use awl_compile::explain::Explanation;
use awl_fleet::tasks::{self, Edits, Verb, Work};

use super::change::{AsPullRequest, Change};
use super::rollout::{self, Fleet};
use super::{Here, engines, prompt};
use crate::ui::{self, Status, Usage};

// Changes to make to a workflow as it comes in.
#[derive(clap::Args)]
pub(super) struct Adjust {
    /// Run it on this engine
    #[arg(long, short, value_parser = engines())]
    pub(super) engine: Option<String>,
    /// Stop it running after this time, such as +30d or 2030-01-31
    #[arg(long, value_name = "TIME")]
    stop_after: Option<String>,
    /// Remove its `stop-after`
    #[arg(long, conflicts_with = "stop_after")]
    no_stop_after: bool,
    /// Take files that hold invisible characters
    #[arg(long, alias = "disable-security-scanner")]
    pub(super) no_security_scanner: bool,
}

impl Adjust {
    pub(super) fn edits(&self) -> Edits {
        let stop_after = (self.no_stop_after || self.stop_after.is_some()).then(|| self.stop_after.clone());
        Edits { engine: self.engine.clone(), stop_after, ..Edits::default() }
    }
}

#[derive(clap::Args)]
pub(super) struct Installing {
    /// OWNER/REPO/NAME[@REF], a package as OWNER/REPO[/FOLDER], a URL, or a path such as ./job.md
    #[arg(required = true, value_name = "WORKFLOW")]
    workflows: Vec<String>,
    /// Install it under this name
    #[arg(long, short)]
    name: Option<String>,
    /// Replace files that are in the way
    #[arg(long, short)]
    force: bool,
    /// Add this text to the end of its prompt
    #[arg(long, value_name = "TEXT")]
    append: Option<String>,
    /// Leave .gitattributes alone
    #[arg(long)]
    no_gitattributes: bool,
    #[command(flatten)]
    pub(super) adjust: Adjust,
}

impl Installing {
    pub(super) fn task(&self) -> tasks::Add {
        tasks::Add {
            workflows: self.workflows.clone(),
            name: self.name.clone(),
            force: self.force,
            edits: Edits { append: self.append.clone(), ..self.adjust.edits() },
            no_gitattributes: self.no_gitattributes,
            allow_hidden_text: self.adjust.no_security_scanner,
            ..tasks::Add::default()
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Add {
    #[command(flatten)]
    installing: Installing,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    change: Change,
}

impl Add {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let (task, here) = (self.installing.task(), Here::find()?);
        if self.pull.pr {
            return rollout::to_origin(&self.change, &here, &task, &self.pull.form());
        }
        self.pull.refuse_auto_merge()?;
        self.change.in_checkout(&here, &task, |work| {
            if work.report.failures().next().is_some() {
                return Ok(false);
            }
            if !self.change.output.json {
                explain(work)?;
            }
            Ok(work.draft.is_empty()
                || self.change.dry_run
                || prompt::confirm_or_go_ahead(self.change.yes, "Install it?")?)
        })
    }
}

/// Shows what each workflow that the work adds would be allowed to do.
pub(super) fn explain(work: &Work<'_>) -> anyhow::Result<()> {
    for lock in work.with_result(&[Verb::Added])?.iter().filter_map(|workflow| workflow.lock.as_deref()) {
        crate::commands::author::explain::print(&Explanation::of(lock));
        ui::result("");
    }
    Ok(())
}

#[derive(clap::Args)]
pub(crate) struct Deploy {
    #[command(flatten)]
    installing: Installing,
    #[command(flatten)]
    fleet: Fleet,
    /// Also install this organisation policy, as .github/aw/policy.yml [default: that of the --org's .github repository]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    pull: AsPullRequest,
    #[command(flatten)]
    change: Change,
}

impl Deploy {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        if !self.fleet.is_named() {
            return Err(Usage("say where to deploy, with --repo, --org or --repos".into()).into());
        }

        let (here, mut task) = (Here::find()?, self.installing.task());
        task.policy = policy(&here, self.policy.as_ref(), &self.fleet)?;
        task.refresh = Some(tasks::Update { allow_hidden_text: task.allow_hidden_text, ..tasks::Update::default() });
        rollout::run(&self.change, here, &task, &self.fleet, &self.pull.form())
    }
}

/// The policy in the file that the user named, or else the organisation's own.
pub(super) fn policy(here: &Here, file: Option<&PathBuf>, fleet: &Fleet) -> anyhow::Result<Option<String>> {
    let (name, text) = match (file, &fleet.org) {
        (Some(file), _) => {
            let text = ui::read_text(file.display(), fs::File::open(file))?;
            (file.display().to_string(), Some(text))
        }
        (None, Some(org)) => {
            (format!("the policy of {org}/.github"), awl_fleet::status::central_policy(&here.hub, org)?)
        }
        (None, None) => return Ok(None),
    };
    text.iter().try_for_each(|text| awl_fleet::status::check_policy(&name, text))?;
    Ok(text)
}
