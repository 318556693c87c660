//! The sandbox commands.

mod doctor;
mod run;

use crate::ui::Status;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run any command in the agent's sandbox, in this folder
    Sandbox(run::Arguments),
    /// Check that this machine can run an agent, and say what to do if not
    Doctor(doctor::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Sandbox(arguments) => run::run(arguments),
            Self::Doctor(arguments) => doctor::run(&arguments),
        }
    }
}
