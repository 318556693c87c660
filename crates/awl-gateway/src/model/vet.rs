//! Refuses requests that would have the provider reach the network, or work unmetered, on the agent's behalf.

use awl_policy::network::HostedWebLimits;
use serde_json::{Map, Value, json};

use super::Protocol;
use super::json::{Json, Splice, fold};

/// The kinds of tool that the engine runs itself, or that only find such tools. Folded, and with no date.
const CLIENT_TOOLS: [&str; 14] = [
    "applypatch",
    "bash",
    "computer",
    "custom",
    "function",
    "functiondeclarations",
    "localshell",
    "memory",
    "namespace",
    "texteditor",
    "toolsearch",
    "toolsearchtoolbm",
    "toolsearchtoolregex",
    "wait",
];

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
    /// Some models search the web by themselves.
    pub(super) fn vet_model(&self, model: &str) -> Result<(), Hosting> {
        let model = model.to_ascii_lowercase();
        let searches = ["-search", "deep-research", ":online", "sonar"].iter().any(|mark| model.contains(mark));
        if searches { self.permit_unlimited_search() } else { Ok(()) }
    }

    /// Gives the changes that write the workflow's limits into `body`.
    pub(super) fn vet(&self, protocol: Protocol, body: Json<'_>) -> Result<Vec<Splice>, Hosting> {
        let mut vetting = Vetting { hosted: self, protocol, splices: Vec::new() };
        vetting.request(body).map(|()| vetting.splices)
    }

    fn permit(&self, hosting: Hosting) -> Result<(), Hosting> {
        let allowed = if hosting == Hosting::Search { self.search } else { self.fetch };
        if allowed { Ok(()) } else { Err(hosting) }
    }

    /// For a way of asking that has no place for limits.
    fn permit_unlimited_search(&self) -> Result<(), Hosting> {
        self.permit(Hosting::Search)?;
        if self.limits.is_some() { Err(Hosting::Unlimited) } else { Ok(()) }
    }
}

struct Vetting<'a> {
    hosted: &'a Hosted,
    protocol: Protocol,
    splices: Vec<Splice>,
}

impl Vetting<'_> {
    fn request(&mut self, body: Json<'_>) -> Result<(), Hosting> {
        for (name, value) in body.fields().filter(|(_, value)| value.is_set()) {
            match &*name {
                "tools" => self.tools(value)?,
                "websearchoptions" | "searchparameters" => self.hosted.permit_unlimited_search()?,
                "messages" | "input" | "contents" | "system" | "systeminstruction" => self.content(value)?,
                "generatecontentrequest" => self.request(value)?,
                // Each brings tools, models or stored state that this check cannot see, or defers the bill.
                "mcpservers" | "container" | "background" | "prompt" | "conversation" | "cachedcontent" | "plugins"
                | "datasources" | "models" | "fallbacks" => return Err(other(value.key())),
                _ => {}
            }
        }
        Ok(())
    }

    /// Only kinds of tool that the client is known to run pass, so a kind that a provider adds later is refused.
    fn tools(&mut self, tool: Json<'_>) -> Result<(), Hosting> {
        tool.items().try_for_each(|tool| self.tools(tool))?;
        let mut uses_web = false;
        for (name, value) in tool.fields() {
            let kind = match self.protocol {
                Protocol::Gemini => value.key(),
                _ if name == "type" && value.raw() != "null" => value,
                _ => continue,
            };
            let hosting =
                match fold(kind.text().unwrap_or_default()).trim_end_matches(|last: char| last.is_ascii_digit()) {
                    kind if CLIENT_TOOLS.contains(&kind) => continue,
                    "shell" if tool.get("environment").is_some_and(|place| place.has("type", "local")) => continue,
                    "websearch" | "websearchpreview" | "googlesearch" | "googlesearchretrieval" => Hosting::Search,
                    "webfetch" | "urlcontext" => Hosting::Fetch,
                    _ => return Err(other(kind)),
                };
            self.hosted.permit(hosting)?;
            uses_web = true;
        }
        let mut inner = tool.fields().filter(|(name, _)| name == "tools").map(|(_, inner)| inner);
        match &self.hosted.limits {
            Some(_) if uses_web && inner.next().is_some() => Err(Hosting::Unlimited),
            Some(limits) if uses_web => {
                self.splices.push(tool.replace(&limited(tool, self.protocol, limits).ok_or(Hosting::Unlimited)?));
                Ok(())
            }
            _ => inner.try_for_each(|inner| self.tools(inner)),
        }
    }

    /// An image or a file given by URL is fetched by the provider, and the URL can carry anything out.
    fn content(&mut self, content: Json<'_>) -> Result<(), Hosting> {
        content.items().try_for_each(|item| self.content(item))?;
        for (name, value) in content.fields() {
            match &*name {
                // The arguments and results of the client's own tools are free-form data.
                "input" | "args" | "arguments" | "response" => {}
                // Earlier results from the web, quoted back. Their URLs are not fetched.
                "action" | "citations" | "annotations" => {}
                "tools" => self.tools(value)?,
                _ if !value.is_string() => self.content(value)?,
                _ if !(name.ends_with("url") || name.ends_with("uri")) || value.raw().starts_with("\"data:") => {}
                "url" if self.is_web_result(content) => {}
                _ => return Err(Hosting::Fetch),
            }
        }
        Ok(())
    }

    fn is_web_result(&self, block: Json<'_>) -> bool {
        self.protocol == Protocol::Messages
            && (self.hosted.search || self.hosted.fetch)
            && ["web_search_result", "web_fetch_result"].iter().any(|kind| block.has("type", kind))
    }
}

