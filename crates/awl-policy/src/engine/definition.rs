//! Engines that a workflow defines or imports.

use awl_syntax::{Config, Map, Node};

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
    pub id: Option<super::Provider>,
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
    #[config(hidden)]
    pub secret_strategy: Option<String>,
    #[config(hidden)]
    pub supported_env_var_keys: Vec<String>,
    #[config(hidden)]
    pub capabilities: Option<Node>,
    #[config(hidden)]
    pub plugins: Option<Node>,
    #[config(hidden)]
    pub harness_script: Option<String>,
    #[config(hidden)]
    pub log_parser: Option<String>,
    #[config(hidden)]
    pub network: Option<Node>,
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
    #[config(hidden)]
    pub step_name: Option<String>,
    #[config(hidden)]
    pub include_node_setup: bool,
    #[config(hidden)]
    pub cooldown: Option<Node>,
    #[config(hidden)]
    pub verify_command: Option<String>,
    #[config(hidden)]
    pub verify_step_name: Option<String>,
    #[config(hidden)]
    pub docs_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct ConfigFile {
    /// Its path, from the workspace or from `~/`.
    #[config(required)]
    pub path: String,
    /// Its text. `{model-url}` and `{mcp-url}` stand for the gateway's addresses.
    pub content: String,
    /// `json-merge` adds the MCP servers to it when both have the same path.
    pub merge_strategy: Option<MergeStrategy>,
    #[config(hidden)]
    pub step_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum MergeStrategy {
    JsonMerge,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct McpFile {
    /// The path of a JSON file that gets an `mcpServers` object.
    pub config_path: Option<String>,
    #[config(hidden)]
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
    /// The variable that gets the path of the MCP file.
    pub mcp_config_env_var: Option<String>,
    /// The option that is followed by that path.
    pub mcp_config_flag: Option<String>,
    #[config(hidden)]
    pub provider_env_mode: Option<String>,
    #[config(hidden)]
    pub step_name: Option<String>,
    #[config(hidden)]
    pub write_timestamp: bool,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Manifest {
    /// Files.
    pub files: Vec<String>,
    /// Folders, each ending in `/`.
    pub path_prefixes: Vec<String>,
}
