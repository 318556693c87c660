//! Commands that serve other programs: editors, coding agents, pipes and the router's workflow.

mod sanitize;

use std::env;
use std::sync::Arc;

use awl_compile::files::Disk;
use awl_editor::Authoring;
use awl_policy::Env;

use crate::ui::{self, Status};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Serve an editor with diagnostics, completion, hover and go-to-import
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve a coding agent with tools to write, compile and test workflows, over standard input and output
    McpServer,
    /// Make Markdown safe to publish, from standard input to standard output
    Sanitize(sanitize::Arguments),
    /// Pass a command on to the workflows that it addresses; the router's workflow calls this
    #[command(hide = true)]
    Route,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Lsp { .. } => Ok(awl_editor::lsp::serve_stdio().map(|()| Status::Success)?),
            Self::McpServer => mcp_server(),
            Self::Sanitize(arguments) => sanitize::run(arguments),
            Self::Route => route(),
        }
    }
}

fn mcp_server() -> anyhow::Result<Status> {
    let root = Disk::around(&env::current_dir()?).root().to_owned();
    let tools = Authoring { program: env::current_exe()?, root };
    ui::block_on(awl_tools::serve_mcp_stdio(Arc::new(tools)))??;
    Ok(Status::Success)
}

fn route() -> anyhow::Result<Status> {
    let env = Env::of_this_process();
    let dispatched = ui::block_on(awl_run::activation::route(&env))?.map_err(anyhow::Error::from_boxed)?;
    if dispatched.is_empty() {
        ui::message("no workflow listens for this");
    }
    dispatched.iter().for_each(|workflow| ui::result(format_args!("dispatched {workflow}")));
    Ok(Status::Success)
}
