//! `awl runtime publish` and `awl runtime pin`.

use std::env;
use std::path::PathBuf;

use awl_compile::files::Files;
use awl_compile::settings::Settings;
use awl_fleet::runtime;

use super::{Here, Json};
use crate::ui::{self, Status};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Push a binary to this repository, outside its branches, and pin it
    Publish {
        /// The Linux binary to publish [default: this one]
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
        /// The remote whose Actions run the workflows
        #[arg(long, value_name = "NAME", default_value = "origin")]
        remote: String,
        #[command(flatten)]
        output: Json,
    },
    /// Pin the binaries of a release or a mirror
    Pin {
        /// A gzipped binary, or with a final `/` the folder that holds a release's files [default: this version's release]
        #[arg(value_name = "URL")]
        urls: Vec<String>,
        #[command(flatten)]
        output: Json,
    },
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let (checkout, files) = (here.checkout()?, here.checkout()?.files());
        let settings = runtime::settings(&files)?;
        let (pin, output) = match self {
            Self::Publish { binary, remote, output } => {
                (runtime::publish(&here.hub, checkout, &remote, &binary.map_or_else(env::current_exe, Ok)?)?, output)
            }
            Self::Pin { urls, output } => (runtime::fetch(&urls)?, output),
        };
        files.write(Settings::PATH, &runtime::with_pin(settings, &pin, files.repository())?)?;
        match output.json {
            true => ui::json(&pin)?,
            false => ui::result(format_args!("Pinned awl {}: {}", pin.version, runtime::describe(&pin))),
        }
        ui::message(format_args!("Run `awl compile`, then commit {} with the lock files.", Settings::PATH));
        Ok(Status::Success)
    }
}
