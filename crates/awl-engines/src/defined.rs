//! An engine that a workflow defines in `engine.behaviors`.

use std::path::PathBuf;

use awl_policy::BoxFuture;
use awl_policy::engine::{Behaviors, EngineConfig, Provider};
use serde_json::{Value, json};

use crate::cli::{self, Launch, PLACEHOLDER_KEY, Reader, SERVER, Verdict, merge};
use crate::{Engine, Failure, Package, Session, Transcript};

/// The longest single argument that Linux passes to a program.
const ARGUMENT_BYTES: usize = 128 * 1024 - 1;

pub(crate) struct Defined;

impl Engine for Defined {
    fn id(&self) -> &'static str {
        "defined"
    }

    fn package(&self, config: &EngineConfig) -> Option<Package> {
        let behaviors = config.behaviors.as_ref()?;
        let installation = behaviors.installation.as_ref()?;
        let version = config.version.as_deref().or(installation.version.as_deref()).unwrap_or("latest");
        let command = installation.binary_name.as_ref().unwrap_or(&behaviors.execution.command_name);
        Some(Package::plain(config.id(), &installation.package_name, version, command))
    }

    fn reports_tool_calls(&self) -> bool {
        false
    }

    fn run<'a>(&'a self, session: &'a Session<'a>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async {
            let behaviors = session.config.behaviors.as_ref();
            let behaviors = behaviors
                .ok_or_else(|| Failure::new(format!("there is no engine called `{}`", session.config.id())))?;
            cli::run(session, launch(session, behaviors)?, &mut Text).await
        })
    }
}

fn launch(session: &Session<'_>, behaviors: &Behaviors) -> Result<Launch, Failure> {
    let (execution, url) = (&behaviors.execution, &session.model_url);
    let mut launch = Launch::new(session);
    launch.program = Some(execution.command_name.clone());
    launch.args(&execution.args);
    for (name, value) in &execution.env {
        launch.default_env(name, addresses(value, session));
    }
    match session.model.provider {
        Provider::Anthropic => launch.env("ANTHROPIC_BASE_URL", url).env("ANTHROPIC_API_KEY", PLACEHOLDER_KEY),
        Provider::Google => launch.env("GOOGLE_GEMINI_BASE_URL", url).env("GEMINI_API_KEY", PLACEHOLDER_KEY),
        Provider::OpenAi | Provider::Copilot => {
            launch.env("OPENAI_BASE_URL", format!("{url}/v1")).env("OPENAI_API_KEY", PLACEHOLDER_KEY)
        }
    };
    if let Some(variable) = &execution.model_env_var {
        let prefix = execution.model_env_provider_prefix.as_ref().map(|prefix| format!("{prefix}/"));
        launch.env(variable, prefix.unwrap_or_default() + &session.model.name.id);
    }
    files(&mut launch, session, behaviors)?;

    let prompt = session.prompt_with_instructions() + &launch.listed_skills(session);
    let path = launch.file("prompt.md", prompt.clone());
    launch.env("GH_AW_PROMPT", &path).input.clear();
    // A prompt that starts with a hyphen must not pass for an option.
    let argument = if prompt.starts_with('-') { format!(" {prompt}") } else { prompt };
    let fits = argument.len() <= ARGUMENT_BYTES && !argument.contains('\0');
    launch.last_args.push(if fits { argument } else { format!("Read your instructions in {path}, and follow them.") });
    Ok(launch)
}

fn files(launch: &mut Launch, session: &Session<'_>, behaviors: &Behaviors) -> Result<(), Failure> {
    let place = |path: &str| if path.starts_with("~/") { PathBuf::from(path) } else { session.workdir.join(path) };
    let mut servers = json!({"mcpServers": {SERVER: {"type": "http", "url": session.mcp_url}}});
    let servers_path = behaviors.mcp.config_path.as_deref().map_or_else(|| session.home.join("mcp.json"), place);
    if let Some(file) = &behaviors.config_file {
        let content = addresses(&file.content, session);
        if file.merge_strategy.is_some() && place(&file.path) == servers_path {
            let not_json = |error| Failure::new(format!("`behaviors.config-file.content` is not JSON: {error}"));
            merge(&mut servers, serde_json::from_str(&content).map_err(not_json)?);
        } else {
            launch.file(place(&file.path), content);
        }
    }
    if session.config.mcp.is_on() {
        // A variable or an option cannot hold `~`, so those name a copy.
        let copy = launch.json("mcp.json", &servers);
        launch.json(servers_path, &servers);
        launch.args(behaviors.execution.mcp_config_flag.iter().flat_map(|flag| [flag, &copy]));
        behaviors.execution.mcp_config_env_var.iter().for_each(|variable| _ = launch.env(variable, &copy));
    }
    Ok(())
}

fn addresses(text: &str, session: &Session<'_>) -> String {
    text.replace("{model-url}", &session.model_url).replace("{mcp-url}", &session.mcp_url)
}

/// Its output has no known form, so its exit status is all that there is to go by.
struct Text;

impl Reader for Text {
    fn event(&mut self, event: &Value, transcript: &Transcript, _: &mut Verdict) {
        transcript.log(&event.to_string());
    }

    fn text(&mut self, line: &str, transcript: &Transcript) {
        transcript.say(line);
    }

    fn end(&mut self, _: &Transcript, verdict: &mut Verdict) {
        verdict.finished = true;
    }
}
