//! The commands for a workflow's tools.

mod add;
mod mcp;

use std::ffi::OsString;
use std::path::PathBuf;

use awl_policy::Env;
use awl_run::agent::tools::{relay, step_filter};

use crate::ui::{self, Status};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List, try and add MCP servers
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Run gh behind the integrity filter; the steps before an agent call this
    #[command(hide = true)]
    FilterGh {
        folder: PathBuf,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Pass a container's connections to the gateway; the agent stage calls this
    #[command(hide = true)]
    Relay { socket: PathBuf },
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Mcp(command) => command.run(),
            Self::FilterGh { folder, arguments } => {
                let (env, tell) = (Env::of_this_process(), |notice: &str| ui::message(format_args!("gh: {notice}")));
                let code = ui::block_on(step_filter::run(&folder, &arguments, &env, tell))?;
                Ok(Status::Passed(code.map_err(anyhow::Error::from_boxed)? as u8))
            }
            Self::Relay { socket } => Ok(ui::block_on(relay(&socket))?.map(|()| Status::Success)?),
        }
    }
}
