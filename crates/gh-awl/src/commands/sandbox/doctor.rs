//! `awl doctor`.

use anyhow::anyhow;
use awl_policy::{Env, Repository};
use awl_run::enclosure::doctor::{Finding, State, examine_checkout, examine_machine, examine_repository};

use crate::ui::{self, BAD, DIM, GOOD, Status, WARN};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Also ask GitHub whether workflows can run in this repository
    #[arg(long, short, value_name = "OWNER/NAME")]
    repo: Option<Repository>,
    /// Fail unless this folder is a clone of the repository
    #[arg(long, short, value_name = "FOLDER", requires = "repo")]
    dir: Option<std::path::PathBuf>,
    /// Fail unless the repository's owner is of this type
    #[arg(long, value_name = "TYPE", requires = "repo")]
    require_owner_type: Option<OwnerType>,
    /// Also list the registries that each ecosystem name allows on this machine
    #[arg(long)]
    registries: bool,
    /// Print the findings as JSON
    #[arg(long, short)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OwnerType {
    Any,
    Org,
    User,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Status> {
    let env = Env::of_this_process();
    let owner_type = match arguments.require_owner_type {
        Some(OwnerType::Org) => Some("Organization"),
        Some(OwnerType::User) => Some("User"),
        Some(OwnerType::Any) | None => None,
    };
    let findings = ui::block_on(async {
        let mut findings = examine_machine(&env, arguments.registries).await.map_err(|error| anyhow!(error))?;
        if let Some(repository) = &arguments.repo {
            findings.extend(examine_repository(&env, repository, owner_type).await);
            findings.extend(arguments.dir.iter().map(|folder| examine_checkout(folder, repository)));
        }
        anyhow::Ok(findings)
    })??;
    if arguments.json {
        ui::json(&findings)?;
    } else {
        findings.iter().for_each(show);
    }
    Ok(Status::from_success(findings.iter().all(|finding| finding.state != State::Failed)))
}

fn show(Finding { subject, state, detail, remedies }: &Finding) {
    let (style, word) = match state {
        State::Ok => (GOOD, "ok"),
        State::Absent => (WARN, "absent"),
        State::Failed => (BAD, "failed"),
    };
    ui::result(format_args!("{style}{word:<6}{style:#}  {subject}: {}", ui::inert(detail)));
    remedies.iter().for_each(|remedy| ui::result(format_args!("        {DIM}{remedy}{DIM:#}")));
}
