//! Reports each engine setting that is refused or has no effect.

use awl_syntax::{Config, Diagnostics, Node, Span};

use super::complete::{Surroundings, holds_secret};
use super::definition::{HELPER_MODULES, Strategy};
use super::{EngineConfig, Issuing, PROFILES, Profile, Provider};
use crate::tools::{ShellAccess, Tools};

const NO_SCRIPTS: &str = "name a program of your own in `engine.command`, or define the engine in `engine.behaviors`";

const NO_OAUTH: &str = "use a fixed key in `engine.key`, or OIDC through `engine.auth`";

const REFUSED: &[(&str, &str)] = &[
    ("copilot-sdk", "awl runs Copilot's command line, not its SDK"),
    ("driver", NO_SCRIPTS),
    ("harness.use", NO_SCRIPTS),
    ("dynamic-workflows", "Copilot's dynamic workflows are not supported"),
    ("extensions", "install the extension in a step, and load it with `engine.args`"),
    ("provider.request", "give the endpoint's whole address, with its query, in `engine.url`"),
    ("provider.auth.token-url", NO_OAUTH),
    ("provider.auth.client-id", NO_OAUTH),
    ("provider.auth.client-secret", NO_OAUTH),
    ("provider.auth.token-field", NO_OAUTH),
    ("behaviors.installation.requirements", "install Python packages in `pre-agent-steps`"),
];

const NO_EFFECT: &[(&str, &str)] = &[
    ("token-weights", "spend is counted in AI credits; set prices in `models.providers`"),
    ("checksums-sha256", "engines come from npm; give the package's hash in `engine.integrity`"),
    ("cooldown", "the engine's version is pinned"),
    ("options", "no engine reads it"),
    ("harness.watchdog-timeout", "an engine is ended soon after its last event"),
    ("mcp.session-timeout", "the tools stay available for the whole run"),
];

/// These are only noted, since a definition is usually someone else's file.
const NO_EFFECT_IN_DEFINITIONS: &[(&str, &str)] = &[
    ("detection-engine", "detection calls the agent's provider directly"),
    ("gh-skill-agent-name", "skills are listed in the prompt"),
    ("behaviors.log-parser", "a defined engine's output is recorded as text"),
    ("behaviors.output-files", "the run record has the engine's output"),
    ("behaviors.capabilities", "limits are enforced outside the engine"),
    ("behaviors.plugins", "plugins are not installed"),
    ("behaviors.durable", "each run starts afresh"),
    ("behaviors.supported-env-var-keys", "the engine gets every variable that holds no secret"),
    ("behaviors.network.provider-domains", "only the model proxy reaches the provider"),
    ("behaviors.network.default-provider", "only the model proxy reaches the provider"),
    ("behaviors.installation.include-node-setup", "ask for Node with `runtimes.node`"),
    ("behaviors.installation.cooldown", "the package is installed at the version given"),
    ("behaviors.execution.write-timestamp", "the run record has the time of each event"),
    ("behaviors.execution.protected-session-capture", "the run record is out of the agent's reach"),
];

/// The keys that only shape how an engine's program is run.
const NOT_FOR_DETECTION: &str = "version runtime.version integrity command args cwd agent bare config permission-mode \
    max-continuations max-turns max-runs harness mcp concurrency model-routing";

/// Reports on one `engine` node.
pub(super) struct Checker<'a> {
    pub(super) written: &'a Node,
    pub(super) around: &'a Surroundings<'a>,
    pub(super) diagnostics: &'a mut Diagnostics,
}

