//! The sandbox commands.

mod run;

use crate::ui::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run any command in the agent's sandbox, in this folder
    Sandbox(run::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Sandbox(arguments) => run::run(arguments),
        }
    }
}
