//! `awl mcp list`, `list-tools` and `inspect`.

use anyhow::bail;
use awl_compile::remote::GitHubRemote;
use awl_compile::{Options, WORKFLOWS_FOLDER};
use awl_outputs::Policy;
use awl_policy::tools::{Server, Transport};
use awl_policy::{Env, Tool};
use awl_run::agent::tools::survey::{offered_tools, secrets_of};
use serde_json::{Value, json};

use crate::commands::author::{CompileFlags, repository_here};
use crate::ui::{self, BAD, DIM, Status, Usage, inert};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the MCP servers of workflows, and start none
    List(Selection),
    /// Start a workflow's servers, and list their tools
    ListTools(Probe),
    /// The same, with each tool's whole description and arguments
    Inspect(Probe),
    /// Add a server to a workflow, from a registry or by its address
    Add(super::add::Add),
}

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// By default, every workflow
    workflow: Option<String>,
    /// Only this server
    #[arg(long)]
    server: Option<String>,
    /// Print JSON
    #[arg(long, short)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

#[derive(clap::Args)]
pub(crate) struct Probe {
    #[command(flatten)]
    selection: Selection,
    /// Only this tool
    #[arg(long)]
    tool: Option<String>,
    /// Give the servers this secret, from the environment variable of that name
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// Fail if a server names a secret that --secret does not give
    #[arg(long)]
    check_secrets: bool,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::List(selection) => selection.list(),
            Self::ListTools(probe) => probe.run(false),
            Self::Inspect(probe) => probe.run(true),
            Self::Add(add) => add.run(),
        }
    }
}

impl Selection {
    fn policies(&self) -> anyhow::Result<Vec<Policy>> {
        let (disk, remote) = (repository_here()?, GitHubRemote::default());
        // Nothing is written, so nothing needs a pin.
        let flags = CompileFlags { allow_action_refs: true, ..self.flags.clone() };
        let compiler = flags.compiler(&disk, &remote, Options::default())?;
        let paths = match &self.workflow {
            Some(name) => vec![compiler.find(WORKFLOWS_FOLDER, name).map_err(|error| Usage(error.to_string()))?],
            None => compiler.sources_in(WORKFLOWS_FOLDER)?,
        };
        let mut policies = Vec::new();
        for compiled in compiler.compile_each(&paths, |compiled| compiled) {
            match compiled.lock {
                Some(lock) => policies.push(lock.policy),
                None if !compiled.diagnostics.has_errors() => {}
                None if self.workflow.is_none() => ui::warning(format_args!("{} does not compile", compiled.path)),
                None => {
                    ui::message(compiled.diagnostics.render(&compiled.sources, true));
                    bail!("{} does not compile", compiled.path);
                }
            }
        }
        Ok(policies)
    }

    fn servers<'a>(&self, policy: &'a Policy) -> impl Iterator<Item = (&'a String, &'a Server)> {
        policy.tools.servers.iter().filter(|(name, _)| self.server.as_ref().is_none_or(|wanted| wanted == *name))
    }

    fn list(&self) -> anyhow::Result<Status> {
        let mut rows = Vec::new();
        for policy in self.policies()? {
            for (name, server) in self.servers(&policy) {
                let (kind, target) = match server.transport() {
                    Transport::Command(program) => {
                        ("stdio", [&[program.to_owned()], &server.args[..]].concat().join(" "))
                    }
                    Transport::Container(image) => ("container", image),
                    Transport::Http(url) => ("http", url.into()),
                };
                let (workflow, secrets) = (&policy.workflow.id, secrets_of(server));
                if !self.json {
                    let allowed = server.allowed.as_ref().map_or("*".into(), |tools| tools.join(", "));
                    ui::result(inert(&format!("{workflow}: {name} ({kind}) {target}\n  tools: {allowed}")));
                    secrets.iter().for_each(|secret| ui::result(format_args!("  secret: {secret}")));
                }
                rows.push(json!({ "workflow": workflow, "server": name, "transport": kind, "target": target, "allowed": server.allowed, "secrets": secrets }));
            }
        }
        if self.json {
            ui::json(&rows)?;
        } else if rows.is_empty() {
            ui::message("No MCP servers; `awl mcp add` adds one.");
        }
        Ok(Status::Success)
    }
}

impl Probe {
    fn run(&self, in_full: bool) -> anyhow::Result<Status> {
        let selection = &self.selection;
        // Starting a server runs its code, so that is never done for workflows that were not named.
        if selection.workflow.is_none() {
            return selection.list();
        }
        let (person, mut secrets) = (Env::of_this_process(), Env::default());
        for name in &self.secret {
            secrets.set(name, person.get(name).ok_or_else(|| Usage(format!("the variable {name} is not set")))?);
        }
        let (disk, mut reports, mut is_sound) = (repository_here()?, Vec::new(), true);
        for policy in selection.policies()? {
            for (name, server) in selection.servers(&policy) {
                let missing: Vec<_> =
                    secrets_of(server).into_iter().filter(|name| secrets.get(name).is_none()).collect();
                for secret in &missing {
                    ui::warning(format_args!("`{name}` starts without the secret {secret}; pass --secret {secret}"));
                }
                let offered = ui::block_on(offered_tools(&policy, name, disk.root(), &person, &secrets))?;
                let (mut tools, error) =
                    offered.map_or_else(|error| (Vec::new(), Some(error.to_string())), |tools| (tools, None));
                let error = error.or_else(|| {
                    server
                        .first_missing(tools.iter().map(|tool| tool.name.as_str()))
                        .map(|tool| format!("`allowed` names `{tool}`, which it lacks"))
                });
                is_sound &= error.is_none() && (missing.is_empty() || !self.check_secrets);
                tools.retain(|tool| self.tool.as_ref().is_none_or(|wanted| *wanted == tool.name));
                if !selection.json {
                    print(name, server, &tools, in_full);
                    error.iter().for_each(|error| ui::message(format_args!("{BAD}error{BAD:#}: {}", inert(error))));
                }
                let describe = |tool: Tool| json!({ "name": tool.name, "allowed": server.allows(&tool.name), "description": tool.description, "schema": tool.schema });
                let tools: Vec<Value> = tools.into_iter().map(describe).collect();
                reports.push(json!({ "server": name, "tools": tools, "missing_secrets": missing, "error": error }));
            }
        }
        if reports.is_empty() {
            bail!(Usage("that workflow has no such MCP server; `awl mcp list` shows which there are".into()));
        }
        if selection.json {
            ui::json(&reports)?;
        }
        Ok(Status::from_success(is_sound))
    }
}

fn print(name: &str, server: &Server, tools: &[Tool], in_full: bool) {
    ui::result(name);
    for tool in tools {
        let mark = if server.allows(&tool.name) { "" } else { " (not allowed)" };
        let about = if in_full { tool.description.trim() } else { tool.description.lines().next().unwrap_or_default() };
        ui::result(format_args!("  {}{mark}  {DIM}{}{DIM:#}", inert(&tool.name), inert(about).replace('\n', "\n    ")));
        if in_full {
            awl_tools::describe_arguments(tool).iter().for_each(|line| ui::result(format_args!("    {}", inert(line))));
        }
    }
}
