//! What the agent said and did, in one form for every engine, and what its model calls cost.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How much of a text the live log shows. The record keeps all of it.
const SHOWN_CHARACTERS: usize = 400;
const SHOWN_LINES: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EngineEvent {
    /// The engine is about to start.
    Started {
        engine: String,
        version: Option<String>,
        provider: String,
        model: String,
    },
    /// Routing has picked a model.
    Routed {
        model: String,
        reason: String,
    },
    /// The agent's own words.
    Message {
        text: String,
    },
    ToolCall {
        id: String,
        name: String,
        arguments: Value,
    },
    /// `output` is the text that the model got back.
    ToolResult {
        id: String,
        name: String,
        ok: bool,
        output: String,
    },
    /// A line that the engine printed outside its event stream.
    Log {
        text: String,
    },
    ModelCall(ModelCall),
    /// The model proxy answered a request itself.
    ModelRefused {
        reason: String,
    },
    /// The totals of all of this stage's model calls.
    Spent {
        credits: f64,
        cap: Option<f64>,
        turns: u64,
        usage: Usage,
    },
}

/// One request to a model, as the proxy metered it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    pub model: String,
    /// The provider's HTTP status, if it answered.
    pub status: Option<u16>,
    pub usage: Usage,
    pub credits: f64,
    /// The answer broke off, or reported no usage, so its tokens were reckoned from its size.
    pub estimated: bool,
    /// The model has no known price, and was charged at the high rate.
    pub unpriced: bool,
    pub milliseconds: u64,
}

/// Tokens by class. No token is in two of `input`, `cache_read`, `cache_write`, `output` and `reasoning`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour or more, at a higher price.
    pub cache_write_hour: u64,
    pub output: u64,
    pub reasoning: u64,
    /// Web searches that the provider ran.
    pub searches: u64,
}

impl Usage {
    /// All that the model read.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn tokens(&self) -> u64 {
        self.prompt().saturating_add(self.output).saturating_add(self.reasoning)
    }
}

/// The counts come from providers and from artifacts, so no sum of them may overflow.
impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.cache_write_hour = self.cache_write_hour.saturating_add(other.cache_write_hour);
        self.output = self.output.saturating_add(other.output);
        self.reasoning = self.reasoning.saturating_add(other.reasoning);
        self.searches = self.searches.saturating_add(other.searches);
    }
}

impl EngineEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        Some(match self {
            Self::Started { engine, version: Some(version), model, .. } => format!("{engine} {version} on {model}"),
            Self::Started { engine, model, .. } => format!("{engine} on {model}"),
            Self::Routed { model, reason } => format!("chose {model}: {reason}"),
            Self::Message { text } | Self::Log { text } => excerpt(text),
            Self::ToolCall { name, arguments, .. } => match arguments["command"].as_str() {
                Some(command) => format!("→ {name}: {}", excerpt(command)),
                None => format!("→ {name} {}", excerpt(&arguments.to_string())),
            },
            Self::ToolResult { ok, output, .. } => format!("{} {}", if *ok { "←" } else { "✗" }, excerpt(output)),
            Self::ModelCall(ModelCall { status: Some(status @ 300..), model, .. }) => {
                format!("the provider answered {status} for {model}")
            }
            Self::ModelCall(_) => return None,
            Self::ModelRefused { reason } => format!("model proxy: {reason}"),
            Self::Spent { credits, cap, turns, usage } => {
                let cap = cap.map(|cap| format!(" of {cap:.0}")).unwrap_or_default();
                let calls = if *turns == 1 { "call" } else { "calls" };
                format!("spent {credits:.2}{cap} AI credits on {turns} model {calls} and {} tokens", usage.tokens())
            }
        })
    }
}

fn excerpt(text: &str) -> String {
    let text = text.trim();
    let by_lines = text.match_indices('\n').nth(SHOWN_LINES - 1).map(|(at, _)| at);
    let by_length = text.char_indices().nth(SHOWN_CHARACTERS).map(|(at, _)| at);
    match by_lines.into_iter().chain(by_length).min() {
        Some(end) => format!("{} … ({} more bytes)", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}
