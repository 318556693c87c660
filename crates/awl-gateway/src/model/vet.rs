//! Refuses requests that would have the provider reach the network, or work unmetered, on the agent's behalf.

use serde_json::Value;

use super::Protocol;

/// What the workflow lets the provider do on its own side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hosted {
    pub search: bool,
    pub fetch: bool,
}

/// Something that the provider would do itself.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Hosting {
    #[error("the provider's web search needs `tools.web-search` in the workflow")]
    Search,
    #[error("the provider may not fetch a URL for the agent; send the content itself")]
    Fetch,
    #[error("`{0}` runs on the provider's side, which awl does not allow")]
    Other(String),
}

impl Hosted {
    pub(super) fn vet(self, protocol: Protocol, model: &str, body: &Value) -> Result<(), Hosting> {
        let model = model.to_ascii_lowercase();
        if ["-search", "deep-research", ":online", "sonar"].iter().any(|mark| model.contains(mark)) {
            self.permit(Hosting::Search)?;
        }
        for (name, value) in body.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)) {
            match fold(name).as_str() {
                "tools" => self.tools(protocol, value)?,
                "websearchoptions" | "searchparameters" => self.permit(Hosting::Search)?,
                "messages" | "input" | "contents" | "system" | "systeminstruction" => self.content(protocol, value)?,
                "generatecontentrequest" => self.vet(protocol, "", value)?,
                // Each brings tools, models or stored state that this check cannot see, or defers the bill.
                "mcpservers" | "container" | "background" | "prompt" | "conversation" | "cachedcontent" | "plugins"
                | "datasources" | "models" | "fallbacks" => return Err(Hosting::Other(name.clone())),
                _ => {}
            }
        }
        Ok(())
    }

    fn permit(self, hosting: Hosting) -> Result<(), Hosting> {
        match hosting {
            Hosting::Search if self.search => Ok(()),
            Hosting::Fetch if self.fetch => Ok(()),
            refused => Err(refused),
        }
    }

    /// Only kinds of tool that the client is known to run pass, so a kind that a provider adds later is refused.
    fn tools(self, protocol: Protocol, tools: &Value) -> Result<(), Hosting> {
        for tool in tools.as_array().map_or(std::slice::from_ref(tools), Vec::as_slice) {
            if protocol == Protocol::Gemini {
                tool.as_object().into_iter().flatten().try_for_each(|(kind, _)| self.tool_kind(kind))?;
                continue;
            }
            match field(tool, "type").map(|kind| kind.as_str().unwrap_or("?")).next().unwrap_or("custom") {
                "namespace" => field(tool, "tools").try_for_each(|inner| self.tools(protocol, inner))?,
                "shell" if tool["environment"]["type"] == "local" => {}
                _ => field(tool, "type").try_for_each(|kind| self.tool_kind(kind.as_str().unwrap_or("custom")))?,
            }
        }
        Ok(())
    }

    fn tool_kind(self, kind: &str) -> Result<(), Hosting> {
        match fold(kind).trim_end_matches(|last: char| last.is_ascii_digit()) {
            "function"
            | "functiondeclarations"
            | "custom"
            | "localshell"
            | "applypatch"
            | "bash"
            | "texteditor"
            | "memory"
            | "toolsearch"
            | "toolsearchtoolregex"
            | "toolsearchtoolbm" => Ok(()),
            "websearch" | "websearchpreview" | "googlesearch" | "googlesearchretrieval" => self.permit(Hosting::Search),
            "webfetch" | "urlcontext" => self.permit(Hosting::Fetch),
            _ => Err(Hosting::Other(kind.chars().take(64).collect())),
        }
    }

    /// An image or a file given by URL is fetched by the provider, and the URL can carry anything out.
    fn content(self, protocol: Protocol, content: &Value) -> Result<(), Hosting> {
        if let Value::Array(items) = content {
            return items.iter().try_for_each(|item| self.content(protocol, item));
        }
        for (name, value) in content.as_object().into_iter().flatten() {
            match (fold(name).as_str(), value) {
                // The arguments and results of the client's own tools are free-form data.
                ("input" | "args" | "arguments" | "response", _) => {}
                // Earlier search results, quoted back. Their URLs are not fetched.
                ("action" | "citations" | "annotations", _) => {}
                ("url", _) if self.search && content["type"] == "web_search_result" => {}
                ("tools", _) => self.tools(protocol, value)?,
                (_, Value::String(inline)) if inline.starts_with("data:") => {}
                (name, Value::String(_)) if name.ends_with("url") || name.ends_with("uri") => {
                    self.permit(Hosting::Fetch)?
                }
                (_, Value::Array(_) | Value::Object(_)) => self.content(protocol, value)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Providers differ on case and underscores, so names are compared without them.
fn fold(name: &str) -> String {
    name.chars().filter(|letter| *letter != '_').flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

fn field<'a>(object: &'a Value, folded: &'a str) -> impl Iterator<Item = &'a Value> {
    object.as_object().into_iter().flatten().filter(move |(name, _)| fold(name) == folded).map(|(_, value)| value)
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|items| !items.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Protocol::{Chat, Gemini, Messages, Responses};

    const URL: &str = "https://example.com/?q=data";

    fn refused(protocol: Protocol, body: &Value) -> Option<Hosting> {
        Hosted::default().vet(protocol, "m", body).err()
    }

    #[test]
    fn tools_that_the_client_runs_pass() {
        let call = json!({"type": "tool_use", "input": {"url": URL, "tools": [{"type": "mcp"}]}});
        let inline = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}});
        for (protocol, body) in [
            (Messages, json!({"tools": [{"name": "web_search"}, {"type": "bash_20250124"}], "mcp_servers": []})),
            (Messages, json!({"messages": [{"content": [call]}]})),
            (
                Responses,
                json!({"tools": [{"type": "namespace", "tools": [{"type": "function"}]}], "background": false}),
            ),
            (Chat, json!({"tools": [{"type": "function"}], "messages": [{"content": [inline]}]})),
            (Gemini, json!({"tools": [{"functionDeclarations": []}]})),
        ] {
            assert_eq!(refused(protocol, &body), None, "{body}");
        }
    }

    #[test]
    fn search_passes_only_when_allowed() {
        for (protocol, body) in [
            (Messages, json!({"tools": [{"type": "web_search_20250305"}]})),
            (Responses, json!({"tools": [{"type": "namespace", "tools": [{"type": "web_search"}]}]})),
            (Responses, json!({"input": [{"type": "additional_tools", "tools": [{"type": "web_search_preview"}]}]})),
            (Chat, json!({"web_search_options": {}})),
            (Chat, json!({"Tools": [{"type": "function", "TYPE": "web_search"}]})),
            (Gemini, json!({"tools": {"functionDeclarations": [], "google_search": {}}})),
        ] {
            assert_eq!(refused(protocol, &body), Some(Hosting::Search), "{body}");
            assert_eq!(Hosted { search: true, fetch: false }.vet(protocol, "m", &body), Ok(()), "{body}");
        }
        assert_eq!(Hosted::default().vet(Chat, "gpt-5-search-api", &json!({})), Err(Hosting::Search));
    }

    #[test]
    fn the_provider_fetches_nothing() {
        for (protocol, body) in [
            (Messages, json!({"tools": [{"type": "web_fetch_20250910"}]})),
            (Messages, json!({"messages": [{"content": [{"content": [{"source": {"type": "url", "url": URL}}]}]}]})),
            (Responses, json!({"input": [{"content": [{"type": "input_file", "file_url": URL}]}]})),
            (Responses, json!({"input": [{"output": [{"type": "input_image", "image_url": URL}]}]})),
            (Chat, json!({"messages": [{"content": [{"image_url": {"url": URL}}]}]})),
            (Chat, json!({"messages": [{"content": [{"image_url": {"type": "url_citation", "url": URL}}]}]})),
            (Gemini, json!({"contents": [{"parts": [{"file_data": {"file_uri": URL}}]}]})),
            (Gemini, json!({"tools": [{"urlContext": {}}]})),
        ] {
            assert_eq!(refused(protocol, &body), Some(Hosting::Fetch), "{body}");
        }
    }

    #[test]
    fn remote_servers_and_unknown_tools_never_pass() {
        for (protocol, body) in [
            (Messages, json!({"mcp_servers": [{"url": URL}]})),
            (Messages, json!({"tools": [{"type": "code_execution_20250825"}]})),
            (Responses, json!({"tools": [{"type": "mcp", "server_url": URL}]})),
            (Responses, json!({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]})),
            (Responses, json!({"background": true})),
            (Gemini, json!({"tools": [{"somethingNew": {}}]})),
        ] {
            let vetted = Hosted { search: true, fetch: true }.vet(protocol, "m", &body);
            assert!(matches!(vetted, Err(Hosting::Other(_))), "{body}");
        }
    }
}
