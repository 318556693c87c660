//! `awl secrets set` and `awl secrets bootstrap`.

use std::io::{self, Read};

use anyhow::Context as _;
use awl_compile::WORKFLOWS_FOLDER;
use awl_fleet::remote::Remote;
use awl_fleet::secrets::{self, Need};
use awl_fleet::{Hub, catalogue};
use awl_text::Secret;
use serde_json::json;

use super::{Here, Json, engines, prompt};
use crate::ui::{self, Status, Usage};

/// More than GitHub takes, so that too much is refused and not cut.
const MOST_READ: u64 = 64 * 1024;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Set one secret, from a prompt, standard input, a variable or the command line
    Set(Set),
    /// Find the secrets that the workflows need, and ask for those that are missing
    Bootstrap(Bootstrap),
}

#[derive(clap::Args)]
pub(crate) struct Set {
    name: String,
    /// The value. Other processes and your shell's history can see it, so prefer the other ways
    #[arg(long, allow_hyphen_values = true, conflicts_with = "value_from_env")]
    value: Option<String>,
    /// The environment variable that holds the value
    #[arg(long, value_name = "VARIABLE")]
    value_from_env: Option<String>,
    /// The repository [default: this one]
    #[arg(long, short, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    /// The root of GitHub's API, in place of GH_HOST
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    #[command(flatten)]
    output: Json,
}

#[derive(clap::Args)]
pub(crate) struct Bootstrap {
    /// Only the key of this engine, whether or not a workflow uses it yet
    #[arg(long, short, value_parser = engines())]
    engine: Option<String>,
    /// Ask nothing; fail if a secret is missing
    #[arg(long)]
    non_interactive: bool,
    /// Take missing secrets from the variables of the same names
    #[arg(long)]
    from_env: bool,
    /// The repository [default: this one]
    #[arg(long, short, value_name = "[HOST/]OWNER/NAME")]
    repo: Option<String>,
    #[command(flatten)]
    output: Json,
}

impl Command {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Set(command) => command.run(),
            Self::Bootstrap(command) => command.run(),
        }
    }
}

impl Set {
    fn run(self) -> anyhow::Result<Status> {
        let mut hub = Here::find()?.hub;
        if let Some(url) = &self.api_url {
            hub = hub.with_api_url(url)?;
        }
        let remote = hub.remote(self.repo.as_deref())?;
        secrets::check_name(&self.name)?;
        let value = match (&self.value, &self.value_from_env) {
            (Some(value), _) => Secret::new(&**value),
            // The variable is not named, in case its value was written in its place.
            (_, Some(name)) => Secret::new(
                hub.variable(name)
                    .ok_or_else(|| Usage("the variable that --value-from-env names is not set".into()))?,
            ),
            _ if prompt::is_possible() => {
                prompt::secret(&self.name, "--value-from-env")?.unwrap_or_else(|| Secret::new(""))
            }
            _ => {
                let piped = io::read_to_string(io::stdin().take(MOST_READ)).context("cannot read the value")?;
                Secret::new(piped.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']))
            }
        };
        remote.set_secret(&self.name, &value)?;
        match self.output.json {
            true => ui::json(&json!({"name": self.name, "repository": remote.name.to_string()}))?,
            false => ui::result(format_args!("Set {} in {}", self.name, remote.name)),
        }
        Ok(Status::Success)
    }
}

impl Bootstrap {
    fn run(self) -> anyhow::Result<Status> {
        let here = Here::find()?;
        let remote = here.hub.remote(self.repo.as_deref())?;
        let present = remote.secret_names()?;
        let workflows = match (&self.engine, &self.repo) {
            (Some(_), _) => Vec::new(),
            (None, Some(_)) => catalogue::read(&remote.snapshot(None)?, WORKFLOWS_FOLDER)?,
            (None, None) => catalogue::read(&here.checkout()?.files(), WORKFLOWS_FOLDER)?,
        };
        for workflow in workflows.iter().filter(|workflow| workflow.lock.is_none()) {
            ui::warning(format_args!("{} does not compile, so its secrets are not known", workflow.id));
        }
        let mut needs = secrets::needs(&workflows.iter().collect::<Vec<_>>(), &present);
        needs.extend(self.engine.map(|engine| secrets::for_engine(&engine, &present)).transpose()?);
        let needs = supply(&here.hub, &remote, needs, self.from_env, !self.non_interactive)?;
        if self.output.json {
            ui::json(&needs)?;
        } else if needs.is_empty() {
            ui::message("No workflow here needs a secret.");
        } else {
            let row = |need: &Need| {
                vec![
                    need.names.join(" or "),
                    if need.present { "set" } else { "missing" }.into(),
                    need.workflows.join(", "),
                ]
            };
            crate::table::print(&["SECRET", "STATE", "WORKFLOWS"], needs.iter().map(row));
        }
        if let Some(missing) = needs.iter().find(|need| !need.present) {
            ui::message(format_args!("Set what is missing as in `awl secrets set {}`.", missing.name()));
        }
        Ok(Status::from_success(needs.iter().all(|need| need.present)))
    }
}

/// Sets what it can of the missing secrets: from variables if allowed, or else by asking, if a person is there.
pub(super) fn supply(
    hub: &Hub,
    remote: &Remote,
    mut needs: Vec<Need>,
    from_env: bool,
    ask: bool,
) -> anyhow::Result<Vec<Need>> {
    for need in needs.iter_mut().filter(|need| !need.present) {
        let in_env = need.names.iter().find_map(|name| Some((&**name, Secret::new(hub.variable(name)?))));
        let found = match in_env.filter(|_| from_env) {
            None if ask && prompt::is_possible() => {
                let question = format!("{} for {} (Enter skips it)", need.name(), remote.name);
                prompt::secret(&question, "")?.map(|value| (need.name(), value))
            }
            found => found,
        };
        if let Some((name, value)) = found {
            remote.set_secret(name, &value)?;
            ui::message(format_args!("Set {name} in {}.", remote.name));
            need.present = true;
        }
    }
    Ok(needs)
}