/// A web tool's declaration with the workflow's limits over the engine's, if it has a place for them.
fn limited(tool: Json<'_>, protocol: Protocol, limits: &HostedWebLimits) -> Option<Value> {
    let HostedWebLimits { allowed, blocked, max_uses } = limits;
    let (key, hosts) = if allowed.is_empty() { ("blocked_domains", blocked) } else { ("allowed_domains", allowed) };
    let has_filters = tool.has("type", "web_search") || tool.has("type", "web_search_2025_08_26");
    let own = match (protocol, max_uses) {
        (Protocol::Messages, Some(most)) => json!({key: hosts, "max_uses": most}),
        (Protocol::Messages, None) => json!({key: hosts}),
        (Protocol::Responses, None) if has_filters => json!({"filters": {key: hosts}}),
        _ => return None,
    };
    let mut declared: Map<_, _> = serde_json::from_str(tool.raw()).ok()?;
    declared.retain(|name, _| match &*fold(name.into()) {
        "maxuses" => max_uses.is_none(),
        name => name != "filters" && !name.ends_with("domains"),
    });
    declared.extend(own.as_object()?.clone());
    Some(declared.into())
}

fn other(name: Json<'_>) -> Hosting {
    Hosting::Other(name.raw().trim_matches('"').chars().take(64).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Protocol::{Chat, Gemini, Messages, Responses};
    use crate::model::json::{Document, spliced};

    const URL: &str = "https://example.com/?q=data";

    /// What would be sent.
    fn vetted(hosted: &Hosted, protocol: Protocol, body: impl ToString) -> Result<Value, Hosting> {
        let bytes = bytes::Bytes::from(body.to_string());
        let splices = hosted.vet(protocol, Document::parse(&bytes).unwrap().root())?;
        Ok(serde_json::from_slice(&spliced(&bytes, splices).concat()).unwrap())
    }

    fn refused(protocol: Protocol, body: impl ToString) -> Option<Hosting> {
        vetted(&Hosted::default(), protocol, body).err()
    }

    #[test]
    fn an_escape_hides_nothing() {
        assert_eq!(refused(Messages, r#"{"\u0074ools": [{"t\u0079pe": "web_se\u0061rch"}]}"#), Some(Hosting::Search));
        assert_eq!(refused(Chat, r#"{"messages": [{"image_ur\u006c": "https://example.com"}]}"#), Some(Hosting::Fetch));
        assert!(matches!(refused(Responses, r#"{"tools": [{"type": "fun\ction"}]}"#), Some(Hosting::Other(_))));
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
            assert_eq!(vetted(&Hosted { search: true, ..Hosted::default() }, protocol, &body), Ok(body));
        }
        assert_eq!(Hosted::default().vet_model("gpt-5-search-api"), Err(Hosting::Search));
    }

    #[test]
    fn the_workflows_limits_replace_the_engines() {
        let limits = HostedWebLimits { allowed: vec!["example.com".into()], ..HostedWebLimits::default() };
        let hosted = Hosted { search: true, fetch: true, limits: Some(limits) };
        let vetted = |protocol, tool| {
            vetted(&hosted, protocol, json!({"tools": [tool]})).map(|mut body| body["tools"][0].take())
        };
        let fetch = vetted(Messages, json!({"type": "web_fetch_20250910", "blocked_domains": []}));
        assert_eq!(fetch, Ok(json!({"type": "web_fetch_20250910", "allowed_domains": ["example.com"]})));
        let search = vetted(Responses, json!({"type": "web_search", "Filters": {}}));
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
            (Responses, json!({"tools": [{"type": "shell", "environment": {"type": "local", "Type": "container"}}]})),
            (Responses, json!({"background": true})),
            (Gemini, json!({"tools": [{"somethingNew": {}}]})),
        ] {
            let vetted = vetted(&Hosted { search: true, fetch: true, limits: None }, protocol, &body);
            assert!(matches!(vetted, Err(Hosting::Other(_))), "{body}");
        }
    }
}
