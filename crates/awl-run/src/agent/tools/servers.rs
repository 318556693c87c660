//! Starts the workflow's MCP servers, each apart from the agent and from the others.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use awl_policy::tools::{Server, Transport};
use awl_policy::{BoxFuture, Reply, Tool, Toolset, wire};
use awl_sandbox::{Captured, Command, Mount, Process};
use awl_syntax::Credential;
use awl_tools::McpClient;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;

use super::container::Container;
use super::network_for;
use super::remote::Remote;
use crate::enclosure::{Enclosure, Plan};
use crate::{Error, Job};

const LAUNCHERS: &[&str] = &["bunx", "dnx", "npx", "pipx", "uvx"];
const KEPT_ERROR_BYTES: usize = 2000;
/// GitHub's OIDC tokens last five minutes.
const ID_TOKEN_LIFE: Duration = Duration::from_secs(240);

/// A running server.
pub(super) struct Connection {
    pub(super) name: String,
    link: Arc<Link>,
    host: Host,
}

/// What runs a server, and ends it when dropped.
#[derive(Default)]
struct Host {
    enclosure: Option<Enclosure>,
    process: Option<Process>,
    container: Option<Container>,
    errors: Option<Errors>,
}

pub(super) async fn start_all(job: &Job) -> Result<Vec<Connection>, Error> {
    let servers = job.policy.tools.servers.iter();
    futures_util::future::try_join_all(servers.map(|(name, server)| Connection::open(job, name, server))).await
}

impl Connection {
    /// Starts or reaches a server, and lists its tools.
    pub(super) async fn open(job: &Job, name: &str, server: &Server) -> Result<Self, Error> {
        let (mut host, limit) = (Host::default(), job.policy.tools.startup_timeout());
        let late = |_| Err(format!("it was not ready in {} s (`tools.startup-timeout`)", limit.as_secs()).into());
        match tokio::time::timeout(limit, Link::open(job, server, &mut host)).await.unwrap_or_else(late) {
            Ok(link) => Ok(Self { name: name.into(), link: Arc::new(link), host }),
            Err(error) => Err(format!("the MCP server `{name}` did not start: {error}{}", host.stop().await).into()),
        }
    }

    pub(super) fn toolset(&self) -> Arc<dyn Toolset> {
        self.link.clone()
    }

    /// Ends the server. It is an error if the agent's last call could not reach it.
    pub(super) async fn close(self) -> Result<(), Error> {
        let (lost, last_words) = (self.link.client.lock().await.1.lost(), self.host.stop().await);
        lost.map_or(Ok(()), |why| Err(format!("the MCP server `{}` was lost: {why}{last_words}", self.name).into()))
    }
}

impl Host {
    /// Gives what the server wrote to its standard error and what it was refused, for the end of a message.
    async fn stop(self) -> String {
        let mut said = Vec::new();
        if let Some(enclosure) = self.enclosure {
            said.extend(enclosure.egress().take_refusals());
            enclosure.stop().await;
        }
        if let Some(container) = self.container {
            said.extend(container.stop().await);
        }
        if let Some(errors) = self.errors {
            said.push(errors.finish().await);
        }
        said.iter().filter(|text| !text.is_empty()).map(|text| format!("\n{text}")).collect()
    }

    async fn spawn(&mut self, job: &Job, program: &str, server: &Server) -> Result<(ChildStdout, ChildStdin), Error> {
        let network = network_for(job, server.network.as_ref(), registry_of(program).as_slice())?;
        let mut plan = Plan::for_server(job, &network)?;
        for mount in &server.mounts {
            let make = if mount.writable { Mount::writable } else { Mount::read_only };
            plan.mount(make(host_path(job, &mount.source), PathBuf::from(expand(job, &mount.target))));
        }
        let env = server.env.iter().map(|(name, value)| (name, setting(job, value)));
        let command = Command::new(expand(job, program)).args(server.args.iter().map(|word| expand(job, word)));
        let mut command = command.env("NODE_USE_ENV_PROXY", "1").envs(env);
        // A launcher obeys the settings and packages of the folder that it starts in, and a pull request can add those.
        if LAUNCHERS.contains(&program) && !server.args.iter().any(|word| word.starts_with('.')) {
            command = command.current_dir("/tmp");
        }
        let enclosure = plan.build();
        let child = enclosure.sandbox().await?.spawn(&command)?;
        (self.enclosure, self.process) = (Some(enclosure), Some(child.process));
        let ((input, output), errors) = child.stdin.zip(child.stdout).zip(child.stderr).ok_or("it has no pipes")?;
        self.errors = Some(Errors::follow(ChildStderr::from_std(errors)?));
        Ok((ChildStdout::from_std(output)?, ChildStdin::from_std(input)?))
    }
}

