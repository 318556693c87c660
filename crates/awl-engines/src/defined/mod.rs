//! An engine that a workflow defines in `engine.behaviors`. All of the definition's code runs in the sandbox.

mod setup;

use awl_policy::BoxFuture;
use awl_policy::engine::{Behaviors, EngineConfig, SecretStrategy};
use serde_json::Value;

use self::setup::Setup;
use crate::cli::{self, Launch, Reader, Verdict};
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
        let command = installation.binary_name.as_ref().unwrap_or(&behaviors.execution.command_name);
        let version = config.version.as_deref().unwrap_or("latest");
        Some(Package::plain(config.id(), &installation.package_name, version, command))
    }

    fn reports_tool_calls(&self) -> bool {
        false
    }

    fn run<'a>(&'a self, session: &'a Session<'a>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async {
            let id = session.config.id();
            let behaviors = session.config.behaviors.as_ref();
            let behaviors = behaviors.ok_or_else(|| Failure(format!("there is no engine called `{id}`")))?;
            let launch =
                launch(session, behaviors).await.map_err(|error| Failure(format!("cannot start {id}: {error}")));
            cli::run(session, launch?, &mut Text).await
        })
    }
}

async fn launch(session: &Session<'_>, behaviors: &Behaviors) -> Result<Launch, String> {
    let (execution, setup) = (&behaviors.execution, Setup::new(session, behaviors).await?);
    setup.finish_installation().await?;
    let servers = setup.write_settings().await?;

    let (mut launch, model) = (Launch::new(session), model_name(session, behaviors));
    launch.args(&execution.args).input.clear();
    for (name, value) in &setup.env {
        launch.env(name, value);
    }
    for (name, value) in [(&execution.model_env_var, Some(&model)), (&execution.mcp_config_env_var, servers.as_ref())] {
        if let Some((name, value)) = name.as_ref().zip(value) {
            launch.env(name, value);
        }
    }
    let prompt = session.prompt_with_instructions() + &launch.listed_skills(session);
    let path = launch.file("prompt.md", prompt.clone());
    launch.env("GH_AW_PROMPT", &path);

    let program = session.config.command.as_ref().unwrap_or(&execution.command_name);
    if let Some(harness) = &behaviors.harness_script {
        launch.env("AWL_HARNESS", setup.write_script("harness.cjs", harness).await?.display());
        launch.command = Some(format!("node \"$AWL_HARNESS\" {program}"));
        return Ok(launch);
    }
    launch.command = Some(program.clone());
    for (flag, value) in [(&execution.model_flag, Some(model)), (&execution.mcp_config_flag, servers)] {
        launch.args(flag.clone().zip(value).into_iter().flat_map(<[_; 2]>::from));
    }
    // A prompt that starts with a hyphen must not pass for an option.
    let argument = if prompt.starts_with('-') { format!(" {prompt}") } else { prompt };
    let fits = argument.len() <= ARGUMENT_BYTES && !argument.contains('\0');
    launch.last_args.push(if fits { argument } else { format!("Read your instructions in {path}, and follow them.") });
    Ok(launch)
}

fn model_name(session: &Session<'_>, behaviors: &Behaviors) -> String {
    let names_provider = behaviors.secret_strategy == Some(SecretStrategy::UniversalLlmConsumer);
    let prefix = behaviors.execution.model_env_provider_prefix.as_deref();
    let (prefix, id) = (prefix.or(names_provider.then(|| session.model.provider.name())), &session.model.name.id);
    prefix.map_or_else(|| id.clone(), |prefix| format!("{prefix}/{id}"))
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
