//! `awl sandbox`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use awl_policy::network::{Destination, Firewall, Network, UrlPattern};
use awl_policy::sandbox::{AgentSandbox, ByteSize, MountRule, SandboxConfig, Settings};
use awl_policy::{Env, Stage};
use awl_record::events::egress::{Access, EgressEvent};
use awl_record::{Event, Recorder};
use awl_run::enclosure::{Enclosure, Plan};
use awl_sandbox::{Command, Exit, Launch, Signal, Stdio};
use awl_syntax::Diagnostics;
use tokio::sync::mpsc;

use crate::ui::{self, Status, Usage};

/// How long a command has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Allow a host with its subdomains, or an ecosystem such as `python`; with none, there is no network
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow: Vec<Destination>,
    /// Refuse a host or an ecosystem, even if it is allowed
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    block: Vec<Destination>,
    /// Allow only these addresses on their host, such as `https://example.com/docs/*`; implies --ssl-bump
    #[arg(long, value_name = "PATTERN")]
    allow_url: Vec<UrlPattern>,
    /// Open HTTPS with a certificate authority made for this run, and check the requests inside
    #[arg(long)]
    ssl_bump: bool,
    /// Show more of this machine
    #[arg(long, value_name = "SOURCE:TARGET:ro|rw")]
    mount: Vec<MountRule>,
    /// Set a variable inside, or pass on yours of that name
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Limit the memory of all processes together, such as 512m or 4g
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// End the command after this many seconds, with status 124
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Also list the hosts that were reached
    #[arg(long, short)]
    verbose: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub(super) fn run(arguments: Arguments) -> anyhow::Result<Status> {
    let launch = Launch::begin_in_copy();
    let (network, config, env) = (arguments.network()?, arguments.config(), Env::of_this_process());
    let verbose = arguments.verbose;
    let show = move |_, event: &Event| match (event, event.line()) {
        (Event::Egress(EgressEvent::Decided(Access { refused: None, .. })), _) if !verbose => {}
        (_, line) => line.into_iter().for_each(|line| ui::message(format_args!("awl: {}", ui::inert(&line)))),
    };
    let recorder = Recorder::default().with_listener(Stage::Agent, Arc::new(show));
    let mut plan = Plan::for_command(launch, &env, &std::env::current_dir()?, &network, &config, &recorder)
        .map_err(|error| anyhow!(error))?;
    for written in &arguments.env {
        let own = || Some((written.as_str(), env.get_exact(written)?));
        let (name, value) =
            written.split_once('=').or_else(own).ok_or_else(|| Usage(format!("--env {written}: it is not set")))?;
        plan.set_env(name, value);
    }
    let enclosure = plan.build();
    ui::block_on_this_thread(async {
        let status = arguments.supervise(&enclosure).await;
        enclosure.stop().await;
        status
    })?
}

impl Arguments {
    fn network(&self) -> Result<Network, Usage> {
        let mut network = Network::allowing(self.allow.iter().cloned());
        network.blocked = self.block.iter().cloned().map(Into::into).collect();
        network.firewall = Some(Firewall {
            ssl_bump: self.ssl_bump || !self.allow_url.is_empty(),
            allow_urls: self.allow_url.clone(),
            ..Firewall::default()
        });
        let mut diagnostics = Diagnostics::default();
        network.check(false, &mut diagnostics);
        if diagnostics.has_errors() {
            return Err(Usage(diagnostics.to_string()));
        }
        diagnostics.iter().for_each(|diagnostic| ui::warning(&diagnostic.message));
        Ok(network)
    }

    fn config(&self) -> SandboxConfig {
        let settings = Settings { mounts: self.mount.clone(), memory: self.memory, ..Settings::default() };
        SandboxConfig { agent: Some(AgentSandbox::Settings(Box::new(settings))), ..SandboxConfig::default() }
    }

    /// Runs the command, and gives the statuses that a shell and `timeout` would.
    async fn supervise(&self, enclosure: &Enclosure) -> anyhow::Result<Status> {
        let mut signals = signals()?;
        let sandbox = enclosure.sandbox().await.map_err(|error| anyhow!(error))?;
        let command = Command::new(&self.command[0]).args(&self.command[1..]);
        let process = match sandbox.spawn(&command.stdin(Stdio::Inherit).stdout(Stdio::Inherit).stderr(Stdio::Inherit))
        {
            Err(awl_sandbox::Error::Refused(failure)) => {
                let status = if failure.kind() == ErrorKind::NotFound { 127 } else { 126 };
                ui::fail(&failure.into());
                return Ok(Status::Passed(status));
            }
            child => child?.process,
        };
        let waited = process.clone();
        let mut exit = tokio::task::spawn_blocking(move || waited.wait());
        let mut timeout = std::pin::pin!(tokio::time::sleep(self.timeout.map_or(Duration::MAX, Duration::from_secs)));
        let (signal, status) = loop {
            tokio::select! {
                exit = &mut exit => return Ok(passed(exit??)),
                () = &mut timeout => break (Signal::Terminate, Some(Status::Passed(124))),
                Some(signal) = signals.recv() => match signal {
                    // An interactive program takes this as input, and goes on.
                    Signal::Interrupt => process.signal(signal),
                    _ => break (signal, None),
                },
            }
        };
        process.signal(signal);
        let exit = tokio::time::timeout(GRACE, exit).await.unwrap_or(Ok(Ok(Exit::Signal(9))))??;
        Ok(status.unwrap_or(passed(exit)))
    }
}

fn passed(exit: Exit) -> Status {
    if matches!(exit, Exit::OutOfMemory | Exit::TooManyProcesses) {
        ui::message(format_args!("awl: {exit}"));
    }
    Status::Passed(exit.code() as u8)
}

/// The signals that this process gets. The command has a session of its own, so none reaches it unless passed on.
fn signals() -> std::io::Result<mpsc::UnboundedReceiver<Signal>> {
    let (_sender, receiver) = mpsc::unbounded_channel();
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind as Kind, signal as listen};
        for (kind, signal) in [
            (Kind::hangup(), Signal::Hangup),
            (Kind::interrupt(), Signal::Interrupt),
            (Kind::terminate(), Signal::Terminate),
        ] {
            let (mut arrivals, sender) = (listen(kind)?, _sender.clone());
            tokio::spawn(async move { while arrivals.recv().await.is_some() && sender.send(signal).is_ok() {} });
        }
    }
    Ok(receiver)
}
