//! The sandbox commands.

use crate::ui::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {}
    }
}