/// The ecosystem that a launcher downloads its server from.
pub(super) fn registry_of(program: &str) -> Option<&'static str> {
    match program.rsplit('/').next()? {
        "npx" | "npm" | "pnpm" | "bunx" => Some("node"),
        "uv" | "uvx" | "pipx" => Some("python"),
        "dnx" | "dotnet" => Some("dotnet"),
        "go" => Some("go"),
        _ => None,
    }
}

/// Fills in the runner's folders, which authors write as `${GITHUB_WORKSPACE}`, often behind a backslash.
pub(super) fn expand(job: &Job, text: &str) -> String {
    [("GITHUB_WORKSPACE", &job.workspace), ("RUNNER_TEMP", &job.temp)].iter().fold(
        text.into(),
        |text: String, (name, folder)| {
            let (variable, folder) = (format!("${{{name}}}"), folder.to_string_lossy());
            text.replace(&format!("\\{variable}"), &folder).replace(&variable, &folder)
        },
    )
}

/// The value of a variable or header. A secret is passed on untouched.
pub(super) fn setting(job: &Job, value: &Credential) -> String {
    let text = value.expose().unwrap_or_default();
    if value.is_computed() { text.into() } else { expand(job, text) }
}

pub(super) fn host_path(job: &Job, written: &str) -> PathBuf {
    let path = job.workspace.join(expand(job, written));
    path.strip_prefix(Path::new(wire::SHARED_FOLDER)).map_or(path.clone(), |rest| job.shared.join(rest))
}

/// The start and the end of a process's standard error, which must be read or the process would stall.
struct Errors {
    kept: Arc<Mutex<Captured>>,
    reader: JoinHandle<()>,
}

impl Errors {
    fn follow(mut stream: impl AsyncRead + Send + Unpin + 'static) -> Self {
        let kept = Arc::new(Mutex::new(Captured::new(KEPT_ERROR_BYTES)));
        let (shared, mut buffer) = (kept.clone(), vec![0; 8192]);
        let reader = tokio::spawn(async move {
            while let Ok(length @ 1..) = stream.read(&mut buffer).await {
                shared.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..length]);
            }
        });
        Self { kept, reader }
    }

    async fn finish(self) -> String {
        // What has come by then will do.
        let _ = tokio::time::timeout(Duration::from_secs(1), self.reader).await;
        self.kept.lock().unwrap_or_else(PoisonError::into_inner).text().trim().into()
    }
}

/// The connection to a server, which is made anew when its OIDC token runs out.
struct Link {
    tools: Vec<Tool>,
    client: tokio::sync::Mutex<(Instant, Arc<McpClient>)>,
    remote: Option<Remote>,
}

impl Link {
    async fn open(job: &Job, server: &Server, host: &mut Host) -> Result<Self, Error> {
        let (client, remote) = match server.transport() {
            Transport::Command(program) => {
                let (output, input) = host.spawn(job, program, server).await?;
                (McpClient::over_pipes(server, output, input).await?, None)
            }
            Transport::Container(image) => {
                let container = host.container.insert(Container::prepare(job, &image, server).await?);
                let (output, input, errors) = container.start(job, &image, server)?;
                host.errors = Some(Errors::follow(errors));
                (McpClient::over_pipes(server, output, input).await?, None)
            }
            Transport::Http(url) => {
                let (remote, enclosure) = Remote::new(job, server, url).await?;
                host.enclosure = Some(enclosure);
                (remote.connect().await?, Some(remote))
            }
        };
        Ok(Self { tools: client.tools(), client: (Instant::now(), Arc::new(client)).into(), remote })
    }

    async fn current(&self) -> Result<Arc<McpClient>, Error> {
        let mut client = self.client.lock().await;
        if let Some(remote) =
            self.remote.as_ref().filter(|remote| remote.expires() && client.0.elapsed() > ID_TOKEN_LIFE)
        {
            *client = (Instant::now(), Arc::new(remote.connect().await?));
        }
        Ok(client.1.clone())
    }
}

impl Toolset for Link {
    fn tools(&self) -> Vec<Tool> {
        self.tools.clone()
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            match self.current().await {
                Ok(client) => client.call(name, arguments).await,
                Err(error) => Reply::error(error),
            }
        })
    }
}
