//! Development tasks: the rig, release archives and benchmarks.

#![expect(clippy::print_stdout, clippy::print_stderr, reason = "a command-line program")]

mod dist;
mod process;
mod project;
#[cfg(target_os = "linux")]
mod rig;
mod tools;
mod unread;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Check awl against programs that we did not write, offline
    #[cfg(target_os = "linux")]
    Rig(rig::Args),
    /// Time whole commands, beside other programs that do the same work
    #[cfg(target_os = "linux")]
    Bench(rig::Args),
    /// Build and package a release for this machine, in target/dist
    Dist(dist::Args),
    /// Fail if a setting is parsed but no code reads it
    Unread,
    /// Install a pinned outside program, and print the folder that holds its commands
    Tool { name: String },
    #[command(hide = true)]
    #[cfg(target_os = "linux")]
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
        #[cfg(target_os = "linux")]
        Task::Rig(args) => rig::run(rig::Suite::Checks, args).await,
        #[cfg(target_os = "linux")]
        Task::Bench(args) => rig::run(rig::Suite::Benches, args).await,
        Task::Dist(args) => dist::run(args).await,
        Task::Unread => unread::run().await,
        Task::Tool { name } => {
            println!("{}", tools::Cache::locate()?.install(&name).await?.display());
            Ok(())
        }
        #[cfg(target_os = "linux")]
        Task::Isolated(isolated) => isolated.enter().await,
    }
}
