//! A model server that plays a script, in the protocols of four providers.

mod anthropic;
mod chat;
mod conversation;
mod gemini;
mod naming;
mod responses;
mod script;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{Method, StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use self::conversation::{Answer, Conversation};
pub use self::conversation::{Purpose, ToolResult, Usage};
pub use self::script::{Detector, Script, Turn};
use crate::Error;
use crate::server::{Incoming, Port, Server, header, lock};

/// The wire format of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    Chat,
    Responses,
    Gemini,
}

/// One request for a completion, as the model saw it.
#[derive(Clone, Debug)]
pub struct ModelRequest {
    pub protocol: Protocol,
    pub purpose: Purpose,
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub model: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The text of the system and user messages.
    pub prompt: String,
    /// What each tool call so far gave back.
    pub results: Vec<ToolResult>,
    pub status: u16,
    /// What the reply reported; nothing if the request was refused.
    pub usage: Usage,
}

/// A scripted model on a loopback port. It stops when dropped.
pub struct ScriptedModel {
    url: String,
    stage: Arc<Stage>,
    _server: Server,
}

struct Stage {
    script: Script,
    requests: Mutex<Vec<ModelRequest>>,
}

impl ScriptedModel {
    pub fn start(script: Script) -> Result<Self, Error> {
        let port = Port::bind(0).map_err(Error::Listen)?;
        let url = format!("http://{}", port.address);
        let stage = Arc::new(Stage { script, requests: Mutex::default() });
        let shared = Arc::clone(&stage);
        let server = port.serve(move |request| Arc::clone(&shared).handle(request)).map_err(Error::Listen)?;
        Ok(Self { url, stage, _server: server })
    }

    /// The base address, without `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        lock(&self.stage.requests).clone()
    }

    /// The tokens reported over all requests.
    pub fn usage(&self) -> Usage {
        lock(&self.stage.requests).iter().fold(Usage::default(), |total, request| Usage {
            input: total.input + request.usage.input,
            cached: total.cached + request.usage.cached,
            output: total.output + request.usage.output,
        })
    }

    /// What the agent's tool calls gave back, as of its last request.
    pub fn results(&self) -> Vec<ToolResult> {
        let requests = lock(&self.stage.requests);
        let last = requests.iter().rfind(|request| request.purpose == Purpose::Agent);
        last.map(|request| request.results.clone()).unwrap_or_default()
    }
}

impl Stage {
    async fn handle(self: Arc<Self>, request: Incoming) -> Response {
        let path = request.uri().path();
        let admitted = self.admit(&request);
        let Some(protocol) = Protocol::of(path).filter(|_| request.method() == Method::POST) else {
            return admitted.map_or_else(|(status, why)| refuse(status, why), |()| auxiliary(&request));
        };
        let Ok(body) = serde_json::from_slice::<Value>(request.body()) else {
            return refuse(StatusCode::BAD_REQUEST, "the body is not JSON");
        };
        let conversation = protocol.read(path, &body);
        let (attempt, played) = {
            let requests = lock(&self.requests);
            let same_step = |seen: &&ModelRequest| {
                seen.purpose == conversation.purpose() && seen.results.len() == conversation.results.len()
            };
            (requests.iter().filter(same_step).count(), requests.len())
        };
        let answer = admitted.and_then(|()| self.script.answer(&conversation, attempt, request.body().len()));
        let response = match &answer {
            Ok(answer) => protocol.write(&conversation, answer, played),
            Err((status, why)) => refuse(*status, why),
        };
        let headers = request.headers().iter();
        lock(&self.requests).push(ModelRequest {
            protocol,
            purpose: conversation.purpose(),
            path: path.to_owned(),
            headers: headers.map(|(name, value)| (name.to_string(), lossy(value.as_bytes()))).collect(),
            body,
            model: conversation.model,
            tools: conversation.tools.into_iter().map(|tool| tool.name).collect(),
            prompt: conversation.prompt.join("\n"),
            results: conversation.results,
            status: response.status().as_u16(),
            usage: answer.as_ref().map(|answer| answer.usage).unwrap_or_default(),
        });
        if let Some(delay) = answer.ok().and_then(|answer| answer.delay) {
            tokio::time::sleep(delay).await;
        }
        response
    }

    fn admit(&self, request: &Incoming) -> Result<(), (StatusCode, &'static str)> {
        let bearer = header(request, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let key = header(request, "x-api-key").or(header(request, "x-goog-api-key")).or(bearer);
        let known = |key: &str| self.script.keys.is_empty() || self.script.keys.iter().any(|known| known == key);
        if !key.is_some_and(|key| !key.is_empty() && known(key)) {
            return Err((StatusCode::UNAUTHORIZED, "invalid API key"));
        }
        // Only Copilot's API has no version in its paths.
        if !request.uri().path().contains("/v1") && header(request, "copilot-integration-id").is_none() {
            return Err((StatusCode::BAD_REQUEST, "missing Copilot-Integration-Id header"));
        }
        Ok(())
    }
}

impl Protocol {
    fn of(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Anthropic),
            ("/chat/completions", Self::Chat),
            ("/responses", Self::Responses),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
        ];
        endings.into_iter().find_map(|(ending, protocol)| path.ends_with(ending).then_some(protocol))
    }

    fn read(self, path: &str, body: &Value) -> Conversation {
        match self {
            Self::Anthropic => anthropic::read(body),
            Self::Chat => chat::read(body),
            Self::Responses => responses::read(body),
            Self::Gemini => gemini::read(path, body),
        }
    }

    fn write(self, asked: &Conversation, answer: &Answer, serial: usize) -> Response {
        let whole = match self {
            Self::Anthropic => anthropic::message(asked, answer, serial),
            Self::Chat => chat::completion(asked, answer, serial),
            Self::Responses => responses::response(asked, answer, serial),
            Self::Gemini => gemini::content(asked, answer),
        };
        if !asked.stream {
            return Json(whole).into_response();
        }
        let events = match self {
            Self::Anthropic => anthropic::events(whole),
            Self::Chat => chat::chunks(whole, asked),
            Self::Responses => responses::events(whole),
            Self::Gemini => vec![whole],
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let end = (self == Self::Chat).then(|| "data: [DONE]\n\n".to_owned());
        ([(CONTENT_TYPE, "text/event-stream")], events.iter().map(frame).chain(end).collect::<String>()).into_response()
    }
}

/// The requests that engines make besides completions.
fn auxiliary(request: &Incoming) -> Response {
    let (path, tokens) = (request.uri().path(), Usage::estimate(request.body().len()));
    if path.ends_with("/models") {
        let model = json!({"id": "scripted", "object": "model", "type": "model", "display_name": "Scripted"});
        Json(json!({"object": "list", "data": [model], "has_more": false})).into_response()
    } else if path.ends_with("/count_tokens") {
        Json(json!({"input_tokens": tokens})).into_response()
    } else if path.ends_with(":countTokens") {
        Json(json!({"totalTokens": tokens})).into_response()
    } else if path.ends_with("/responses") {
        refuse(StatusCode::UPGRADE_REQUIRED, "WebSocket is not served")
    } else {
        refuse(StatusCode::NOT_FOUND, "no such endpoint")
    }
}

/// An error in a shape that the clients of all four protocols read.
fn refuse(status: StatusCode, message: &str) -> Response {
    let kind = match status.as_u16() {
        401 => "authentication_error",
        402 => "billing_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let error = json!({"type": kind, "code": status.as_u16(), "message": message});
    (status, Json(json!({"type": "error", "error": error}))).into_response()
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
