//! `playwright`: a browser that runs in the agent's own sandbox, and so under its network list.

use std::path::{Path, PathBuf};
use std::time::Duration;

use awl_gateway::egress::PROXY;
use awl_policy::tools::ServerNetwork;
use awl_policy::wire;
use awl_sandbox::{Command, Mount, RunLimits};

use super::{find_program, network_for, quoted};
use crate::enclosure::Plan;
use crate::{Error, Job};

const VERSION: &str = "0.1.22";
const BROWSERS: &[&str] = &["chromium", "google-chrome", "google-chrome-stable", "chromium-browser"];
const INSTALL_TIME: Duration = Duration::from_secs(600);

pub(super) struct Browser {
    /// What was downloaded for it.
    folder: PathBuf,
    cli: PathBuf,
    /// The machine's own Chromium, if it has one.
    program: Option<PathBuf>,
}

/// Uses what the runner has, and downloads the rest in a sandbox that reaches only the two sources.
pub(super) async fn install(job: &Job) -> Result<Option<Browser>, Error> {
    let Some(settings) = job.policy.tools.playwright.get() else { return Ok(None) };
    let folder = job.temp.join("awl/playwright");
    std::fs::create_dir_all(&folder)?;
    let present = find_program(&job.env, "playwright-cli").filter(|_| settings.version.is_none());
    let cli = present.as_ref().map_or(Ok(folder.join("node_modules/.bin/playwright-cli")), std::fs::canonicalize)?;
    let program = BROWSERS.iter().find_map(|name| find_program(&job.env, name));

    let mut commands = Vec::new();
    if present.is_none() {
        let package =
            format!("@playwright/cli@{}", settings.version.as_deref().unwrap_or(VERSION).trim_start_matches('v'));
        commands.push(Command::new("npm").args([
            "install",
            "--prefix",
            ".",
            "--ignore-scripts",
            "--no-audit",
            "--",
            &package,
        ]));
    }
    if program.is_none() {
        commands
            .push(Command::new(&cli).args(["install-browser", "chromium"]).env("PLAYWRIGHT_BROWSERS_PATH", &folder));
    }
    let browser = Browser { folder, cli, program };
    if !commands.is_empty() {
        browser.download(job, commands).await.map_err(|error| format!("cannot install Playwright: {error}"))?;
    }
    Ok(Some(browser))
}

impl Browser {
    /// The folder of Node packages that the command belongs to.
    fn packages(&self) -> Option<Mount> {
        let folder = self.cli.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        folder.filter(|folder| !folder.starts_with(&self.folder)).and_then(Mount::mirror)
    }

    async fn download(&self, job: &Job, commands: Vec<Command>) -> Result<(), Error> {
        let mut plan =
            Plan::for_server(job, &network_for(job, Some(&ServerNetwork::default()), &["node", "playwright"])?)?;
        plan.mount(Mount::writable(&self.folder, &self.folder));
        self.packages().into_iter().for_each(|mount| plan.mount(mount));
        let enclosure = plan.build();
        for command in commands {
            let limits = RunLimits { time: INSTALL_TIME, output: 2000 };
            let output = enclosure.run(command.current_dir(&self.folder), Vec::new(), limits).await?;
            if !output.exit.success() {
                return Err(format!("{}: {}", output.exit, output.stderr.text().trim()).into());
            }
        }
        enclosure.stop().await;
        Ok(())
    }

    /// Puts `playwright-cli` on the agent's `PATH`, and gives what the agent is told of it.
    pub(super) fn add_to(self, plan: &mut Plan) -> String {
        let output = format!("{}/agent/playwright", wire::SHARED_FOLDER);
        plan.mount(Mount::read_only(&self.folder, &self.folder));
        self.packages().into_iter().for_each(|mount| plan.mount(mount));
        let browser = match &self.program {
            Some(program) => format!("PLAYWRIGHT_MCP_EXECUTABLE_PATH={}", quoted(program)),
            None => format!("PLAYWRIGHT_BROWSERS_PATH={}", quoted(&self.folder)),
        };
        // Chromium's own sandbox needs namespaces, which ours does not hand on.
        let confined = format!(
            "export PLAYWRIGHT_MCP_SANDBOX=false PLAYWRIGHT_MCP_PROXY_SERVER=http://{PROXY} \
             PLAYWRIGHT_MCP_PROXY_BYPASS='localhost,127.0.0.1'\n"
        );
        let script = format!(
            "#!/bin/sh\nexport {browser} PLAYWRIGHT_MCP_BROWSER=chromium PLAYWRIGHT_MCP_OUTPUT_DIR={} NO_UPDATE_NOTIFIER=1\n{}exec {} \"$@\"\n",
            quoted(Path::new(&output)),
            if plan.is_confined() { &confined } else { "" },
            quoted(&self.cli),
        );
        plan.add_program("playwright-cli", script);
        format!(
            "## Browser\n\n`playwright-cli` drives a headless Chromium: start with `playwright-cli open URL`, and see \
             `playwright-cli --help`. It reaches servers that you start on `localhost`, and the hosts that this workflow \
             allows. Screenshots go to `{output}/`."
        )
    }
}
