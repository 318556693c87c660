//! Refuses requests that would have the provider reach the network, or work unmetered, on the agent's behalf.

use awl_policy::network::HostedWebLimits;
use serde_json::{Map, Value, json};

use super::Protocol;

/// What the workflow lets the provider do on its own side.
#[derive(Clone, Debug, Default)]
pub struct Hosted {
    pub search: bool,
    pub fetch: bool,
    /// Written into each such tool, over what the engine asked for.
    pub limits: Option<HostedWebLimits>,
}

/// Something that the provider would do itself.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Hosting {
    #[error("the provider's web search needs `tools.web-search` in the workflow")]
    Search,
    #[error("the provider may not fetch a URL for the agent; send the content itself")]
    Fetch,
    #[error("`network.hosted-web` cannot be enforced on this use of the web")]
    Unlimited,
    #[error("`{0}` runs on the provider's side, which awl does not allow")]
    Other(String),
}

impl Hosted {
    pub(super) fn vet(&self, protocol: Protocol, model: &str, body: &mut Value) -> Result<(), Hosting> {
        let model = model.to_ascii_lowercase();
        if ["-search", "deep-research", ":online", "sonar"].iter().any(|mark| model.contains(mark)) {
            self.permit(Hosting::Search, None)?;
        }
        for (name, value) in body.as_object_mut().into_iter().flatten().filter(|(_, value)| is_set(value)) {
            match fold(name).as_str() {
                "tools" => self.tools(protocol, value)?,
                "websearchoptions" | "searchparameters" => self.permit(Hosting::Search, None)?,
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

    /// `tool` is the declaration that asks for it, where that can carry limits.
    fn permit(&self, hosting: Hosting, tool: Option<(Protocol, &mut Map<String, Value>)>) -> Result<(), Hosting> {
        if !(if hosting == Hosting::Search { self.search } else { self.fetch }) {
            return Err(hosting);
        }
        let Some(HostedWebLimits { allowed, blocked, max_uses }) = &self.limits else { return Ok(()) };
        let (key, hosts) = if allowed.is_empty() { ("blocked_domains", blocked) } else { ("allowed_domains", allowed) };
        match tool {
            Some((Protocol::Messages, tool)) => {
                tool.retain(|name, _| !fold(name).ends_with("domains"));
                tool.insert(key.into(), json!(hosts));
                tool.extend(max_uses.map(|most| ("max_uses".into(), most.into())));
            }
            Some((Protocol::Responses, tool))
                if tool.get("type").is_some_and(|kind| kind == "web_search") && max_uses.is_none() =>
            {
                tool.insert("filters".into(), json!({key: hosts}));
            }
            _ => return Err(Hosting::Unlimited),
        }
        Ok(())
    }

    /// Only kinds of tool that the client is known to run pass, so a kind that a provider adds later is refused.
    fn tools(&self, protocol: Protocol, tools: &mut Value) -> Result<(), Hosting> {
        let tool = match tools {
            Value::Array(tools) => return tools.iter_mut().try_for_each(|tool| self.tools(protocol, tool)),
            Value::Object(tool) => tool,
            _ => return Ok(()),
        };
        let kinds = tool.iter().filter_map(|(name, value)| match (protocol, fold(name).as_str()) {
            (Protocol::Gemini, _) => Some(name.clone()),
            (_, "type") if !value.is_null() => Some(value.as_str().unwrap_or("?").to_owned()),
            _ => None,
        });
        for kind in kinds.collect::<Vec<_>>() {
            match fold(&kind).trim_end_matches(|last: char| last.is_ascii_digit()) {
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
                | "toolsearchtoolbm"
                | "namespace" => {}
                "shell" if tool.get("environment").is_some_and(|place| place["type"] == "local") => {}
                "websearch" | "websearchpreview" | "googlesearch" | "googlesearchretrieval" => {
                    self.permit(Hosting::Search, Some((protocol, tool)))?;
                }
                "webfetch" | "urlcontext" => self.permit(Hosting::Fetch, Some((protocol, tool)))?,
                _ => return Err(Hosting::Other(kind.chars().take(64).collect())),
            }
        }
        tool.iter_mut().filter(|(name, _)| fold(name) == "tools").try_for_each(|(_, inner)| self.tools(protocol, inner))
    }

    /// An image or a file given by URL is fetched by the provider, and the URL can carry anything out.
    fn content(&self, protocol: Protocol, content: &mut Value) -> Result<(), Hosting> {
        if let Value::Array(items) = content {
            return items.iter_mut().try_for_each(|item| self.content(protocol, item));
        }
        let is_result = protocol == Protocol::Messages
            && matches!(content["type"].as_str(), Some("web_search_result" | "web_fetch_result"));
        for (name, value) in content.as_object_mut().into_iter().flatten() {
            match (fold(name).as_str(), &*value) {
                // The arguments and results of the client's own tools are free-form data.
                ("input" | "args" | "arguments" | "response", _) => {}
                // Earlier results from the web, quoted back. Their URLs are not fetched.
                ("action" | "citations" | "annotations", _) => {}
                ("url", _) if is_result && (self.search || self.fetch) => {}
                ("tools", _) => self.tools(protocol, value)?,
                (_, Value::String(inline)) if inline.starts_with("data:") => {}
                (name, Value::String(_)) if name.ends_with("url") || name.ends_with("uri") => {
                    return Err(Hosting::Fetch);
                }
                _ => self.content(protocol, value)?,
            }
        }
        Ok(())
    }
}

/// Providers differ on case and underscores, so names are compared without them.
fn fold(name: &str) -> String {
    let name = if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_uppercase().to_lowercase() };
    if name.contains('_') { name.replace('_', "") } else { name }
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|items| !items.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Protocol::{Chat, Gemini, Messages, Responses};

    const URL: &str = "https://example.com/?q=data";

    fn refused(protocol: Protocol, body: &Value) -> Option<Hosting> {
        Hosted::default().vet(protocol, "m", &mut body.clone()).err()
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
            assert_eq!(
                Hosted { search: true, ..Hosted::default() }.vet(protocol, "m", &mut body.clone()),
                Ok(()),
                "{body}"
            );
        }
        assert_eq!(Hosted::default().vet(Chat, "gpt-5-search-api", &mut json!({})), Err(Hosting::Search));
    }

    #[test]
    fn the_workflows_limits_replace_the_engines() {
        let limits = HostedWebLimits { allowed: vec!["example.com".into()], ..HostedWebLimits::default() };
        let hosted = Hosted { search: true, fetch: true, limits: Some(limits) };
        let vetted = |protocol, tool| {
            let mut body = json!({"tools": [tool]});
            hosted.vet(protocol, "m", &mut body).map(|()| body["tools"][0].take())
        };
        let fetch = vetted(Messages, json!({"type": "web_fetch_20250910", "blocked_domains": []}));
        assert_eq!(fetch, Ok(json!({"type": "web_fetch_20250910", "allowed_domains": ["example.com"]})));
        let search = vetted(Responses, json!({"type": "web_search"}));
        assert_eq!(search, Ok(json!({"type": "web_search", "filters": {"allowed_domains": ["example.com"]}})));
        assert_eq!(vetted(Gemini, json!({"googleSearch": {}})), Err(Hosting::Unlimited));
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
            let vetted = Hosted { search: true, fetch: true, limits: None }.vet(protocol, "m", &mut body.clone());
            assert!(matches!(vetted, Err(Hosting::Other(_))), "{body}");
        }
    }
}
