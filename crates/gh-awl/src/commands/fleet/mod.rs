//! Installing workflows and looking after them, in one repository or many.

mod runtime;

use crate::ui::Status;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Choose the awl binary that jobs download, and where from
    #[command(subcommand)]
    Runtime(runtime::Command),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Runtime(command) => command.run(),
        }
    }
}
