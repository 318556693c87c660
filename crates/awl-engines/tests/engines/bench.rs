use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use awl_engines::client::Client;
use awl_engines::tools::Workbench;
use awl_engines::{Access, Failure, Instructions, LazySandbox, Session, Transcript};
use awl_gateway::model::{Hosted, Key, Limits, ModelProxy, Protocol, Settings, Upstream};
use awl_policy::engine::{EngineConfig, ModelName, Models, Provider};
use awl_policy::tools::ShellAccess;
use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_record::events::engine::EngineEvent;
use awl_record::{Event, Recorder};
use awl_sandbox::{Sandbox, Spec};
use awl_syntax::Config;
use awl_twin::{Script, ScriptedModel, Turn};
use serde_json::{Value, json};

/// A gateway with one tool, which answers with its arguments.
struct Echo;

impl Toolset for Echo {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool { name: "echo".into(), description: "Echo.".into(), schema: json!({"type": "object"}) }]
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(
            async move { if name == "echo" { Reply::ok(arguments.to_string()) } else { Reply::error("no such tool") } },
        )
    }
}

pub(crate) struct Bench {
    pub(crate) config: EngineConfig,
    pub(crate) access: Access,
    pub(crate) instructions: Instructions,
    pub(crate) max_calls: Option<u64>,
    pub(crate) model: ScriptedModel,
    pub(crate) proxy: ModelProxy,
    pub(crate) client: Client,
    pub(crate) recorder: Recorder,
    pub(crate) sandbox_started: Arc<AtomicBool>,
    folder: tempfile::TempDir,
}

impl Bench {
    pub(crate) fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self::speaking(Protocol::Messages, Script { turns: turns.into_iter().collect(), ..Script::default() })
    }

    pub(crate) fn speaking(protocol: Protocol, script: Script) -> Self {
        let (model, recorder) = (ScriptedModel::start(script).unwrap(), Recorder::default());
        let provider = match protocol {
            Protocol::Messages => Provider::Anthropic,
            Protocol::Responses | Protocol::Chat => Provider::OpenAi,
            Protocol::Gemini => Provider::Google,
        };
        let headers = [("x-api-key".parse().unwrap(), "key".parse().unwrap())].into_iter().collect();
        let settings = Settings {
            upstream: Upstream {
                provider,
                base: format!("{}/v1", model.url()).parse().unwrap(),
                key: Key::None,
                headers,
                roots: Vec::new(),
            },
            models: Models::default(),
            fallbacks: Vec::new(),
            family: "",
            hosted: Hosted::default(),
            limits: Limits { turns: Some(100), ..Limits::default() },
            warn: false,
            live_list: false,
        };
        let proxy = ModelProxy::new(settings, recorder.clone()).unwrap();
        let name = ModelName::parse("model");
        Self {
            config: EngineConfig::from_json(&json!("builtin")).unwrap(),
            access: Access {
                shell: ShellAccess::Any,
                edit: true,
                web_search: false,
                obeys_checkout: true,
                timeout: None,
            },
            instructions: Instructions::default(),
            max_calls: None,
            client: Client { proxy: proxy.service(), provider, protocol, name, patience: Duration::ZERO },
            sandbox_started: Arc::default(),
            folder: tempfile::tempdir().unwrap(),
            model,
            proxy,
            recorder,
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) async fn run(&self) -> Result<(), Failure> {
        let (spec, started) = (Spec::system().workspace(self.folder.path()), self.sandbox_started.clone());
        let running = LazyLock::new(move || {
            started.store(true, Ordering::Relaxed);
            Arc::new(Sandbox::start(&spec).unwrap())
        });
        let sandbox = LazySandbox::new(move || Box::pin(std::future::ready(Ok(running.clone()))));
        let engine = awl_engines::find(&self.config).unwrap();
        let transcript = Transcript::new(self.recorder.clone(), self.max_calls, None);
        let tools = Workbench {
            borrowed: engine.borrows(&self.access),
            access: self.access.clone(),
            sandbox: sandbox.clone(),
            workdir: self.path(""),
            env: self.config.env.clone(),
            transcript: transcript.clone(),
            records: false,
            refusals: Box::new(Vec::new),
            gateway: Arc::new(Echo),
            gateway_timeout: None,
        };
        let session = Session {
            config: &self.config,
            prompt: "Do the task.",
            instructions: &self.instructions,
            access: &self.access,
            model: &self.client,
            tools: Arc::new(tools),
            transcript,
            sandbox,
            workdir: self.path(""),
            home: self.path("home"),
            installed: None,
            model_url: "http://127.0.0.1:1".into(),
            mcp_url: "http://127.0.0.1:2/mcp".into(),
        };
        engine.run(&session).await
    }

    pub(crate) fn events(&self) -> impl Iterator<Item = EngineEvent> {
        self.recorder
            .events()
            .into_iter()
            .filter_map(|event| if let Event::Engine(event) = event { Some(event) } else { None })
    }

    /// Each tool's result, marked `ok` or `failed`.
    pub(crate) fn results(&self) -> Vec<String> {
        let result = |event| match event {
            EngineEvent::ToolResult { ok, output, .. } => {
                Some(format!("{}: {output}", if ok { "ok" } else { "failed" }))
            }
            _ => None,
        };
        self.events().filter_map(result).collect()
    }
}
