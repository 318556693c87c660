//! Requests and replies, apart from their wire format.

use std::time::Duration;

use awl_syntax::Config;
use serde_json::Value;

/// What a request is for, judged by the tools that it offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Agent,
    /// It offers the `verdict` tool.
    Detection,
    /// It offers no tools: an engine asking for a title or a summary.
    Other,
}

/// Token counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub struct Usage {
    /// Input tokens that were not read from the cache.
    pub input: u64,
    /// Input tokens that were read from the cache.
    pub cached: u64,
    /// Output tokens.
    pub output: u64,
}

impl Usage {
    pub(super) fn estimate(bytes: usize) -> u64 {
        bytes.div_ceil(4) as u64
    }
}

/// What a tool call gave back to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    pub text: String,
    /// Only the Anthropic and Gemini protocols can say so.
    pub is_error: bool,
}

/// A tool's name, and the group that the Responses protocol lists it under.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Tool {
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

impl Tool {
    pub(super) fn plain(name: impl Into<String>) -> Self {
        Self { namespace: None, name: name.into() }
    }
}

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) model: String,
    pub(super) stream: bool,
    pub(super) wants_stream_usage: bool,
    pub(super) tools: Vec<Tool>,
    pub(super) prompt: Vec<String>,
    pub(super) results: Vec<ToolResult>,
}

impl Conversation {
    /// Starts from the fields that all protocols but Gemini's share.
    pub(super) fn new(body: &Value) -> Self {
        Self { model: text(&body["model"]), stream: body["stream"] == true, ..Self::default() }
    }

    pub(super) fn verdict_tool(&self) -> Option<&Tool> {
        self.tools
            .iter()
            .find(|tool| tool.name == "verdict" || (self.tools.len() == 1 && tool.name.ends_with("verdict")))
    }

    pub(super) fn purpose(&self) -> Purpose {
        match self.verdict_tool() {
            Some(_) => Purpose::Detection,
            None if self.tools.is_empty() => Purpose::Other,
            None => Purpose::Agent,
        }
    }
}

#[derive(Default)]
pub(super) struct Answer {
    pub(super) text: Option<String>,
    pub(super) call: Option<(Tool, Value)>,
    pub(super) usage: Usage,
    pub(super) delay: Option<Duration>,
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, of a block with `text`, or of a list of either.
pub(super) fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n"),
        Value::Object(block) => block.get("text").map(text).unwrap_or_default(),
        _ => String::new(),
    }
}
