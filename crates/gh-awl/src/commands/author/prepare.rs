//! `awl prepare`.

use awl_policy::Env;

use crate::ui::Status;

#[derive(clap::Args)]
pub(crate) struct Prepare {
    /// folders, fetch, clone, branch or masking
    task: awl_run::prepare::Task,
}

impl Prepare {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        self.task.run(&Env::of_this_process(), &std::env::current_dir()?)?;
        Ok(Status::Success)
    }
}
