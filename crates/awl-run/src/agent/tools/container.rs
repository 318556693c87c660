//! An MCP server in a container, under docker or podman.
//!
//! It has no network but loopback. There a second container, which runs only awl's relay, passes connections through
//! a socket file to the gateway, so the server's host list holds without any change to the host's firewall.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use awl_gateway::egress::PROXY;
use awl_policy::Env;
use awl_policy::tools::Server;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;

use super::servers::{expand, host_path, registry_of, setting};
use super::{find_program, network_for};
use crate::enclosure::{Enclosure, Plan};
use crate::{Error, Job};

/// Names the program that runs containers, where the first of docker and podman on the `PATH` is not the one.
const ENGINE_VARIABLE: &str = "AWL_CONTAINER_ENGINE";
/// What an awl that is not statically linked needs of the host.
const LIBRARIES: &[&str] = &["/lib", "/lib64", "/usr/lib"];

pub(super) struct Container {
    engine: PathBuf,
    env: Env,
    name: String,
    gateway: Enclosure,
    clients: Vec<Child>,
    door: TempDir,
    tasks: JoinSet<()>,
}

impl Container {
    /// Pulls the image if need be, and starts the relay.
    pub(super) async fn prepare(job: &Job, image: &str, server: &Server) -> Result<Self, Error> {
        let named = job.env.get(ENGINE_VARIABLE).map_or(vec!["docker", "podman"], |name| vec![name]);
        let engine = named.into_iter().find_map(|name| find_program(&job.env, name));
        let implied = server.entrypoint.as_deref().and_then(registry_of);
        let mut container = Self {
            engine: engine.ok_or("it is a container, and neither docker nor podman is on the PATH")?,
            env: job
                .env
                .iter()
                .filter(|(name, _)| !name.starts_with("AWL_") && !name.starts_with("ACTIONS_"))
                .collect(),
            name: format!("awl-{:016x}", fastrand::u64(..)),
            gateway: Plan::for_server(job, &network_for(job, server.network.as_ref(), implied.as_slice())?)?.build(),
            clients: Vec::new(),
            door: tempfile::tempdir()?,
            tasks: JoinSet::new(),
        };
        let socket = container.open_door().await?;

        let mut relay = container.run(&container.relay_name(), "none");
        relay.args(["--user=0", "--entrypoint=/awl"]);
        relay.arg(volume(&std::env::current_exe()?, "/awl", false)).arg(volume(&socket, "/awl.socket", true));
        let libraries =
            LIBRARIES.iter().filter(|folder| !cfg!(target_feature = "crt-static") && Path::new(folder).exists());
        relay.args(libraries.map(|folder| volume(Path::new(folder), folder, false)));
        let mut relay = relay.args(["--", image, "relay", "/awl.socket"]).stderr(Stdio::piped()).spawn()?;
        let mut greeting = String::new();
        BufReader::new(relay.stdout.take().ok_or("it has no pipes")?).read_line(&mut greeting).await?;
        if greeting.is_empty() {
            return Err(String::from_utf8_lossy(&relay.wait_with_output().await?.stderr).trim().into());
        }
        container.clients.push(relay);
        Ok(container)
    }

    #[cfg(unix)]
    async fn open_door(&mut self) -> Result<PathBuf, Error> {
        let path = self.door.path().join("socket");
        let listener = tokio::net::UnixListener::bind(&path)?;
        // Root in a rootless container is not always this user. The folder keeps the host's other users out.
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o666))?;
        let egress = self.gateway.egress();
        self.tasks.spawn(async move { match egress.serve_proxy(listener).await {} });
        Ok(path)
    }

    #[cfg(not(unix))]
    async fn open_door(&mut self) -> Result<PathBuf, Error> {
        Err("containers need a Unix system".into())
    }

    fn relay_name(&self) -> String {
        format!("{}-relay", self.name)
    }

    fn engine(&self) -> Command {
        let mut command = Command::new(&self.engine);
        command.env_clear().envs(self.env.iter()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, name: &str, network: &str) -> Command {
        let mut command = self.engine();
        command.args(["run", "--rm", "--interactive", "--quiet", "--security-opt=no-new-privileges"]);
        command.args([format!("--name={name}"), format!("--network={network}")]);
        command
    }

    pub(super) fn start(
        &mut self,
        job: &Job,
        image: &str,
        server: &Server,
    ) -> Result<(ChildStdout, ChildStdin, ChildStderr), Error> {
        let mut command = self.run(&self.name, &format!("container:{}", self.relay_name()));
        let proxies = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
        command.args(proxies.map(|name| format!("--env={name}=http://{PROXY}"))).arg("--env=NODE_USE_ENV_PROXY=1");
        for (name, value) in &server.env {
            // Anyone on the host can read a command line.
            if value.is_computed() {
                command.env(name, setting(job, value)).arg(format!("--env={name}"));
            } else {
                command.arg(format!("--env={name}={}", setting(job, value)));
            }
        }
        for mount in &server.mounts {
            let (source, target) = (host_path(job, &mount.source), expand(job, &mount.target));
            command.arg(volume(&source, &target, mount.writable));
            // The agent steers the server, and the host runs whatever hooks it finds there.
            if mount.writable && source.join(".git").exists() {
                command.arg(volume(&source.join(".git"), &format!("{target}/.git"), false));
            }
        }
        for (option, value) in server.container_options().map_err(|word| format!("`{word}` cannot be passed on"))? {
            if option != "--network" {
                command.args([option, &expand(job, value)]);
            }
        }
        command.args(server.entrypoint.iter().map(|program| format!("--entrypoint={program}")));
        let mut child =
            command.args(["--", image]).args(server.entrypoint_args.iter().map(|word| expand(job, word))).spawn()?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        self.clients.push(child);
        Ok(pipes.map(|((output, input), errors)| (output, input, errors)).ok_or("it has no pipes")?)
    }

    /// Gives the hosts that it was refused.
    pub(super) async fn stop(self) -> Vec<String> {
        // Either may be gone already. One that this misses ends with its input.
        let _ = self.engine().args(["kill", &self.name, &self.relay_name()]).output().await;
        for client in self.clients {
            let _ = tokio::time::timeout(std::time::Duration::from_secs(5), client.wait_with_output()).await;
        }
        let refusals = self.gateway.egress().take_refusals();
        self.gateway.stop().await;
        refusals
    }
}

fn volume(source: &Path, target: &str, is_writable: bool) -> String {
    format!("--volume={}:{target}:{}", source.display(), if is_writable { "rw" } else { "ro" })
}

/// In the relay's container: passes connections on to `socket` until standard input ends.
#[cfg(unix)]
pub async fn relay(socket: &Path) -> std::io::Result<()> {
    use tokio::io::{AsyncWriteExt, copy, copy_bidirectional, sink, stdin, stdout};

    let listener = tokio::net::TcpListener::bind(PROXY).await?;
    let mut output = stdout();
    output.write_all(b"ready\n").await?;
    output.flush().await?;
    let accept = async {
        loop {
            let ((mut client, _), socket) = (listener.accept().await?, socket.to_owned());
            tokio::spawn(async move {
                copy_bidirectional(&mut client, &mut tokio::net::UnixStream::connect(socket).await?).await
            });
        }
    };
    let (mut input, mut nowhere) = (stdin(), sink());
    tokio::select! {
        ended = copy(&mut input, &mut nowhere) => ended.map(drop),
        failed = accept => failed,
    }
}

#[cfg(not(unix))]
pub async fn relay(_: &Path) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
