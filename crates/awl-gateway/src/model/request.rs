//! A request to a model. What goes upstream is written afresh from the checked value, so the provider cannot read
//! the bytes differently than the checks did.

use awl_record::events::engine::Usage;
use serde_json::{Value, json};

use super::Protocol;
use super::route::Call;
use super::tally::estimate_tokens;

/// A parsed value takes many times the memory of its text.
const VALUE_LIMIT: usize = 1_000_000;

/// Assumed when a request sets no limit on its output.
const LONGEST_OUTPUT: u64 = 128_000;

#[derive(Debug)]
pub(super) struct ModelRequest {
    pub(super) call: Call,
    pub(super) body: Value,
    pub(super) size: usize,
}

impl ModelRequest {
    pub(super) fn parse(call: Call, bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > VALUE_LIMIT && memchr::memchr2_iter(b',', b'{', bytes).count() > VALUE_LIMIT {
            return Err("the request has too many parts".into());
        }
        let mut body: Value = serde_json::from_slice(bytes)
            .or_else(|_| serde_json::from_slice(&without_lone_surrogates(bytes)))
            .map_err(|error| format!("the request is not JSON: {error}"))?;
        let fields = body.as_object_mut().ok_or("the request is not a JSON object")?;
        if let Some(name) = fields.keys().find(|name| name.eq_ignore_ascii_case("model") && *name != "model") {
            return Err(format!("`{name}` is not a field of the request"));
        }
        if call.protocol == Protocol::Gemini {
            fields.shift_remove("model");
        }
        if call.protocol == Protocol::Chat && fields.get("stream") == Some(&Value::Bool(true)) {
            // Without this the stream reports no usage.
            fields.insert("stream_options".into(), json!({"include_usage": true}));
        }
        Ok(Self { call, body, size: bytes.len() })
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.call.path_model.as_deref().or(self.body["model"].as_str())
    }

    pub(super) fn set_model(&mut self, model: &str) {
        match &mut self.call.path_model {
            Some(in_path) => model.clone_into(in_path),
            None => self.body["model"] = model.into(),
        }
    }

    fn turns_key(&self) -> &'static str {
        match self.call.protocol {
            Protocol::Messages | Protocol::Chat => "messages",
            Protocol::Responses => "input",
            Protocol::Gemini => "contents",
        }
    }

    /// Whether the model has already spoken in this conversation.
    pub(super) fn continues(&self) -> bool {
        let by_model = |turn: &Value| {
            matches!(turn["role"].as_str(), Some("assistant" | "model")) || turn.get("call_id").is_some()
        };
        self.body[self.turns_key()].as_array().is_some_and(|turns| turns.iter().any(by_model))
    }

    /// The most that this request can use.
    pub(super) fn ceiling(&self) -> Usage {
        let (body, config) = (&self.body, &self.body["generationConfig"]);
        let limits = [
            &body["max_tokens"],
            &body["max_completion_tokens"],
            &body["max_output_tokens"],
            &config["maxOutputTokens"],
        ];
        let output = limits.into_iter().filter_map(Value::as_u64).filter(|limit| *limit > 0).max();
        let answers = body["n"].as_u64().max(config["candidateCount"].as_u64()).unwrap_or(1).clamp(1, 128);
        let output = output.unwrap_or(LONGEST_OUTPUT).min(10 * LONGEST_OUTPUT) * answers;
        Usage { cache_write: estimate_tokens(self.size), output, ..Usage::default() }
    }

    /// How many times the list price the provider takes for the service that is asked for.
    pub(super) fn surcharge(&self) -> f64 {
        match (self.body["speed"].as_str(), self.body["service_tier"].as_str()) {
            (None | Some("standard"), None | Some("auto" | "default" | "flex" | "standard_only")) => 1.0,
            (None | Some("standard"), Some("priority" | "fast")) => 2.0,
            _ => 6.0,
        }
    }

    /// Adds a note at the very end, where it leaves the cached prefix as it was. A request that offers no tools has no
    /// way to act on one.
    pub(super) fn add_note(&mut self, note: &str) {
        let (protocol, key) = (self.call.protocol, self.turns_key());
        if !self.continues() || (protocol != Protocol::Responses && self.body.get("tools").is_none()) {
            return;
        }
        let Some(Value::Array(turns)) = self.body.get_mut(key) else { return };
        let last = turns.last_mut().filter(|last| last["role"] == "user");
        match protocol {
            Protocol::Chat | Protocol::Responses => turns.push(json!({"role": "user", "content": note})),
            Protocol::Gemini => turns.push(json!({"role": "user", "parts": [{"text": note}]})),
            Protocol::Messages => match last.and_then(|last| last.get_mut("content")) {
                Some(Value::Array(blocks)) => blocks.push(json!({"type": "text", "text": note})),
                _ => turns.push(json!({"role": "user", "content": note})),
            },
        }
    }
}

/// JavaScript engines cut text in the middle of a surrogate pair, which no Rust string can hold.
fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (json.to_vec(), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at += 10,
            (Some(0xD800..0xE000), _) => mended[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(protocol: Protocol, body: &str) -> Result<ModelRequest, String> {
        ModelRequest::parse(Call { protocol, action: "", path_model: None, query: None }, body.as_bytes())
    }

    #[test]
    fn a_chat_stream_always_reports_usage() {
        let request = parse(Protocol::Chat, r#"{"stream": true, "stream_options": {"include_usage": false}}"#).unwrap();
        assert_eq!(request.body["stream_options"], json!({"include_usage": true}));
    }

    #[test]
    fn a_model_named_twice_goes_upstream_once() {
        let request = parse(Protocol::Messages, r#"{"model": "dear", "model": "cheap"}"#).unwrap();
        assert_eq!(request.body.to_string(), r#"{"model":"cheap"}"#);
        assert!(parse(Protocol::Messages, r#"{"model": "cheap", "Model": "dear"}"#).is_err());
    }

    #[test]
    fn a_request_of_countless_parts_is_refused_unparsed() {
        let body = format!(r#"{{"a": [{}0]}}"#, "0,".repeat(VALUE_LIMIT));
        assert_eq!(parse(Protocol::Chat, &body).unwrap_err(), "the request has too many parts");
    }

    #[test]
    fn half_a_surrogate_pair_is_mended() {
        let request = parse(Protocol::Chat, r#"{"a": "\ud83d\ude00 \ud83d \\ud83d"}"#).unwrap();
        assert_eq!(request.body["a"], "😀 \u{fffd} \\ud83d");
    }

    #[test]
    fn a_note_follows_the_tool_results() {
        let body = json!({"tools": [], "messages": [{"role": "assistant"}, {"role": "user", "content": [1]}]});
        let mut request = parse(Protocol::Messages, &body.to_string()).unwrap();
        request.add_note("hurry");
        assert_eq!(request.body["messages"][1]["content"], json!([1, {"type": "text", "text": "hurry"}]));
    }
}
