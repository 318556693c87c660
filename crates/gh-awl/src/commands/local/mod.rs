//! Commands that run a workflow on this machine.

mod show;
mod try_run;

use crate::ui::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run all four stages of a workflow here, on a copy of the checkout
    Try(try_run::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Try(arguments) => try_run::run(&arguments),
        }
    }
}
