//! Google's Gemini CLI.

use awl_policy::BoxFuture;
use awl_policy::engine::EngineConfig;
use awl_policy::tools::ShellAccess;
use awl_policy::wire::SHARED_FOLDER;
use serde_json::{Value, json};

use crate::cli::{self, Launch, PLACEHOLDER_KEY, Reader, SERVER, TOOL_TIMEOUT, Verdict, common_name, text};
use crate::install::Pin;
use crate::{Checkout, Engine, Failure, Package, Session, Transcript};

const PIN: Pin = Pin {
    id: "gemini",
    name: "@google/gemini-cli",
    version: "0.72.0",
    tarball: "@google/gemini-cli@{version}",
    program: "bundle/gemini.js",
    integrity: "sha512-xPmxRGr5Aur4/Kru8qdLNYxpXgc68UcHeQiu4Kt96HqH+5SMU32ND66tZCtgTkYeCC2uKrGP6MzIepOk/yl5ww==",
};

pub(crate) struct Gemini;

impl Engine for Gemini {
    fn id(&self) -> &'static str {
        PIN.id
    }

    fn package(&self, config: &EngineConfig) -> Option<Package> {
        Some(PIN.package(config))
    }

    fn run<'a>(&'a self, session: &'a Session<'a>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(cli::run(session, launch(session), Events::default()))
    }
}

fn launch(session: &Session<'_>) -> Launch {
    let mut launch = Launch::new(session);
    let server = json!({"httpUrl": session.mcp_url, "trust": true, "timeout": TOOL_TIMEOUT.as_millis()});
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 5},
        "skills": {"enabled": false},
        "hooksConfig": {"enabled": false},
        "advanced": {"ignoreLocalEnv": true},
        "context": {"includeDirectories": [session.workdir, SHARED_FOLDER, session.home.join("given")]},
        "tools": {"exclude": withheld_tools(session)},
        "mcpServers": {SERVER: server},
    });
    launch.json(".gemini/settings.json", &settings);
    launch
        // `--skip-trust` lets it work in the folder; `GEMINI_CLI_TRUST_WORKSPACE` would run the folder's hooks too.
        .args(["--output-format", "stream-json", "--skip-trust", "--approval-mode", "yolo"])
        .args(["--allowed-mcp-server-names", SERVER, "--model", &session.model.name.id])
        .env("GEMINI_CLI_HOME", session.home.display())
        .env("GEMINI_CLI_NO_RELAUNCH", true)
        .env("GOOGLE_GEMINI_BASE_URL", &session.model_url)
        .env("GEMINI_API_KEY", PLACEHOLDER_KEY);
    launch.file("given/.keep", "");
    launch.input = session.prompt_with_instructions() + &launch.listed_skills(session);
    // It reads `GEMINI.md` and `.gemini/.env` from where it starts, and has no setting against that.
    if session.config.bare || session.instructions.checkout != Checkout::Trusted {
        launch.file("start/.keep", "");
        launch.dir = Some(session.home.join("start"));
        launch.input +=
            &format!("\n\nThe repository is at {}. Change to it in each command.", session.workdir.display());
    }
    launch.agents(".gemini/agents", ".md", session);
    launch
}

fn withheld_tools(session: &Session<'_>) -> Vec<&'static str> {
    let access = session.access;
    let groups: [(bool, &[_]); 4] = [
        (true, &["web_fetch"]),
        (!access.web_search, &["google_web_search"]),
        (access.shell != ShellAccess::Any, &["run_shell_command"]),
        (!access.edit, &["write_file", "replace"]),
    ];
    groups.into_iter().filter(|(withheld, _)| *withheld).flat_map(|(_, tools)| tools).copied().collect()
}

#[derive(Default)]
struct Events {
    /// A message comes in pieces.
    message: String,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, transcript: &Transcript, verdict: &mut Verdict) {
        if event["type"] == "message" && event["role"] == "assistant" && self.message.len() < 1 << 20 {
            return self.message.push_str(text(&event["content"]));
        }
        self.end(transcript, verdict);
        match text(&event["type"]) {
            "tool_use" => {
                transcript.call(
                    text(&event["tool_id"]),
                    common_name(text(&event["tool_name"])),
                    event["parameters"].clone(),
                );
            }
            "tool_result" => {
                let output = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
                transcript.result(text(&event["tool_id"]), event["status"] == "success", output);
            }
            "error" => transcript.log(text(&event["message"])),
            "result" if event["status"] == "success" => verdict.finished = true,
            "result" => verdict.fail(text(&event["error"]["message"]), None),
            _ => {}
        }
    }

    fn end(&mut self, transcript: &Transcript, _: &mut Verdict) {
        transcript.say(&std::mem::take(&mut self.message));
    }
}
