//! `awl runtime publish` and `awl runtime pin`.

use std::env;
use std::path::PathBuf;

use awl_compile::settings::{BinarySource, Settings};
use awl_fleet::{Checkout, runtime};
use awl_github::{Client, Host};

use crate::ui::{self, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Push a binary to this repository, outside its branches, and pin it
    Publish {
        /// The Linux binary to publish [default: this one]
        #[arg(long, value_name = "FILE")]
        binary: Option<PathBuf>,
        /// The remote whose Actions run the workflows
        #[arg(long, value_name = "NAME", default_value = "origin")]
        remote: String,
        /// Print the pin as JSON
        #[arg(long, short)]
        json: bool,
    },
    /// Pin the binaries of a release or a mirror
    Pin {
        /// A gzipped binary, or with a final `/` the folder that holds a release's files [default: this version's release]
        #[arg(value_name = "URL")]
        urls: Vec<String>,
        /// Print the pin as JSON
        #[arg(long, short)]
        json: bool,
    },
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let checkout = Checkout::find(&env::current_dir()?)?;
        let settings = runtime::settings(&checkout.files())?;
        let (pin, json) = match self {
            Self::Publish { binary, remote, json } => {
                (runtime::publish(&checkout, &remote, &binary.map_or_else(env::current_exe, Ok)?)?, json)
            }
            Self::Pin { urls, json } => (ui::block_on(runtime::fetch(&Client::new(Host::default()), &urls))??, json),
        };
        checkout.files().write(Settings::PATH, &runtime::with_pin(settings, &pin)?)?;
        if json {
            ui::json(&pin)?;
        } else {
            for (arch, binary) in &pin.binaries {
                let source = match &binary.source {
                    BinarySource::Blob(id) => format!("blob {id} of this repository"),
                    BinarySource::Url(url) => url.clone(),
                };
                ui::result(format_args!("Pinned awl {} for {} to {source}", pin.version, arch.name()));
            }
        }
        ui::message(format_args!("Run `awl compile`, then commit {} with the lock files.", Settings::PATH));
        Ok(Status::Success)
    }
}
