//! A toolset served over HTTP or standard streams.

use std::sync::Arc;

use awl_gateway::{Body, Request, Service};
use awl_policy::{Reply, Toolset};
use http::header::{HOST, ORIGIN};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

const REQUEST_LIMIT: usize = 16 << 20;

/// Answers MCP at any path. It keeps no sessions, so there is nothing that could expire while the agent thinks.
pub fn mcp_endpoint(toolset: Arc<dyn Toolset>) -> Service {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // A page that the agent's browser opens has no business here, even one from another local port.
        .enforce_origin_validation()
        .with_max_request_body_bytes(REQUEST_LIMIT);
    let handler = move || Ok(Handler(toolset.clone()));
    let server = Arc::new(StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config));
    Service::new(move |mut request: Request| {
        let own = request.headers().get(HOST).map(|host| [b"http://", host.as_bytes()].concat());
        if request.headers().get(ORIGIN).is_some_and(|origin| Some(origin.as_bytes()) == own.as_deref()) {
            request.headers_mut().remove(ORIGIN);
        }
        let server = server.clone();
        async move { server.handle(request).await.map(Body::new) }
    })
}

/// Answers MCP on this process's standard input and output, until the input ends.
pub async fn serve_mcp_stdio(toolset: Arc<dyn Toolset>) -> std::io::Result<()> {
    let running = Handler(toolset).serve((tokio::io::stdin(), tokio::io::stdout())).await;
    running.map_err(std::io::Error::other)?.waiting().await.map(drop).map_err(std::io::Error::other)
}

struct Handler(Arc<dyn Toolset>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("awl", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: awl_policy::Tool| {
            Tool::new(tool.name, tool.description, tool.schema.as_object().cloned().unwrap_or_default())
        };
        Ok(ListToolsResult::with_all_items(self.0.tools().into_iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = &*request.name;
        let call = self.0.call(name, Value::Object(request.arguments.unwrap_or_default()));
        let Some(Reply { ok, text, raw }) = context.ct.run_until_cancelled(call).await else {
            return Err(ErrorData::internal_error("the call was cancelled", None));
        };
        // To the protocol, an unknown tool is a fault of the request, and no result.
        if !ok && !self.0.also_answers(name) && self.0.tools().iter().all(|tool| tool.name != name) {
            return Err(ErrorData::invalid_params(text, None));
        }
        let content = raw.and_then(|mut raw| serde_json::from_value(raw["content"].take()).ok());
        let content = content.unwrap_or_else(|| vec![ContentBlock::text(text)]);
        Ok(if ok { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }
}
