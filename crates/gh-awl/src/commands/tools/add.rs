//! `awl mcp add`.

use anyhow::{Context, bail};
use awl_compile::build::{Build, Mode};
use awl_compile::files::Files;
use awl_compile::remote::GitHubRemote;
use awl_compile::{Options, WORKFLOWS_FOLDER};
use awl_syntax::Node;
use awl_syntax::edit::{Change, EditError};
use awl_tools::registry::{self, DEFAULT_REGISTRY};
use serde_json::{Value, json};

use crate::commands::author::{CompileFlags, repository_here};
use crate::ui::{self, Status, Usage, inert};

#[derive(clap::Args)]
pub(crate) struct Add {
    /// Leave it out to list the registry's servers
    #[arg(requires = "server")]
    workflow: Option<String>,
    /// Its name in the registry or, with --url, --container or a command, the name to give it
    server: Option<String>,
    /// The address of a server on the web
    #[arg(long, group = "source")]
    url: Option<String>,
    /// The image of a server
    #[arg(long, group = "source", value_name = "IMAGE")]
    container: Option<String>,
    /// The command that starts a server
    #[arg(last = true, group = "source")]
    command: Vec<String>,
    /// Allow only this tool
    #[arg(long, value_name = "TOOL")]
    allow: Vec<String>,
    #[arg(long, value_name = "URL", default_value = DEFAULT_REGISTRY)]
    registry: String,
    /// Which of the registry's ways to run it
    #[arg(long, value_parser = ["stdio", "docker", "http"], conflicts_with = "source")]
    transport: Option<String>,
    /// Its name in the workflow
    #[arg(long, value_name = "NAME")]
    tool_id: Option<String>,
    /// Print JSON
    #[arg(long, short)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

impl Add {
    pub(super) fn run(self) -> anyhow::Result<Status> {
        let Some((workflow, server)) = self.workflow.as_ref().zip(self.server.as_ref()) else { return self.browse() };
        let (disk, remote) = (repository_here()?, GitHubRemote::default());
        let compiler = self.flags.compiler(&disk, &remote, Options::default())?;
        let path = compiler.find(WORKFLOWS_FOLDER, workflow).map_err(|error| Usage(error.to_string()))?;
        let (id, mut settings) = self.settings(server)?;
        if !self.allow.is_empty() {
            settings["allowed"] = json!(self.allow);
        }

        let (before, keys) = (disk.read(&path)?.unwrap_or_default(), vec!["mcp-servers".to_owned(), id.clone()]);
        if !matches!(
            Change::Remove(keys.clone()).edit(&before),
            Err(EditError::Missing(_) | EditError::NoMap(_) | EditError::Unreadable)
        ) {
            bail!("{path} already has a server named `{id}`; choose another name with --tool-id");
        }
        let after = Change::Set(keys, Node::from_json(&settings))
            .edit(&before)
            .with_context(|| format!("cannot edit {path}"))?;
        disk.write(&path, &after)?;
        let build = Build { compiler: &compiler, store: &disk, mode: Mode::Write, keep_text: false };
        let outcomes = build.workflows(WORKFLOWS_FOLDER, std::slice::from_ref(&path))?;
        outcomes
            .iter()
            .filter(|outcome| !outcome.rendered.is_empty())
            .for_each(|outcome| ui::message(&outcome.rendered));
        if outcomes.iter().any(|outcome| outcome.is_failure()) {
            disk.write(&path, &before)?;
            bail!("{path} would not compile with `{id}`, so it is unchanged");
        }
        if self.json {
            ui::json(&json!({ "workflow": path, "server": id, "settings": settings }))?;
        } else {
            ui::result(format_args!(
                "Added `{id}` to {path}:\n{}",
                inert(awl_syntax::emit(&Node::from_json(&settings)).trim_end())
            ));
        }
        Ok(Status::Success)
    }

    fn settings(&self, server: &str) -> anyhow::Result<(String, Value)> {
        let named = |name: String| self.tool_id.clone().unwrap_or(name);
        let settings = match (&self.url, &self.container, &self.command[..]) {
            (Some(url), ..) => json!({ "url": url }),
            (_, Some(image), _) => json!({ "container": image }),
            (.., [program]) => json!({ "command": program }),
            (.., [program, arguments @ ..]) => json!({ "command": program, "args": arguments }),
            (.., []) => {
                let listing = ui::block_on(registry::find(self.online_registry()?, server))??;
                let id = named(listing.id());
                return Ok((id.clone(), listing.settings(&id, self.transport.as_deref())?));
            }
        };
        Ok((named(server.into()), settings))
    }

    fn online_registry(&self) -> Result<&str, Usage> {
        let remedy = "--offline rules out the registry; give --url, --container or a command";
        if self.flags.offline { Err(Usage(remedy.into())) } else { Ok(&self.registry) }
    }

    fn browse(&self) -> anyhow::Result<Status> {
        let listings = ui::block_on(registry::search(self.online_registry()?, ""))??;
        if self.json {
            ui::json(&listings)?;
        } else {
            listings
                .iter()
                .for_each(|listing| ui::result(inert(&format!("{}  {}", listing.name, listing.description))));
        }
        Ok(Status::Success)
    }
}
