//! What every source of tools offers, whether an agent calls it over MCP or from our own loop.

use serde_json::Value as Json;

pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

pub trait Toolset: Send + Sync {
    fn tools(&self) -> Vec<Tool>;

    /// A refusal is a reply too: its text tells the agent what to do instead.
    fn call<'a>(&'a self, name: &'a str, arguments: Json) -> BoxFuture<'a, Reply>;

    /// Whether it takes calls under a name that it does not list, such as an older spelling.
    fn also_answers(&self, _name: &str) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Json,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub ok: bool,
    pub text: String,
    /// An MCP server's whole result, where it holds more than text.
    pub raw: Option<Json>,
}

impl Reply {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { ok: true, text: text.into(), raw: None }
    }

    pub fn error(text: impl std::fmt::Display) -> Self {
        Self { ok: false, text: text.to_string(), raw: None }
    }
}

impl<E: std::fmt::Display> From<Result<String, E>> for Reply {
    fn from(result: Result<String, E>) -> Self {
        result.map_or_else(Self::error, Self::ok)
    }
}
