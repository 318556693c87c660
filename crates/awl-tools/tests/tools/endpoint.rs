//! The toolbox over MCP, from both ends.

use std::sync::Arc;
use std::time::Duration;

use awl_gateway::Service;
use awl_policy::tools::Server;
use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_record::Recorder;
use awl_syntax::Config;
use awl_tools::{Group, McpClient, Toolbox, mcp_endpoint};
use serde_json::{Value, json};

use crate::send;

const HEADERS: [(&str, &str); 3] =
    [("host", "127.0.0.1"), ("content-type", "application/json"), ("accept", "application/json, text/event-stream")];

/// Answers `echo` with its own name and the arguments, and `stall` never.
struct Echo(&'static str);

impl Toolset for Echo {
    fn tools(&self) -> Vec<Tool> {
        ["echo", "stall"]
            .map(|name| Tool { name: name.into(), description: name.into(), schema: json!({ "type": "object" }) })
            .into()
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            if name == "echo" { Reply::ok(format!("{} {arguments}", self.0)) } else { std::future::pending().await }
        })
    }
}

fn endpoint() -> Service {
    let recorder = Recorder::default();
    recorder.mask(["a-secret-of-the-run"]);
    let mut toolbox = Toolbox::new(recorder);
    toolbox.add(Group::new("first", Arc::new(Echo("first"))).timeout(Some(Duration::from_secs(1))));
    mcp_endpoint(Arc::new(toolbox.with("second", Arc::new(Echo("second")))))
}

async fn ask(endpoint: &Service, method: &str, params: Value) -> Value {
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    serde_json::from_str::<Value>(&send(endpoint, "POST", "/mcp", &HEADERS, &request).await.1).unwrap()["result"].take()
}

async fn call(endpoint: &Service, name: &str, arguments: Value) -> String {
    ask(endpoint, "tools/call", json!({ "name": name, "arguments": arguments })).await["content"][0]["text"]
        .as_str()
        .unwrap()
        .into()
}

/// A newer agent CLI and gh-aw's gateway once disagreed on the version, and no tools loaded.
#[tokio::test]
async fn any_client_is_offered_a_version() {
    for (asked, is_known) in [("2024-11-05", true), ("2025-06-18", true), ("2025-11-25", true), ("2099-01-01", false)] {
        let client =
            json!({ "protocolVersion": asked, "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        let answer = ask(&endpoint(), "initialize", client).await;
        assert_eq!(answer["protocolVersion"].as_str().map(|version| version == asked), Some(is_known), "{asked}");
    }
}

/// gh-aw's session with the output tools expired after a few idle minutes.
#[tokio::test]
async fn there_is_no_session_that_could_expire() {
    let client = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let greeting = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client });
    let request =
        HEADERS.iter().fold(http::Request::post("/mcp"), |request, (name, value)| request.header(*name, *value));
    let greeted = endpoint().call(request.body(greeting.to_string().into()).unwrap()).await;
    assert_eq!((greeted.status().as_u16(), greeted.headers().get("mcp-session-id")), (200, None));
    // An endpoint that has never heard of this client is as one that has forgotten it.
    assert_eq!(call(&endpoint(), "echo", json!({})).await, "first {}");
}

#[tokio::test]
async fn the_toolbox_routes_limits_and_redacts() {
    let endpoint = endpoint();
    assert_eq!(call(&endpoint, "second_echo", json!({})).await, "second {}");
    assert_eq!(call(&endpoint, "stall", json!({})).await, "`stall` gave no answer in 1 s");
    let unknown = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "ecko" } });
    assert_eq!(
        serde_json::from_str::<Value>(&send(&endpoint, "POST", "/mcp", &HEADERS, &unknown).await.1).unwrap()["error"],
        json!({ "code": -32602, "message": "this workflow has no tool named `ecko`; did you mean `echo`?" })
    );
    assert!(!call(&endpoint, "echo", json!({ "key": "a-secret-of-the-run" })).await.contains("secret-of"));
    let from_a_page = [&HEADERS[..], &[("origin", "https://example.com")]].concat();
    assert_eq!(send(&endpoint, "POST", "/mcp", &from_a_page, &json!({})).await.0, 403);
}

#[tokio::test]
async fn a_server_offers_only_its_allowed_tools_and_must_have_them() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let server = tokio::spawn(endpoint().serve(listener));
    let connect = async |allowed: &str| {
        McpClient::over_http(&Server::from_json(&json!({ "url": url, "allowed": [allowed] })).unwrap(), &url, &[], None)
            .await
    };
    let missing = connect("gone").await.err().unwrap().to_string();
    assert_eq!(
        missing,
        "it has no tool named `gone`, which `allowed` names; it has echo, stall, second_echo, second_stall"
    );

    let client = connect("echo").await.unwrap();
    assert_eq!(client.tools().len(), 1);
    assert_eq!(client.call("echo", json!({ "a": 1 })).await, Reply::ok(r#"first {"a":1}"#));
    assert!(!client.call("second_echo", json!({})).await.ok);
    assert_eq!(client.lost(), None);

    server.abort();
    assert!(server.await.is_err());
    assert!(!client.call("echo", json!({})).await.ok);
    assert!(client.lost().is_some());
}

#[tokio::test]
async fn a_server_that_has_no_initialize_is_reached() {
    let inner = endpoint();
    let newest_only = Service::new(move |request: awl_gateway::Request| {
        let inner = inner.clone();
        async move {
            match request.headers().get("mcp-method") {
                Some(method) if method != "initialize" => inner.call(request).await,
                _ => awl_gateway::text_response(http::StatusCode::BAD_REQUEST, "unsupported protocol version"),
            }
        }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(newest_only.serve(listener));
    let client =
        McpClient::over_http(&Server::from_json(&json!({ "url": url })).unwrap(), &url, &[], None).await.unwrap();
    assert_eq!(client.call("echo", json!({})).await, Reply::ok("first {}"));
}
