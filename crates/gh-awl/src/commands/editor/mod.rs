//! Commands that serve other programs: editors, coding agents, pipes and the router's workflow.

mod sanitize;

use awl_policy::Env;

use crate::ui::{self, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make Markdown safe to publish, from standard input to standard output
    Sanitize(sanitize::Arguments),
    /// Pass a command on to the workflows that it addresses; the router's workflow calls this
    #[command(hide = true)]
    Route,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Sanitize(arguments) => sanitize::run(arguments),
            Self::Route => route(),
        }
    }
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
