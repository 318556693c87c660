//! Reports each engine setting that is refused or has no effect.

use awl_syntax::{Config, Diagnostics, Node, Span};

use super::complete::holds_secret;
use super::definition::Strategy;
use super::{EngineConfig, Issuing, PROFILES, Profile, Provider};
use crate::tools::{ShellAccess, Tools};

const NO_SCRIPTS: &str = "awl starts the engine itself; name a program of your own in `engine.command`";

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
    ("behaviors.harness-script", NO_SCRIPTS),
    ("behaviors.mcp.config-adapter", "write the engine's own file in `behaviors.config-file`, with `{mcp-url}`"),
];

const NO_EFFECT: &[(&str, &str)] = &[
    ("token-weights", "spend is counted in AI credits; set prices in `models.providers`"),
    ("checksums-sha256", "engines come from npm; give the package's hash in `engine.integrity`"),
    ("cooldown", "the engine's version is pinned"),
    ("options", "no engine reads it"),
    ("detection-engine", "detection calls the model directly"),
    ("harness.watchdog-timeout", "an engine is ended soon after its last event"),
    ("mcp.session-timeout", "the tools stay available for the whole run"),
    ("behaviors.log-parser", "a defined engine's output is recorded as text"),
    ("behaviors.capabilities", "limits are enforced outside the engine"),
    ("behaviors.plugins", "plugins are not installed"),
    ("behaviors.installation.include-node-setup", "ask for Node with `runtimes.node`"),
    ("behaviors.network", "the model is reached through the proxy; list other hosts under `network`"),
    ("behaviors.installation.cooldown", "the engine's version is pinned"),
    ("behaviors.installation.verify-command", "an engine that cannot start fails the run"),
    ("behaviors.execution.write-timestamp", "the run record has the time of each event"),
];

/// Checks the keys that do not reach the Policy.
pub(super) fn written(engine: &Node, diagnostics: &mut Diagnostics) {
    let find = |key: &str| {
        let shorthand = engine.get("harness").filter(|harness| key == "harness.use" && harness.text().is_some());
        engine.find(key).or(shorthand).filter(|value| value.as_bool() != Some(false)).map(|value| value.span)
    };
    for (key, remedy) in REFUSED {
        if let Some(span) = find(key) {
            diagnostics.error("unsupported", span, format!("`engine.{key}` is not supported")).help(*remedy);
        }
    }
    if let Some(strategy) = engine.find("provider.auth.strategy")
        && Strategy::try_from_node(strategy).ok() == Some(Strategy::OauthClientCredentials)
    {
        diagnostics.error("unsupported", strategy.span, "`oauth-client-credentials` is not supported").help(NO_OAUTH);
    }
    for (key, reason) in NO_EFFECT {
        if let Some(span) = find(key) {
            diagnostics.warning("no-effect", span, format!("`engine.{key}` has no effect: {reason}")).help("remove it");
        }
    }
    for binding in engine.get("auth").and_then(Node::as_list).unwrap_or_default() {
        if binding.get("role").and_then(Node::text) != Some("api-key") {
            diagnostics
                .error("engine-secret", binding.span, "an engine cannot be given a secret")
                .help("only a secret with `role: api-key` can be used, which the model proxy holds");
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

pub(super) fn completed(engine: &EngineConfig, web_search: bool, written: &Node, diagnostics: &mut Diagnostics) {
    let at = |key: &str| -> Span { written.find(key).unwrap_or(written).span };
    let (id, profile, provider) = (engine.id(), engine.profile(), engine.provider());
    if Profile::find(id).is_none() && engine.behaviors.is_none() {
        let known: Vec<_> = PROFILES.iter().map(|profile| profile.id).collect();
        diagnostics
            .error("unknown-engine", at("id"), format!("there is no engine called `{id}`"))
            .help(format!("use one of {}, or import the engine's definition", known.join(", ")))
            .suggest(id, known);
        return;
    }
    if !profile.providers.contains(&provider) {
        let message = format!("the engine `{id}` cannot use the provider `{}`", provider.name());
        diagnostics.error("engine-provider", at("model"), message).help("use `builtin` or `pi`, which can use any");
    }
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
        diagnostics
            .error("unsupported", at(key), format!("the engine `{id}` does not take `{key}`"))
            .help(format!("remove it, or use {}", takers.join(" or ")));
    }
    if web_search && (!profile.takes("web-search") || provider == Provider::Copilot) {
        let message = format!(
            "`tools.web-search` has no effect: the engine `{id}` cannot search with the provider `{}`",
            provider.name()
        );
        diagnostics.warning("no-effect", at("id"), message).help("add an MCP server that searches");
    }
    for (name, _) in engine.env.iter().filter(|(_, value)| holds_secret(value)) {
        let message = format!("`engine.env.{name}` is left out: the agent can read its engine's variables");
        diagnostics
            .warning("engine-secret", at(&format!("env.{name}")), message)
            .help("give the secret to an MCP server or a step instead");
    }
    let for_agent = [&engine.model, &engine.command, &engine.config, &engine.agent, &engine.cwd, &engine.version];
    if for_agent.into_iter().flatten().chain(&engine.args).any(|text| holds_secret(text)) {
        diagnostics
            .error("engine-secret", written.span, "the engine's settings hold a secret, which the agent could read")
            .help("only `key`, `url` and `headers` may hold one");
    }
    access(engine, &at, diagnostics);
    if engine.version.is_some() && engine.integrity.is_none() && profile.takes("integrity") {
        diagnostics
            .note("engine-unpinned", at("version"), "this version is checked only against the registry's own hash")
            .help("remove `version` to use the one that awl pins, or add `integrity`");
    }
    let leaves = |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
    for (key, path) in [("cwd", &engine.cwd), ("agent", &engine.agent)] {
        if path.as_deref().is_some_and(leaves) {
            let message = format!("`engine.{key}` must stay inside the repository");
            diagnostics.error("invalid-value", at(key), message).help("leave out `..` and a leading `/`");
        }
    }
}

fn access(engine: &EngineConfig, at: &dyn Fn(&str) -> Span, diagnostics: &mut Diagnostics) {
    let own_endpoint = engine.url.is_some() || engine.api_target.is_some();
    let url = engine.url.as_ref().filter(|url| !url.is_computed()).and_then(|url| url.expose());
    if url.is_some_and(|url| !url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))) {
        let message = "the model's address is not an HTTP URL";
        diagnostics.error("invalid-value", at("url"), message).help("start it with `https://`");
    }
    if engine.oidc().is_some_and(|oidc| oidc.provider == Issuing::Azure) && !own_endpoint {
        let message = "Azure has no default address";
        diagnostics.error("invalid-value", at("auth"), message).help("give your resource's address in `engine.url`");
    }
    if !engine.model_routing.is_on() {
        return;
    }
    if engine.url.is_some() || !engine.fallback_models.is_empty() {
        let message = "`model-routing` cannot be used with `fallback-models` or an endpoint of your own";
        diagnostics.error("invalid-value", at("model-routing"), message).help("remove one of them");
    } else if engine.model.is_some() {
        let message = "`model` has no effect: `model-routing` chooses the model";
        diagnostics.warning("no-effect", at("model-routing"), message).help("remove one of them");
    }
}
