//! All that an engine is given.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use awl_policy::engine::EngineConfig;
use awl_policy::tools::ShellAccess;
use awl_policy::{BoxFuture, Toolset};
use awl_sandbox::{Command, Output, RunLimits, Sandbox};

use crate::client::Client;
use crate::{Installed, Instructions, Transcript};

/// One run of an engine.
pub struct Session<'a> {
    pub config: &'a EngineConfig,
    pub prompt: &'a str,
    pub instructions: &'a Instructions,
    pub access: &'a Access,
    /// The model, through the proxy.
    pub model: &'a Client,
    /// The gateway's tools, with those of awl's own that the engine borrows.
    pub tools: Arc<dyn Toolset>,
    pub transcript: Transcript,
    pub sandbox: LazySandbox,
    /// Where the agent starts.
    pub workdir: PathBuf,
    /// An empty folder in the sandbox, for the engine's settings and state.
    pub home: PathBuf,
    pub installed: Option<Installed>,
    /// The model proxy's address inside the sandbox, with no path.
    pub model_url: String,
    /// The tools' MCP endpoint inside the sandbox.
    pub mcp_url: String,
}

impl Session<'_> {
    /// For an engine that can be given the repository's instructions in no other way without also reading the checkout's.
    pub(crate) fn prompt_with_instructions(&self) -> String {
        match self.instructions.text.as_str() {
            "" => self.prompt.to_owned(),
            text => format!("<repository-instructions>\n{text}\n</repository-instructions>\n\n{}", self.prompt),
        }
    }
}

/// What the workflow's `tools` let the agent do on the machine and on the provider's side.
#[derive(Clone, Debug)]
pub struct Access {
    pub shell: ShellAccess,
    pub edit: bool,
    pub web_search: bool,
    /// Whether the engine may take instructions from the checkout's files.
    pub obeys_checkout: bool,
    /// The longest that one command may run.
    pub timeout: Option<Duration>,
}

/// Why an engine did not finish its work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Failure(pub String);

impl Failure {
    pub(crate) fn new(reason: impl ToString) -> Self {
        Self(reason.to_string())
    }
}

type Starting = BoxFuture<'static, Result<Arc<Sandbox>, String>>;

/// The sandbox, which starts when it is first asked for.
#[derive(Clone)]
pub struct LazySandbox(Arc<dyn Fn() -> Starting + Send + Sync>);

impl LazySandbox {
    pub fn new(get: impl Fn() -> Starting + Send + Sync + 'static) -> Self {
        Self(Arc::new(get))
    }

    pub(crate) async fn get(&self) -> Result<Arc<Sandbox>, String> {
        (self.0)().await
    }

    pub(crate) async fn run(&self, command: Command, limits: RunLimits) -> Result<Output, String> {
        self.feed(command, Vec::new(), limits).await
    }

    /// Writes a file from inside, so that no link in its path is followed on the host.
    pub(crate) async fn write(&self, path: &Path, contents: Vec<u8>) -> Result<(), String> {
        let command = Command::new("sh").args(["-c", r#"mkdir -p -- "${1%/*}/" && cat > "$1""#, "sh"]).arg(path);
        succeeded(self.feed(command, contents, RunLimits::default()).await?).map(drop)
    }

    async fn feed(&self, command: Command, input: Vec<u8>, limits: RunLimits) -> Result<Output, String> {
        let sandbox = self.get().await?;
        let ran = tokio::task::spawn_blocking(move || sandbox.run(&command, &input, limits)).await;
        ran.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}

pub(crate) fn succeeded(output: Output) -> Result<Output, String> {
    match output.stderr.text().trim() {
        _ if output.exit.success() => Ok(output),
        "" => Err(output.exit.to_string()),
        complaint => Err(complaint.to_owned()),
    }
}
