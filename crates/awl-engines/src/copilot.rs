//! GitHub Copilot CLI, in its offline mode: it takes the proxy for a provider, and the proxy speaks to Copilot.

use awl_gateway::model::Protocol;
use awl_policy::tools::ShellAccess;
use awl_syntax::Config;
use serde_json::{Value, json};

use crate::cli::{Cli, Launch, PLACEHOLDER_KEY, Reader, SERVER, TOOL_TIMEOUT, Verdict, chosen, common_name, text};
use crate::install::{Pin, by_arch};
use crate::{Checkout, Failure, Session, Transcript};

pub(crate) struct Copilot;

impl Cli for Copilot {
    const PIN: Pin = Pin {
        id: "copilot",
        name: "@github/copilot",
        version: "1.0.102",
        tarball: "@github/copilot-linux-{arch}@{version}",
        program: "copilot",
        integrity: by_arch(
            "sha512-eGHPbsP0p2QgfVZCjtbGBFZPBOJQ0DN7xIbBRAo7oG8b1zfLirQIdfI4h8Iy68Dv2cKJGJZg2/EO7W7KpIMJOw==",
            "sha512-5rO0B2/AduCekrE+aUzipySKZxZY2b/tVRZ8Suy8ymPFNC0Q7HQiQ8DZhxj+3RhHR8rU2Z8KOJVAbtMlROX6+A==",
        ),
    };

    type Reader = Events;

    async fn launch(session: &Session<'_>) -> Result<Launch, Failure> {
        let (config, model) = (session.config, session.model);
        let mut launch = Launch::new(session);
        let server =
            json!({"type": "http", "url": session.mcp_url, "tools": ["*"], "timeout": TOOL_TIMEOUT.as_millis()});
        let servers = launch.json("awl-mcp.json", &json!({"mcpServers": {SERVER: server}}));
        let (kind, wire, version) = match model.protocol {
            Protocol::Messages => ("anthropic", "completions", ""),
            Protocol::Responses => ("openai", "responses", "/v1"),
            Protocol::Chat | Protocol::Gemini => ("openai", "completions", "/v1"),
        };
        launch
            .args(["--output-format", "json", "--no-auto-update", "--no-ask-user", "--disable-builtin-mcps"])
            .args(["--additional-mcp-config", &format!("@{servers}"), "--no-custom-instructions"])
            // Never `COPILOT_ALLOW_ALL`, which also runs the repository's hooks and MCP servers.
            .args(["--allow-all-tools", "--allow-all-paths", "--allow-all-urls"])
            .args(["--excluded-tools", &withheld_tools(session).join(",")])
            .option("--deny-tool", (session.access.shell != ShellAccess::Any).then_some("shell"))
            .option("--reasoning-effort", model.name.effort.as_ref())
            .env("COPILOT_ALLOW_ALL", false)
            .env("COPILOT_HOME", session.home.display())
            .env("COPILOT_OFFLINE", true)
            .env("COPILOT_MODEL", &model.name.id)
            .env("COPILOT_PROVIDER_TYPE", kind)
            .env("COPILOT_PROVIDER_WIRE_API", wire)
            .env("COPILOT_PROVIDER_BASE_URL", format!("{}{version}", session.model_url))
            .env("COPILOT_PROVIDER_API_KEY", PLACEHOLDER_KEY)
            .default_env("COPILOT_PKG_CACHE_HOME", session.home.join("unpacked").display());
        if let Some(runs) = config.max_continuations.filter(|runs| *runs > 1) {
            launch.args(["--autopilot", "--max-autopilot-continues", &runs.to_string()]);
        }
        // The option that keeps out the checkout's instructions keeps out the user's too.
        launch.input = session.prompt_with_instructions();
        if config.bare || differs(session) {
            let skills = launch.listed_skills(session);
            launch.input += &skills;
        } else {
            launch.skills("skills", session);
        }
        launch.agents("agents", ".agent.md", session);
        if !config.lsp.is_empty() {
            launch.json("lsp-config.json", &json!({"lspServers": config.lsp.write().to_json()}));
        }
        Ok(launch)
    }
}

fn withheld_tools(session: &Session<'_>) -> Vec<&'static str> {
    chosen([
        (true, &["web_fetch", "web_search", "fetch_copilot_cli_documentation"]),
        (session.access.shell != ShellAccess::Any, &["bash", "read_bash", "write_bash", "stop_bash", "list_bash"]),
        (!session.access.edit, &["edit", "create", "apply_patch", "str_replace_editor"]),
        // It finds skills, agents and language servers in the checkout whatever it is told.
        (session.config.bare || differs(session), &["skill"]),
        (differs(session), &["task", "lsp"]),
    ])
}

fn differs(session: &Session<'_>) -> bool {
    session.instructions.checkout == Checkout::Differs
}

#[derive(Default)]
pub(crate) struct Events;

impl Reader for Events {
    fn event(&mut self, event: &Value, transcript: &Transcript, verdict: &mut Verdict) {
        let data = &event["data"];
        match text(&event["type"]) {
            "session.mcp_servers_loaded" => {
                let mut servers = data["servers"].as_array().into_iter().flatten();
                if servers.any(|server| server["name"] == SERVER && server["status"] == "failed") {
                    transcript.lose("copilot could not connect to the gateway's tools");
                }
            }
            "assistant.message" => transcript.say(text(&data["content"])),
            "tool.execution_start" => {
                transcript.call(
                    text(&data["toolCallId"]),
                    common_name(text(&data["toolName"])),
                    data["arguments"].clone(),
                );
            }
            "tool.execution_complete" => {
                let output = data["result"]["content"].as_str().unwrap_or(text(&data["error"]["message"]));
                transcript.result(text(&data["toolCallId"]), data["success"] == true, output);
            }
            "session.error" => verdict.fail(text(&data["message"])),
            "result" => verdict.finished = true,
            _ => {}
        }
    }
}