impl Checker<'_> {
    /// Where `key` is, if it is set.
    fn find(&self, key: &str) -> Option<Span> {
        let shorthand = self.written.get("harness").filter(|harness| key == "harness.use" && harness.text().is_some());
        self.written.find(key).or(shorthand).filter(|value| value.as_bool() != Some(false)).map(|value| value.span)
    }

    fn at(&self, key: &str) -> Span {
        self.written.find(key).unwrap_or(self.written).span
    }

    fn path(&self, key: &str) -> String {
        format!("{}engine.{key}", if self.around.agent.is_some() { "threat-detection." } else { "" })
    }

    fn error(&mut self, id: &'static str, key: &str, message: impl Into<String>, help: impl Into<String>) {
        let span = self.at(key);
        self.diagnostics.error(id, span, message).help(help);
    }

    fn idle(&mut self, key: &str, reason: &str) {
        if let Some(setting) = self.written.find(key) {
            let message = format!("`{}` has no effect: {reason}", self.path(key));
            self.diagnostics.warning("no-effect", setting.span, message).help("remove it");
        }
    }

    /// Checks an engine whose provider, model and key are settled.
    pub(super) fn check(&mut self, engine: &EngineConfig) {
        self.foreign_keys();
        let id = engine.id();
        if Profile::find(id).is_none() && engine.behaviors.is_none() {
            let (known, span): (Vec<_>, _) = (PROFILES.iter().map(|profile| profile.id).collect(), self.at("id"));
            self.diagnostics
                .error("unknown-engine", span, format!("there is no engine called `{id}`"))
                .help(format!("use one of {}, or import the engine's definition", known.join(", ")))
                .suggest(id, known);
            return;
        }
        self.provider(engine);
        self.credential(engine);
        if self.around.agent.is_some() {
            let variables = engine.env.keys().filter(|name| *name != super::COPILOT_INTEGRATION_ID);
            for key in
                NOT_FOR_DETECTION.split(' ').map(str::to_owned).chain(variables.map(|name| format!("env.{name}")))
            {
                self.idle(&key, "detection calls the model directly, and starts no program");
            }
        } else {
            self.program(engine);
            self.definition(engine);
            self.secrets(engine);
            self.routing(engine);
        }
    }

    /// The keys that do not reach the Policy.
    fn foreign_keys(&mut self) {
        for (key, remedy) in REFUSED {
            if let Some(span) = self.find(key) {
                let message = format!("`{}` is not supported", self.path(key));
                self.diagnostics.error("unsupported", span, message).help(*remedy);
            }
        }
        let strategy = self.written.find("provider.auth.strategy").map(Strategy::try_from_node);
        if matches!(strategy, Some(Ok(Strategy::OauthClientCredentials))) {
            self.error(
                "unsupported",
                "provider.auth.strategy",
                "`oauth-client-credentials` is not supported",
                NO_OAUTH,
            );
        }
        for (key, reason) in NO_EFFECT {
            if self.find(key).is_some() {
                self.idle(key, reason);
            }
        }
        for (key, reason) in NO_EFFECT_IN_DEFINITIONS {
            if let Some(span) = self.find(key) {
                let message = format!("`{}` has no effect: {reason}", self.path(key));
                self.diagnostics.note("no-effect", span, message).help("you may remove it");
            }
        }
    }

    fn provider(&mut self, engine: &EngineConfig) {
        let (id, provider) = (engine.id(), engine.provider());
        if !engine.profile().providers.contains(&provider) {
            let message = format!("the engine `{id}` cannot use the provider `{}`", provider.name());
            self.error("engine-provider", "model", message, "use `builtin` or `pi`, which can use any");
        }
        for key in ["provider", "provider.id", "provider.name"] {
            let unknown =
                self.written.find(key).and_then(Node::text).filter(|name| Provider::from_name(name).is_none());
            if let Some(name) = unknown.filter(|_| engine.url.is_none()) {
                let message = format!("the model proxy does not know `{name}`, and the engine cannot be given its key");
                self.error(
                    "unsupported",
                    key,
                    message,
                    "if its API is OpenAI's or Anthropic's, give it in `engine.url`",
                );
            }
        }
        let url = engine.url.as_ref().filter(|url| !url.is_computed()).and_then(|url| url.expose());
        if url.is_some_and(|url| !url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))) {
            self.error("invalid-value", "url", "the model's address is not an HTTP URL", "start it with `https://`");
        }
        if engine.url.is_some() {
            self.idle("api-target", "the model's whole address is given");
        }
        if matches!(provider, Provider::Anthropic | Provider::Google) {
            self.idle("wire-api", "the provider has only one API");
        }
    }

    fn credential(&mut self, engine: &EngineConfig) {
        let bindings = self.written.get("auth").and_then(Node::as_list);
        for binding in bindings.unwrap_or_default() {
            if binding.get("role").and_then(Node::text) != Some("api-key") {
                self.diagnostics
                    .error("engine-secret", binding.span, "an engine cannot be given a secret")
                    .help("only a secret with `role: api-key` can be used, which the model proxy holds");
            }
        }
        let variables = engine.provider().key_variables().iter().map(|name| format!("env.{name}"));
        let Some(oidc) = engine.oidc() else {
            if engine.uses_job_token() && self.around.copilot_requests {
                variables.for_each(|key| self.idle(&key, "`copilot-requests` takes its place"));
            }
            return;
        };
        for key in variables.chain(["key", "key-header", "provider.auth"].map(String::from)) {
            self.idle(&key, "the token from `auth` takes its place");
        }
        let own_endpoint = engine.url.is_some() || engine.api_target.is_some();
        if !own_endpoint && oidc.provider == Issuing::Azure {
            self.error("invalid-value", "auth", "Azure has no default address", "give your resource's in `engine.url`");
        } else if !own_endpoint && oidc.provider.serves() != engine.provider() {
            let message = format!("the provider `{}` does not accept this token", engine.provider().name());
            self.error("engine-provider", "auth", message, "name the model's own provider in `auth.provider`");
        }
    }

    fn program(&mut self, engine: &EngineConfig) {
        let (id, profile, provider) = (engine.id(), engine.profile(), engine.provider());
        let set = [
            ("version", engine.version.is_some()),
            ("integrity", engine.integrity.is_some()),
            ("command", engine.command.is_some()),
            ("args", !engine.args.is_empty()),
            ("max-continuations", engine.max_continuations.is_some_and(|runs| runs > 1)),
            ("permission-mode", engine.permission_mode.is_some()),
            ("config", engine.config.is_some()),
            ("lsp", !engine.lsp.is_empty()),
        ];
        for (key, _) in set.into_iter().filter(|(key, is_set)| *is_set && !profile.takes(key)) {
            let takers: Vec<_> = PROFILES.iter().filter(|other| other.takes(key)).map(|other| other.id).collect();
            let message = format!("the engine `{id}` does not take `{key}`");
            self.error("unsupported", key, message, format!("remove it, or use {}", takers.join(" or ")));
        }
        if self.around.web_search && (!profile.takes("web-search") || provider == Provider::Copilot) {
            let (name, span) = (provider.name(), self.at("id"));
            let message =
                format!("`tools.web-search` has no effect: the engine `{id}` cannot search with the provider `{name}`");
            self.diagnostics.warning("no-effect", span, message).help("add an MCP server that searches");
        }
        if profile.id == "builtin" {
            self.idle("harness", "`builtin` makes each failed call again by itself");
        }
        if engine.behaviors.is_none() && !engine.mcp.is_on() {
            self.idle("mcp", "this engine always gets the tools directly");
        }
        if profile.takes("integrity") && engine.command.is_some() {
            ["version", "integrity"].iter().for_each(|key| self.idle(key, "with `command`, nothing is installed"));
        } else if profile.takes("integrity") && engine.version.is_some() && engine.integrity.is_none() {
            let span = self.at("version");
            self.diagnostics
                .note("engine-unpinned", span, "this version is checked only against the registry's own hash")
                .help("remove `version` to use the one that awl pins, or add `integrity`");
        }
        let leaves = |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
        for (key, path) in [("cwd", &engine.cwd), ("agent", &engine.agent)] {
            if path.as_deref().is_some_and(leaves) {
                let message = format!("`engine.{key}` must stay inside the repository");
                self.error("invalid-value", key, message, "leave out `..` and a leading `/`");
            }
        }
    }

    fn definition(&mut self, engine: &EngineConfig) {
        let Some(behaviors) = &engine.behaviors else { return };
        for (key, script) in [
            ("behaviors.harness-script", &behaviors.harness_script),
            ("behaviors.mcp.config-adapter", &behaviors.mcp.config_adapter),
        ] {
            let required = script.iter().flat_map(|script| script.split("require(").skip(1));
            let beside = required.filter_map(|rest| rest.get(1..)?.strip_prefix("./")?.split(['"', '\'', '`']).next());
            for module in beside.filter(|module| !HELPER_MODULES.contains(module)) {
                let message = format!("`engine.{key}` needs gh-aw's `{module}`, which awl does not have");
                self.error("unsupported", key, message, format!("it may import {}", HELPER_MODULES.join(", ")));
            }
        }
    }

    fn secrets(&mut self, engine: &EngineConfig) {
        for (name, _) in engine.env.iter().filter(|(_, value)| holds_secret(value)) {
            let message = format!("`engine.env.{name}` is left out: the agent can read its engine's variables");
            let span = self.at(&format!("env.{name}"));
            self.diagnostics.warning("engine-secret", span, message).help("give it to an MCP server or a step instead");
        }
        let defined = engine.behaviors.as_ref().map(|behaviors| behaviors.write().to_json().to_string());
        let seen =
            [&engine.model, &engine.command, &engine.config, &engine.agent, &engine.cwd, &engine.version, &defined];
        if seen.into_iter().flatten().chain(&engine.args).any(|text| holds_secret(text)) {
            self.diagnostics
                .error(
                    "engine-secret",
                    self.written.span,
                    "the engine's settings hold a secret, which the agent could read",
                )
                .help("only `key`, `url`, `headers` and `auth` may hold one");
        }
    }

    fn routing(&mut self, engine: &EngineConfig) {
        if !engine.model_routing.is_on() {
            return;
        }
        if engine.url.is_some() || !engine.fallback_models.is_empty() {
            let message = "`model-routing` cannot be used with `fallback-models` or an endpoint of your own";
            self.error("invalid-value", "model-routing", message, "remove one of them");
        } else if engine.model.is_some() {
            let (message, span) =
                ("`model` has no effect: `model-routing` chooses the model", self.at("model-routing"));
            self.diagnostics.warning("no-effect", span, message).help("remove one of them");
        }
    }
}

impl EngineConfig {
    /// For the compiler: reports limits on tools that this engine could not be held to.
    pub fn check_tools(&self, tools: &Tools, diagnostics: &mut Diagnostics) {
        if self.behaviors.is_some() && (tools.shell() != ShellAccess::Any || !tools.edit()) {
            let message =
                format!("awl cannot turn off the tools of `{}`, so `tools.bash` and `edit` would not hold", self.id());
            diagnostics
                .error("unsupported", self.span, message)
                .help("set both to `true`, or use an engine that awl knows");
        }
    }
}
