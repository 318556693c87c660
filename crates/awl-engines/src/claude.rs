//! Claude Code.

use awl_gateway::model::Protocol;
use awl_policy::engine::Provider;
use awl_policy::tools::ShellAccess;
use serde_json::{Map, Value, json};

use crate::cli::{
    Cli, Launch, PLACEHOLDER_KEY, Reader, SERVER, TOOL_TIMEOUT, Verdict, chosen, common_name, content_text, text,
};
use crate::install::{Pin, by_arch};
use crate::{Failure, Session, Transcript};

pub(crate) struct Claude;

impl Cli for Claude {
    const PIN: Pin = Pin {
        id: "claude",
        name: "@anthropic-ai/claude-code",
        version: "2.1.358",
        tarball: "@anthropic-ai/claude-code-linux-{arch}@{version}",
        program: "claude",
        integrity: by_arch(
            "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
            "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
        ),
    };
    const PROTOCOL: Option<Protocol> = Some(Protocol::Messages);

    type Reader = Events;

    async fn launch(session: &Session<'_>) -> Result<Launch, Failure> {
        let (config, model) = (session.config, &session.model.name);
        let mut launch = Launch::new(session);
        let server = json!({"type": "http", "url": session.mcp_url, "alwaysLoad": true});
        let servers = launch.json("mcp.json", &json!({"mcpServers": {SERVER: server}}));
        let tools = native_tools(session);
        launch
            .args(["--print", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            // Otherwise it runs the repository's hooks and MCP servers.
            .args(["--setting-sources", "user", "--strict-mcp-config", "--mcp-config", &servers])
            .args(["--settings", r#"{"disableAllHooks":true}"#])
            .args(["--tools", &tools, "--allowed-tools", &format!("{tools},mcp__{SERVER}")])
            // The sandbox is the boundary, and there is nobody to ask.
            .args(["--permission-mode", config.permission_mode.as_deref().unwrap_or("bypassPermissions")])
            .args(["--model", &model.id])
            .option("--effort", model.effort.as_ref())
            .env("IS_SANDBOX", 1)
            .env("CLAUDE_CONFIG_DIR", session.home.display())
            .env("ANTHROPIC_BASE_URL", &session.model_url)
            .env("ANTHROPIC_API_KEY", PLACEHOLDER_KEY)
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1)
            .default_env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", 1)
            .default_env("CLAUDE_CODE_MAX_RETRIES", 6)
            .default_env("ENABLE_TOOL_SEARCH", false)
            .default_env("MCP_TOOL_TIMEOUT", TOOL_TIMEOUT.as_millis());
        if let Some(limit) = session.access.timeout {
            launch
                .default_env("BASH_DEFAULT_TIMEOUT_MS", limit.as_millis())
                .default_env("BASH_MAX_TIMEOUT_MS", limit.as_millis());
        }
        // Its side calls and sub-agents name Anthropic's models, which another endpoint may not have.
        for family in ["haiku", "sonnet", "opus"] {
            let variable = format!("ANTHROPIC_DEFAULT_{}_MODEL", family.to_uppercase());
            if config.url.is_some() {
                launch.default_env(&variable, &model.id);
            } else if session.model.provider == Provider::Copilot {
                launch.default_env(&variable, family);
            }
        }
        if !session.instructions.text.is_empty() {
            launch.file("CLAUDE.md", session.instructions.text.clone());
        }
        launch.skills("skills", session);
        launch.agents("agents", ".md", session);
        if !config.lsp.is_empty() {
            language_servers(&mut launch, session);
        }
        Ok(launch)
    }
}

/// Its own tools that the workflow allows. `WebFetch` is never among them: the gateway's `web_fetch` serves all engines.
fn native_tools(session: &Session<'_>) -> String {
    let access = session.access;
    let tools = chosen([
        (true, &["Read", "Grep", "Glob", "Task", "TodoWrite"]),
        (!session.instructions.skills.is_empty(), &["Skill"]),
        (!session.config.lsp.is_empty(), &["LSP"]),
        (access.edit, &["Edit", "Write", "NotebookEdit"]),
        (access.shell == ShellAccess::Any, &["Bash", "TaskStop"]),
        (access.web_search, &["WebSearch"]),
    ]);
    tools.join(",")
}

/// It takes language servers only from a plugin.
fn language_servers(launch: &mut Launch, session: &Session<'_>) {
    let servers = session.config.lsp.iter().map(|(name, server)| {
        let settings =
            json!({"command": server.command, "args": server.args, "extensionToLanguage": server.file_extensions});
        (name.clone(), settings)
    });
    launch.json("lsp/.claude-plugin/plugin.json", &json!({"name": "awl-lsp"}));
    launch.json("lsp/.lsp.json", &servers.collect::<Map<_, _>>().into());
    launch.args(["--plugin-dir", &session.home.join("lsp").display().to_string()]);
}

#[derive(Default)]
pub(crate) struct Events;

impl Reader for Events {
    fn event(&mut self, event: &Value, transcript: &Transcript, verdict: &mut Verdict) {
        match text(&event["type"]) {
            "system" if event["subtype"] == "init" => {
                let mut servers = event["mcp_servers"].as_array().into_iter().flatten();
                if !servers.any(|server| server["name"] == SERVER && server["status"] == "connected") {
                    transcript.lose("claude could not connect to the gateway's tools");
                }
            }
            // An error of the provider's comes first as a message, and then as the result.
            "assistant" | "user" if event["error"].is_null() => {
                for block in event["message"]["content"].as_array().into_iter().flatten() {
                    match text(&block["type"]) {
                        "text" if event["type"] == "assistant" => transcript.say(text(&block["text"])),
                        "tool_use" => {
                            let name = common_name(text(&block["name"]));
                            transcript.call(text(&block["id"]), name, block["input"].clone());
                        }
                        "tool_result" => {
                            let (id, output) = (text(&block["tool_use_id"]), content_text(&block["content"]));
                            transcript.result(id, block["is_error"] != true, &output);
                        }
                        _ => {}
                    }
                }
            }
            "result" => {
                verdict.finished = true;
                // After an error of the provider's, `subtype` still says `success`.
                if event["is_error"] == true || event["subtype"] != "success" {
                    let reason = event["result"].as_str().or(event["errors"][0].as_str()).or(event["subtype"].as_str());
                    verdict.fail(reason.unwrap_or_default());
                }
            }
            _ => {}
        }
    }
}
