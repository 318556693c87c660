//! OpenAI's Codex CLI.

use std::collections::HashSet;

use awl_gateway::model::Protocol;
use awl_policy::tools::ShellAccess;
use serde_json::{Value, json};

use crate::cli::{Cli, Launch, PLACEHOLDER_KEY, Reader, SERVER, TOOL_TIMEOUT, Verdict, content_text, merge, text};
use crate::install::{Pin, by_arch};
use crate::tools::Borrowed;
use crate::{Access, Failure, Session, Transcript};

const KEY_VARIABLE: &str = "AWL_PLACEHOLDER";

pub(crate) struct Codex;

impl Cli for Codex {
    const PIN: Pin = Pin {
        id: "codex",
        name: "@openai/codex",
        version: "0.177.4",
        tarball: "@openai/codex@{version}-linux-{arch}",
        program: by_arch("vendor/x86_64-unknown-linux-musl/bin/codex", "vendor/aarch64-unknown-linux-musl/bin/codex"),
        integrity: by_arch(
            "sha512-DRvCCqRt4krDATyxcEYVHHniCshGkSlDOAyZXp0APe1y9F3ZFlDnNKZSnGVtQVUPhjR/h5t4GeT8jCp/kUnfFw==",
            "sha512-vjnkpPe0ZsQRgJSin3gjQ7pxkwXwjNKl6JCVna1aATurelz76ezktRGvjhkZY+T8GK/bGsjFiBgVAtOXt1nM1Q==",
        ),
    };
    const PROTOCOL: Option<Protocol> = Some(Protocol::Responses);

    type Reader = Events;

    /// It reads files through its shell, so without that it needs ours.
    fn borrows(access: &Access) -> Borrowed {
        let restricted = access.shell != ShellAccess::Any;
        Borrowed { read: restricted, edit: restricted && access.edit, ..Borrowed::usual(access) }
    }

    async fn launch(session: &Session<'_>) -> Result<Launch, Failure> {
        let as_toml = |settings: &Value| toml::to_string(settings).map_err(Failure::new);
        let mut launch = Launch::new(session);
        let own: toml::Table = toml::from_str(session.config.config.as_deref().unwrap_or_default())
            .map_err(|error| Failure::new(format!("`engine.config` is not TOML: {error}")))?;
        let mut all = defaults();
        merge(&mut all, serde_json::to_value(own).map_err(Failure::new)?);
        merge(&mut all, settings(session));
        launch.file("config.toml", as_toml(&all)?);
        launch
            .args(["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--model", &session.model.name.id])
            .env("CODEX_HOME", session.home.display())
            .env(KEY_VARIABLE, PLACEHOLDER_KEY);
        // It always has `apply_patch`, and only its own sandbox can take that away.
        if session.access.edit || session.access.shell == ShellAccess::Any {
            launch.args(["--dangerously-bypass-approvals-and-sandbox"]);
        } else {
            launch.args(["--sandbox", "read-only"]);
        }
        launch.last_args.push("-".into());
        launch.input = session.prompt_with_instructions() + &launch.listed_skills(session);
        for agent in &session.instructions.agents {
            let mut role =
                json!({"name": agent.name, "description": agent.description, "developer_instructions": agent.prompt});
            agent.model.iter().for_each(|model| role["model"] = model.as_str().into());
            launch.file(format!("agents/{}.toml", agent.name), as_toml(&role)?);
        }
        Ok(launch)
    }
}

/// What `engine.config` may change.
fn defaults() -> Value {
    json!({
        "check_for_update_on_startup": false,
        // A login shell lets the system's profile replace the `PATH` that earlier steps set up.
        "allow_login_shell": false,
        "analytics": {"enabled": false},
        "features": {"plugins": false, "apps": false, "image_generation": false, "unbounded_connection_retries": false},
        "model_providers": {SERVER: {"request_max_retries": 4, "stream_max_retries": 2}},
    })
}

/// What it may not.
fn settings(session: &Session<'_>) -> Value {
    let provider = json!({"name": SERVER, "base_url": format!("{}/v1", session.model_url), "env_key": KEY_VARIABLE,
        "wire_api": "responses"});
    let server = json!({"url": session.mcp_url, "required": true, "default_tools_approval_mode": "approve",
        "tool_timeout_sec": TOOL_TIMEOUT.as_secs(), "startup_timeout_sec": 60});
    let mut settings = json!({
        "model_provider": SERVER,
        "model_providers": {SERVER: provider},
        "mcp_servers": {SERVER: server},
        "web_search": if session.access.web_search { "live" } else { "disabled" },
        "features": {"hooks": false, "shell_tool": session.access.shell == ShellAccess::Any},
        // These three keep out the checkout's instructions, skills and settings.
        "project_doc_max_bytes": 0,
        "skills": {"include_instructions": false},
        "projects": {session.workdir.display().to_string(): {"trust_level": "untrusted"}},
    });
    session.model.name.effort.iter().for_each(|effort| settings["model_reasoning_effort"] = effort.as_str().into());
    settings
}

#[derive(Default)]
pub(crate) struct Events {
    /// Some items are reported only once they are complete.
    started: HashSet<String>,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, transcript: &Transcript, verdict: &mut Verdict) {
        match text(&event["type"]) {
            "item.started" => self.item(&event["item"], false, transcript),
            "item.completed" => self.item(&event["item"], true, transcript),
            "error" => transcript.log(text(&event["message"])),
            "turn.completed" => verdict.finished = true,
            "turn.failed" => verdict.fail(text(&event["error"]["message"])),
            _ => {}
        }
    }
}

impl Events {
    fn item(&mut self, item: &Value, complete: bool, transcript: &Transcript) {
        let (name, arguments, output) = match text(&item["type"]) {
            "agent_message" if complete => return transcript.say(text(&item["text"])),
            "error" if complete => return transcript.log(text(&item["message"])),
            "command_execution" => {
                ("shell", json!({"command": item["command"]}), text(&item["aggregated_output"]).into())
            }
            "mcp_tool_call" => {
                let output = content_text(&item["result"]["content"]) + text(&item["error"]["message"]);
                (text(&item["tool"]), item["arguments"].clone(), output)
            }
            "file_change" => ("edit", json!({"changes": item["changes"]}), String::new()),
            "web_search" => ("web_search", json!({"query": item["query"]}), String::new()),
            _ => return,
        };
        let id = text(&item["id"]);
        if self.started.insert(id.to_owned()) {
            transcript.call(id, name, arguments);
        }
        if complete {
            transcript.result(id, item["status"].is_null() || item["status"] == "completed", &output);
        }
    }
}
