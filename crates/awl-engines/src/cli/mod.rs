//! What all command-line engines share.

mod launch;
mod process;

use awl_gateway::model::Protocol;
use awl_policy::BoxFuture;
use awl_policy::engine::EngineConfig;
use serde_json::Value;

pub(crate) use self::launch::{Launch, PLACEHOLDER_KEY, SERVER, TOOL_TIMEOUT};
pub(crate) use self::process::run;
use crate::install::Pin;
use crate::tools::Borrowed;
use crate::{Access, Engine, Failure, Package, Session, Transcript};

/// An engine that is a program on npm, and prints its events as lines of JSON.
pub(crate) trait Cli: Sync {
    const PIN: Pin;

    /// See [`Engine::protocol`].
    const PROTOCOL: Option<Protocol> = None;

    type Reader: Reader + Default;

    /// See [`Engine::borrows`].
    fn borrows(access: &Access) -> Borrowed {
        Borrowed::usual(access)
    }

    fn launch(session: &Session<'_>) -> impl Future<Output = Result<Launch, Failure>> + Send;
}

impl<T: Cli> Engine for T {
    fn id(&self) -> &'static str {
        T::PIN.id
    }

    fn package(&self, config: &EngineConfig) -> Option<Package> {
        Some(T::PIN.package(config))
    }

    fn protocol(&self) -> Option<Protocol> {
        T::PROTOCOL
    }

    fn borrows(&self, access: &Access) -> Borrowed {
        T::borrows(access)
    }

    fn run<'a>(&'a self, session: &'a Session<'a>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async { run(session, T::launch(session).await?, &mut T::Reader::default()).await })
    }
}

/// What an engine's own events say of its run. Its exit status alone is not enough: several exit with 0 after their
/// tools failed to load or the provider failed.
#[derive(Debug, Default)]
pub(crate) struct Verdict {
    /// Whether its closing event has come.
    pub(crate) finished: bool,
    pub(crate) failure: Option<String>,
}

impl Verdict {
    pub(crate) fn fail(&mut self, reason: &str) {
        self.failure = Some(reason.trim().to_owned());
    }
}

/// Turns one engine's events into the common ones.
pub(crate) trait Reader: Send {
    fn event(&mut self, event: &Value, transcript: &Transcript, verdict: &mut Verdict);

    /// A line of standard output that is not JSON.
    fn text(&mut self, line: &str, transcript: &Transcript) {
        transcript.log(line);
    }

    /// Called once no more lines will come.
    fn end(&mut self, _: &Transcript, _: &mut Verdict) {}
}

/// The text of a tool's result, which engines give as text or as a list of MCP content blocks.
pub(crate) fn content_text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        _ => String::new(),
    }
}

/// A tool's name without the engine's prefix for the gateway, and `shell` for any engine's shell.
pub(crate) fn common_name(name: &str) -> &str {
    let plain = [("mcp__", "__"), ("mcp_", "_"), ("", "-")]
        .into_iter()
        .find_map(|(before, after)| name.strip_prefix(before)?.strip_prefix(SERVER)?.strip_prefix(after));
    plain.unwrap_or(if matches!(name, "Bash" | "bash" | "run_shell_command") { "shell" } else { name })
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Lays `more` over `settings`, object by object.
pub(crate) fn merge(settings: &mut Value, more: Value) {
    match (settings, more) {
        (Value::Object(settings), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(settings.entry(key).or_insert(Value::Null), value));
        }
        (setting, value) => *setting = value,
    }
}

/// The names in each group whose condition holds.
pub(crate) fn chosen<const N: usize>(groups: [(bool, &[&'static str]); N]) -> Vec<&'static str> {
    groups.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, names)| names).copied().collect()
}
