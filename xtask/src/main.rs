//! Development tasks: the rig, release archives and benchmarks.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "a command-line program")]

mod process;
mod project;
mod rig;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Check awl against programs that we did not write, offline
    Rig(rig::Args),
    /// Time whole commands, beside other programs that do the same work
    Bench(rig::Args),
    /// Install a pinned outside program, and print the folder that holds its commands
    Tool { name: String },
    #[command(hide = true)]
    Isolated(rig::Isolated),
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Task::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn run(task: Task) -> Result<()> {
    match task {
        Task::Rig(args) => rig::run(rig::Suite::Checks, args).await,
        Task::Bench(args) => rig::run(rig::Suite::Benches, args).await,
        Task::Tool { name } => {
            println!("{}", tools::Cache::locate()?.install(&name).await?.display());
            Ok(())
        }
        Task::Isolated(isolated) => isolated.enter().await,
    }
}
