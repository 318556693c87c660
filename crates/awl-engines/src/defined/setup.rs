//! What happens in the sandbox before a defined engine starts: its install scripts, and its settings files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use awl_policy::engine::{Behaviors, ConfigFile, HELPER_MODULES, Provider};
use awl_sandbox::{Command, RunLimits};
use awl_syntax::Map;
use serde_json::json;

use crate::Session;
use crate::cli::{PLACEHOLDER_KEY, SERVER, merge};
use crate::session::succeeded;

const STEP_TIME: Duration = Duration::from_secs(600);

pub(super) struct Setup<'a> {
    session: &'a Session<'a>,
    behaviors: &'a Behaviors,
    /// What `~` stands for.
    home: PathBuf,
    /// For each step, and for the engine.
    pub(super) env: Map<String>,
}

impl<'a> Setup<'a> {
    pub(super) async fn new(session: &'a Session<'a>, behaviors: &'a Behaviors) -> Result<Self, String> {
        let mut setup = Self { session, behaviors, home: PathBuf::new(), env: Map::new() };
        let own = behaviors.execution.env.iter().map(|(name, value)| (name.clone(), setup.with_addresses(value)));
        setup.env = own.chain(session.config.env.clone()).collect();
        let found = setup.run(Command::new("sh").args(["-c", r#"printf '%s\n%s' "$HOME" "$PATH""#])).await?;
        let (home, path) = found.split_once('\n').unwrap_or_default();
        setup.home = home.into();
        let programs = session.installed.as_ref().and_then(|installed| installed.program.parent());
        setup.env.extend(programs.map(|programs| ("PATH".into(), format!("{}:{path}", programs.display()))));
        setup.env.extend(variables(session).into_iter().map(|(name, value)| (name.into(), value)));
        Ok(setup)
    }

    /// The package was unpacked without its scripts. What they change lasts only for this run.
    pub(super) async fn finish_installation(&self) -> Result<(), String> {
        let Some((installation, installed)) = self.behaviors.installation.as_ref().zip(self.session.installed.as_ref())
        else {
            return Ok(());
        };
        if installation.post_install_scripts {
            let rebuild =
                Command::new("npm").args(["rebuild", "--ignore-scripts=false", "--prefix"]).arg(&installed.folder);
            self.run(rebuild).await.map_err(|error| format!("its install scripts failed: {error}"))?;
        }
        if let Some(script) = &installation.verify_command {
            let verify = Command::new("bash").args(["-e", "-c", script]);
            self.run(verify).await.map_err(|error| format!("`verify-command` failed: {error}"))?;
        }
        Ok(())
    }

    /// Gives the path of the file that names the tools' server, if the engine has an MCP client.
    pub(super) async fn write_settings(&self) -> Result<Option<String>, String> {
        let (mcp, file) = (&self.behaviors.mcp, self.behaviors.config_file.as_ref());
        let usual = self.session.home.join("mcp.json");
        let servers_path = mcp.config_path.as_deref().map_or_else(|| usual.clone(), |path| self.place(path));
        if self.session.config.mcp.is_on() {
            let servers = json!({"mcpServers": {SERVER: {"type": "http", "url": self.session.mcp_url}}}).to_string();
            self.write(if mcp.config_adapter.is_some() { &usual } else { &servers_path }, servers).await?;
            if let Some(adapter) = &mcp.config_adapter {
                self.adapt(adapter, &usual).await.map_err(|error| format!("`config-adapter` failed: {error}"))?;
            }
        }
        if let Some(file) = file {
            self.write_config(file).await?;
        }
        Ok(self.session.config.mcp.is_on().then(|| servers_path.display().to_string()))
    }

    async fn adapt(&self, adapter: &str, servers: &Path) -> Result<(), String> {
        let address = self.session.mcp_url.split('/').nth(2).unwrap_or_default();
        let (host, port) = address.rsplit_once(':').unwrap_or_default();
        let node = Command::new("node").arg(self.write_script("adapter.cjs", adapter).await?);
        let node =
            node.envs([("MCP_GATEWAY_DOMAIN", host), ("MCP_GATEWAY_HOST_DOMAIN", host), ("MCP_GATEWAY_PORT", port)]);
        self.run(node.envs([("MCP_GATEWAY_OUTPUT", servers)])).await.map(drop)
    }

    async fn write_config(&self, file: &ConfigFile) -> Result<(), String> {
        let (path, content) = (self.place(&file.path), self.with_addresses(&file.content));
        if file.merge_strategy.is_none() {
            return self.write(&path, content).await;
        }
        let own =
            serde_json::from_str(&content).map_err(|error| format!("`config-file.content` is not JSON: {error}"))?;
        let mut all = match self.run(Command::new("cat").arg(&path)).await {
            Ok(present) => {
                serde_json::from_str(&present).map_err(|error| format!("{} is not JSON: {error}", file.path))?
            }
            Err(_) => json!({}),
        };
        merge(&mut all, own);
        self.write(&path, all.to_string()).await
    }

    /// Puts a script beside the modules that it may import, and gives its path.
    pub(super) async fn write_script(&self, name: &str, script: &str) -> Result<PathBuf, String> {
        let folder = self.session.home.join("scripts");
        for module in HELPER_MODULES.iter().filter(|module| script.contains(**module)) {
            self.write(&folder.join(module), include_str!("helpers.cjs").into()).await?;
        }
        self.write(&folder.join(name), script.into()).await.map(|()| folder.join(name))
    }

    fn place(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.session.workdir.join(path), |path| self.home.join(path))
    }

    fn with_addresses(&self, text: &str) -> String {
        text.replace("{model-url}", &self.session.model_url).replace("{mcp-url}", &self.session.mcp_url)
    }

    async fn write(&self, path: &Path, text: String) -> Result<(), String> {
        self.session.sandbox.write(path, text.into_bytes()).await
    }

    async fn run(&self, command: Command) -> Result<String, String> {
        let command = command.envs(self.env.clone()).current_dir(&self.session.workdir);
        let output = self.session.sandbox.run(command, RunLimits { time: STEP_TIME, ..RunLimits::default() }).await?;
        Ok(succeeded(output)?.stdout.text())
    }
}

/// How the engine finds the model proxy, by the names of the providers' SDKs and by gh-aw's.
fn variables(session: &Session<'_>) -> Vec<(&'static str, String)> {
    let (url, provider) = (&session.model_url, session.model.provider);
    let (url_name, version, key_name) = match provider {
        Provider::Anthropic => ("ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY"),
        Provider::Google => ("GOOGLE_GEMINI_BASE_URL", "", "GEMINI_API_KEY"),
        Provider::OpenAi | Provider::Copilot => ("OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY"),
    };
    let mut variables = vec![
        (url_name, format!("{url}{version}")),
        (key_name, PLACEHOLDER_KEY.into()),
        ("AWL_PROXY_URL", url.clone()),
        ("AWF_REFLECT_ENABLED", "1".into()),
        ("GH_AW_LLM_PROVIDER", if provider == Provider::Copilot { "github" } else { provider.name() }.into()),
    ];
    variables.extend(session.config.version.clone().map(|version| ("GH_AW_ENGINE_VERSION", version)));
    variables.extend(session.access.timeout.map(|limit| ("GH_AW_TOOL_TIMEOUT", limit.as_secs().to_string())));
    variables
}
