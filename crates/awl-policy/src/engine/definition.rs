//! Engines that a workflow defines or imports.

use awl_syntax::{Config, Map, Node};

use crate::network::Destination;

/// The modules of gh-aw's that a definition's scripts may import.
pub const HELPER_MODULES: [&str; 4] =
    ["awf_reflect.cjs", "convert_gateway_config_shared.cjs", "parse_opencode_log.cjs", "process_runner.cjs"];

/// The keys of `engine` that the compiler folds into the others, or reports. None of them reaches the Policy.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Definition {
    /// The engine's name in messages.
    pub display_name: Option<String>,
    /// What the engine is.
    pub description: Option<String>,
    /// Whether its definition may still change.
    pub experimental: bool,
    /// The known engine that this definition runs.
    pub runtime_id: Option<String>,
    /// The known engine that this definition runs, with its version.
    pub runtime: Option<Runtime>,
    /// The provider that this definition calls.
    pub provider: Option<DefinedProvider>,
    #[config(hidden)]
    pub detection_engine: Option<Node>,
    #[config(hidden)]
    pub gh_skill_agent_name: Option<Node>,
    #[config(hidden)]
    pub token_weights: Option<Node>,
    #[config(hidden)]
    pub checksums_sha256: Option<Node>,
    #[config(hidden)]
    pub cooldown: Option<Node>,
    #[config(hidden)]
    pub options: Option<Node>,
    #[config(hidden)]
    pub copilot_sdk: Option<Node>,
    #[config(hidden)]
    pub driver: Option<Node>,
    #[config(hidden)]
    pub dynamic_workflows: Option<Node>,
    #[config(hidden)]
    pub extensions: Option<Node>,
    /// The definition's default model.
    #[config(rename = "models")]
    pub offered: Option<Offered>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Offered {
    /// The model to use when the workflow names none.
    pub default: Option<String>,
    /// The only models that the engine can use.
    pub supported: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Runtime {
    /// The engine.
    #[config(required)]
    pub id: String,
    /// Its version.
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct DefinedProvider {
    /// Whose protocol it speaks.
    #[config(shorthand, alias = "name")]
    pub id: Option<String>,
    /// The model.
    pub model: Option<String>,
    /// Its key.
    pub auth: ProviderKey,
    #[config(hidden)]
    pub request: Option<Node>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct ProviderKey {
    /// The name of the secret that holds the key.
    pub secret: Option<String>,
    /// How the key is sent.
    pub strategy: Option<Strategy>,
    /// The header that carries it.
    pub header_name: Option<String>,
    #[config(hidden)]
    pub token_url: Option<Node>,
    #[config(hidden)]
    pub client_id: Option<Node>,
    #[config(hidden)]
    pub client_secret: Option<Node>,
    #[config(hidden)]
    pub token_field: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Strategy {
    ApiKey,
    Bearer,
    OauthClientCredentials,
}

/// How to install, configure and start an engine.
#[derive(Clone, Debug, PartialEq, Config)]
pub struct Behaviors {
    /// The package to install. Without it, the command must be on `PATH`.
    pub installation: Option<Installation>,
    /// A file to write before the engine starts.
    pub config_file: Option<ConfigFile>,
    /// Where the engine reads its MCP servers.
    pub mcp: McpFile,
    /// The command line.
    #[config(required)]
    pub execution: Execution,
    /// The repository's files that instruct or configure the engine.
    pub manifest: Manifest,
    /// The hosts that the engine itself needs.
    pub network: EngineNetwork,
    /// A Node script that starts the engine. It gets the command line as its arguments, with no prompt.
    pub harness_script: Option<String>,
    /// With `universal-llm-consumer`, the engine is told its model as `provider/model`.
    pub secret_strategy: Option<SecretStrategy>,
    #[config(hidden)]
    pub supported_env_var_keys: Option<Node>,
    #[config(hidden)]
    pub capabilities: Option<Node>,
    #[config(hidden)]
    pub plugins: Option<Node>,
    #[config(hidden)]
    pub durable: Option<Node>,
    #[config(hidden)]
    pub output_files: Option<Node>,
    #[config(hidden)]
    pub log_parser: Option<Node>,
}

impl Behaviors {
    /// For the compiler: moves out the hosts to add to `network.allowed`.
    pub fn take_hosts(&mut self) -> impl Iterator<Item = Destination> + use<> {
        // That is the name of gh-aw's gateway. awl's is on the sandbox's own loopback.
        std::mem::take(&mut self.network).defaults.into_iter().filter(|host| host.to_string() != "host.docker.internal")
    }

    /// Takes out what has no effect, and the names of steps that awl does not have.
    pub(super) fn drop_unused(&mut self) {
        let execution = &mut self.execution;
        let mut unused = vec![
            &mut self.supported_env_var_keys,
            &mut self.capabilities,
            &mut self.plugins,
            &mut self.durable,
            &mut self.output_files,
            &mut self.log_parser,
            &mut execution.provider_env_mode,
            &mut execution.step_name,
            &mut execution.write_timestamp,
            &mut execution.protected_session_capture,
        ];
        unused.extend(self.config_file.as_mut().map(|file| &mut file.step_name));
        if let Some(Installation { step_name, verify_step_name, docs_url, include_node_setup, cooldown, .. }) =
            &mut self.installation
        {
            unused.extend([step_name, verify_step_name, docs_url, include_node_setup, cooldown]);
        }
        unused.into_iter().for_each(|setting| *setting = None);
    }
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct EngineNetwork {
    /// Added to `network.allowed`.
    pub defaults: Vec<Destination>,
    #[config(hidden)]
    pub provider_domains: Option<Node>,
    #[config(hidden)]
    pub default_provider: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum SecretStrategy {
    UniversalLlmConsumer,
    GeminiApiKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum PackageManager {
    Npm,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Installation {
    /// Always `npm`. Install anything else in a step.
    #[config(default = PackageManager::Npm)]
    pub package_manager: PackageManager,
    /// The package.
    #[config(required)]
    pub package_name: String,
    /// Its version, unless `engine.version` gives one.
    pub version: Option<String>,
    /// The command that it provides. The default is `execution.command-name`.
    pub binary_name: Option<String>,
    /// Runs the package's install scripts, inside the sandbox.
    pub post_install_scripts: bool,
    /// A command that must succeed in the sandbox before the engine starts.
    pub verify_command: Option<String>,
    #[config(hidden)]
    pub step_name: Option<Node>,
    #[config(hidden)]
    pub verify_step_name: Option<Node>,
    #[config(hidden)]
    pub docs_url: Option<Node>,
    #[config(hidden)]
    pub include_node_setup: Option<Node>,
    #[config(hidden)]
    pub cooldown: Option<Node>,
    #[config(hidden)]
    pub requirements: Option<Node>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct ConfigFile {
    /// Its path, from the workspace or from `~/`.
    #[config(required)]
    pub path: String,
    /// Its text. `{model-url}` and `{mcp-url}` stand for the gateway's addresses.
    pub content: String,
    /// `json-merge` lays it over the JSON that is already at that path, such as the MCP servers.
    pub merge_strategy: Option<MergeStrategy>,
    #[config(hidden)]
    pub step_name: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum MergeStrategy {
    JsonMerge,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct McpFile {
    /// The path of a JSON file that gets an `mcpServers` object.
    pub config_path: Option<String>,
    /// A Node script that writes that file in the engine's own form, from the one that `MCP_GATEWAY_OUTPUT` names.
    pub config_adapter: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Execution {
    /// The program. The prompt is its last argument, and also in the file that `GH_AW_PROMPT` names.
    #[config(required)]
    pub command_name: String,
    /// Its first arguments.
    pub args: Vec<String>,
    /// More variables for it.
    pub env: Map<String>,
    /// The variable that gets the model's name.
    pub model_env_var: Option<String>,
    /// What stands before `/` in that name.
    pub model_env_provider_prefix: Option<String>,
    /// The option that is followed by that name.
    pub model_flag: Option<String>,
    /// The variable that gets the path of the MCP file.
    pub mcp_config_env_var: Option<String>,
    /// The option that is followed by that path.
    pub mcp_config_flag: Option<String>,
    #[config(hidden)]
    pub provider_env_mode: Option<Node>,
    #[config(hidden)]
    pub step_name: Option<Node>,
    #[config(hidden)]
    pub write_timestamp: Option<Node>,
    #[config(hidden)]
    pub protected_session_capture: Option<Node>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Manifest {
    /// Files.
    pub files: Vec<String>,
    /// Folders, each ending in `/`.
    pub path_prefixes: Vec<String>,
}
