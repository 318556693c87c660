//! `awl expire`: what the maintenance workflow runs.

use awl_github::{Client, Host};
use awl_policy::Repository;

use crate::ui::{self, Status};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The repository, as OWNER/NAME
    #[arg(short, long, env = "GITHUB_REPOSITORY")]
    repo: Repository,
    /// Print the result as JSON
    #[arg(short, long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<Status> {
    let variable = |name: &str| std::env::var(name).ok();
    let expired = ui::block_on(async {
        let github = Client::login(Host::from_env(variable)?, variable).await?;
        anyhow::Ok(awl_outputs::expire(github, arguments.repo.clone(), jiff::Timestamp::now()).await)
    })??;
    if arguments.json {
        ui::json(&expired)?;
    } else if expired.is_empty() {
        ui::message("Nothing has expired.");
    }
    for item in expired.iter().filter(|_| !arguments.json) {
        match &item.error {
            Some(error) => ui::warning(format_args!("{}: {}", item.url, ui::inert(error))),
            None => ui::result(format_args!("closed {}", item.url)),
        }
    }
    Ok(Status::from_success(expired.iter().all(|item| item.error.is_none())))
}
