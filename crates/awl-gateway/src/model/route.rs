//! The only paths that pass the proxy. The upstream path is rebuilt from a [`Route`], never copied from the request.

use http::Method;

/// A wire protocol for calling a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// OpenAI Chat Completions.
    Chat,
    /// Google's `generateContent`.
    Gemini,
}

/// What a request asks of the provider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Route {
    ListModels,
    Call(Call),
}

/// A request that names a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) protocol: Protocol,
    /// The path after the version, or for Gemini the method after the model.
    pub(super) action: &'static str,
    /// Gemini names the model in the path; the others name it in the body.
    pub(super) path_model: Option<String>,
    pub(super) query: Option<&'static str>,
}

const ACTIONS: [(Protocol, &str); 8] = [
    (Protocol::Messages, "messages"),
    (Protocol::Messages, "messages/count_tokens"),
    (Protocol::Responses, "responses"),
    (Protocol::Responses, "responses/compact"),
    (Protocol::Chat, "chat/completions"),
    (Protocol::Gemini, "generateContent"),
    (Protocol::Gemini, "streamGenerateContent"),
    (Protocol::Gemini, "countTokens"),
];

/// The rest of a query is dropped: it could carry a key, or pick another API.
const QUERIES: [&str; 2] = ["beta=true", "alt=sse"];

impl Route {
    pub(super) fn find(method: &Method, path: &str, query: Option<&str>) -> Option<Self> {
        let path = ["/v1/", "/v1beta/", "/"].iter().find_map(|version| path.strip_prefix(version))?;
        if method == Method::GET {
            return (path == "models").then_some(Self::ListModels);
        }
        if method != Method::POST {
            return None;
        }
        let (path_model, action) = match path.strip_prefix("models/").and_then(|rest| rest.split_once(':')) {
            Some((model, action)) if is_path_safe(model) => (Some(model.to_owned()), action),
            _ => (None, path),
        };
        let (protocol, action) = ACTIONS
            .into_iter()
            .find(|(protocol, known)| *known == action && (*protocol == Protocol::Gemini) == path_model.is_some())?;
        let query = QUERIES.into_iter().find(|known| query.unwrap_or_default().split('&').any(|pair| pair == *known));
        Some(Self::Call(Call { protocol, action, path_model, query }))
    }
}

impl Call {
    /// Counting tokens costs nothing and is not a turn.
    pub(super) fn is_free(&self) -> bool {
        matches!(self.action, "messages/count_tokens" | "countTokens")
    }
}

/// Whether a model's name can stand in a URL as one plain segment.
pub(super) fn is_path_safe(model: &str) -> bool {
    model.starts_with(|first: char| first.is_ascii_alphanumeric())
        && model.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(target: &str) -> Option<Call> {
        let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        match Route::find(&Method::POST, path, query)? {
            Route::Call(call) => Some(call),
            Route::ListModels => None,
        }
    }

    #[test]
    fn knows_the_four_protocols() {
        let protocol = |target| post(target).map(|call| call.protocol);
        assert_eq!(protocol("/v1/messages?beta=true"), Some(Protocol::Messages));
        assert_eq!(protocol("/v1/responses"), Some(Protocol::Responses));
        assert_eq!(protocol("/chat/completions"), Some(Protocol::Chat));
        assert_eq!(protocol("/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse"), Some(Protocol::Gemini));
    }

    #[test]
    fn keeps_only_known_queries() {
        assert_eq!(post("/v1beta/models/m:generateContent?key=abc&alt=sse").unwrap().query, Some("alt=sse"));
        assert_eq!(post("/v1/messages?x=1").unwrap().query, None);
    }

    #[test]
    fn refuses_every_other_path() {
        for target in [
            "/v1/files",
            "/v1/messages/batches",
            "/v1/messages/",
            "/v1/messages/../files",
            "//v1/messages",
            "/v1/%6dessages",
            "/v1/oauth/token",
            "/v1/organizations/api_keys",
            "/v1/generateContent",
            "/v1/models/m:messages",
            "/v1beta/models/../files:generateContent",
            "/v1beta/models/a%2Fb:generateContent",
            "/v1beta/models/m:batchGenerateContent",
        ] {
            assert_eq!(post(target), None, "{target}");
        }
        assert_eq!(Route::find(&Method::GET, "/v1/responses", None), None);
        assert_eq!(Route::find(&Method::DELETE, "/v1/models", None), None);
    }
}
