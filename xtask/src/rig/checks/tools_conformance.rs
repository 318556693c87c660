//! The MCP conformance suite, against the gateway with another server behind it.
//!
//! The gateway offers tools and nothing else, so the scenarios for resources, prompts, completion, logging, progress,
//! sampling, elicitation and resumable streams do not apply.

use std::sync::Arc;

use anyhow::{Result, ensure};
use awl_policy::tools::Server;
use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_record::Recorder;
use awl_tools::{McpClient, Toolbox, mcp_endpoint};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;

use crate::process::Run;
use crate::rig::Rig;

pub(super) const TOOLS: &[&str] = &["mcp", "node"];

const SCENARIOS: [&str; 11] = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "json-schema-2020-12",
    "dns-rebinding-protection",
];

/// The tools that the suite expects a server to have.
struct Fixtures;

fn contents() -> Value {
    let text = json!({ "type": "text", "text": "Some text." });
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo=" });
    let resource =
        json!({ "type": "resource", "resource": { "uri": "test://a", "mimeType": "text/plain", "text": "A" } });
    json!({
        "test_simple_text": [text],
        "test_image_content": [image],
        "test_audio_content": [{ "type": "audio", "mimeType": "audio/wav", "data": "UklGRg==" }],
        "test_embedded_resource": [resource],
        "test_multiple_content_types": [text, image, resource],
        "test_error_handling": [text],
        "json_schema_2020_12_tool": [text],
    })
}

impl Toolset for Fixtures {
    fn tools(&self) -> Vec<Tool> {
        let schema = json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "type": "object",
            "$defs": { "address": { "type": "object", "properties": { "street": { "type": "string" } } } },
            "properties": { "name": { "type": "string" }, "address": { "$ref": "#/$defs/address" } },
            "additionalProperties": false,
        });
        let tool = |name: &String| Tool { name: name.clone(), description: "A fixture".into(), schema: schema.clone() };
        contents().as_object().into_iter().flat_map(|all| all.keys()).map(tool).collect()
    }

    fn call<'a>(&'a self, name: &'a str, _: Value) -> BoxFuture<'a, Reply> {
        let raw = Some(json!({ "content": contents()[name] }));
        Box::pin(async move { Reply { ok: name != "test_error_handling", text: String::new(), raw } })
    }
}

async fn serve(toolset: Arc<dyn Toolset>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(mcp_endpoint(toolset).serve(listener));
    Ok(url)
}

pub(super) async fn run(_: &Rig) -> Result<()> {
    let behind = McpClient::over_http(&Server::default(), &serve(Arc::new(Fixtures)).await?, &[], None).await?;
    let url = serve(Arc::new(Toolbox::new(Recorder::default()).with("fixtures", Arc::new(behind)))).await?;
    for scenario in SCENARIOS {
        let said =
            Command::new("conformance").args(["server", "--url", &url, "--scenario", scenario]).succeed().await?;
        ensure!(said.contains(" 0 failed") && !said.contains("Passed: 0/"), "{scenario}: {said}");
    }
    Ok(())
}
