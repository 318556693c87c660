use awl_syntax::{Config, Diagnostics, Node, emit};
use serde_json::{Value, json};

use super::*;

/// The engine as the Policy holds it, and the ids of what was reported.
fn complete(written: Value, around: Surroundings<'_>) -> (EngineConfig, Vec<&'static str>) {
    let (node, mut diagnostics) = (Node::from_json(&written), Diagnostics::default());
    let mut engine = EngineConfig::from_node(&node, &mut diagnostics).unwrap();
    engine.complete(&around, Some(&node), &mut diagnostics);
    (engine, diagnostics.iter().map(|diagnostic| diagnostic.id).collect())
}

fn access(written: Value) -> (Provider, String) {
    let (engine, reported) = complete(written, Surroundings::default());
    assert_eq!(reported, [""; 0]);
    (engine.provider(), engine.key.as_ref().and_then(Credential::expose).unwrap_or_default().to_owned())
}

#[test]
fn each_engine_has_its_usual_secret() {
    for (written, provider, key) in [
        (json!(null), Provider::Copilot, "secrets.COPILOT_GITHUB_TOKEN"),
        (json!("claude"), Provider::Anthropic, "secrets.ANTHROPIC_API_KEY"),
        (json!("codex"), Provider::OpenAi, "secrets.CODEX_API_KEY || secrets.OPENAI_API_KEY"),
        (json!("gemini"), Provider::Google, "secrets.GEMINI_API_KEY"),
        (json!({"id": "codex", "model": "copilot/gpt-5.5"}), Provider::Copilot, "secrets.COPILOT_GITHUB_TOKEN"),
        (json!({"id": "pi", "model": "anthropic/claude-opus-5"}), Provider::Anthropic, "secrets.ANTHROPIC_API_KEY"),
        (json!({"id": "copilot", "model": "openai/gpt-5.5"}), Provider::Copilot, "secrets.COPILOT_GITHUB_TOKEN"),
        (json!({"runtime": {"id": "codex"}, "provider": {"auth": {"secret": "K"}}}), Provider::OpenAi, "secrets.K"),
    ] {
        assert_eq!(access(written), (provider, format!("${{{{ {key} }}}}")));
    }
}

#[test]
fn a_provider_of_ones_own_gets_no_other_secret() {
    let env = json!({"COPILOT_PROVIDER_BASE_URL": "http://localhost:11434/v1", "COPILOT_MODEL": "m"});
    assert_eq!(access(json!({"env": env})), (Provider::OpenAi, String::new()));
}

#[test]
fn no_secret_stays_among_the_engines_variables() {
    let env = json!({
        "ANTHROPIC_API_KEY": "${{ secrets.ROUTER }}",
        "ANTHROPIC_BASE_URL": "https://example.com/api",
        "OTHER": "x ${{ toJSON(SECRETS) }}",
        "TOKEN": "${{ github [ 'token' ] }}",
        "KEPT": "${{ vars.my_secrets }}",
    });
    let (engine, reported) = complete(json!({"id": "claude", "env": env}), Surroundings::default());
    assert_eq!(engine.key, Some(Credential::new("${{ secrets.ROUTER }}")));
    assert_eq!(engine.url, Some(Credential::new("https://example.com/api")));
    assert_eq!(engine.env.keys().collect::<Vec<_>>(), ["KEPT"]);
    assert_eq!(reported, ["engine-secret"; 2]);
}

#[test]
fn permissions_follow_the_credential() {
    let scopes = |written, copilot_requests| {
        let (engine, _) = complete(written, Surroundings { copilot_requests, ..Surroundings::default() });
        engine.permissions().iter().map(|(scope, _)| scope.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(scopes(json!("copilot"), true), ["copilot-requests"]);
    assert_eq!(scopes(json!("copilot"), false), [""; 0]);
    assert_eq!(scopes(json!("claude"), true), [""; 0]);
    assert_eq!(scopes(json!({"provider": {"auth": {"secret": "OWN"}}}), true), [""; 0]);
    assert_eq!(scopes(json!({"id": "gemini", "auth": google()}), false), ["id-token"]);
}

fn google() -> Value {
    json!({"type": "github-oidc", "provider": "gcp", "workload-identity-provider": "projects/1/x"})
}

fn defined(mut behaviors: Value) -> Value {
    behaviors["execution"] = json!({"command-name": "mine"});
    json!({"id": "mine", "behaviors": behaviors})
}

#[test]
fn each_providers_oidc_settings_are_accepted_and_leave_no_key() {
    let anthropic = json!({"type": "github-oidc", "provider": "anthropic", "federation-rule-id": "r",
        "organization-id": "o", "service-account-id": "s", "audience": "a"});
    let openai = json!({"type": "github-oidc", "provider": "openai", "identity-provider-id": "i",
        "service-account-id": "s", "oidc-audience": "a"});
    let azure = json!({"type": "github-oidc", "azure-tenant-id": "t", "azure-client-id": "c"});
    for (written, provider) in [
        (json!({"id": "claude", "auth": anthropic}), Provider::Anthropic),
        (json!({"id": "codex", "auth": openai}), Provider::OpenAi),
        (json!({"auth": azure, "env": {"COPILOT_PROVIDER_BASE_URL": "https://example.com"}}), Provider::OpenAi),
        (json!({"id": "claude", "auth": azure, "url": "https://example.com/anthropic"}), Provider::Anthropic),
        (json!({"id": "builtin", "auth": google()}), Provider::Google),
    ] {
        assert_eq!(access(written), (provider, String::new()));
    }
}

#[test]
fn no_setting_is_ignored() {
    for (written, id) in [
        (json!("claud"), "unknown-engine"),
        (json!({"id": "builtin", "args": ["-v"]}), "unsupported"),
        (json!({"id": "claude", "max-continuations": 3}), "unsupported"),
        (json!({"harness": "mine.js"}), "unsupported"),
        (json!({"provider": {"auth": {"strategy": "oauth-client-credentials"}}}), "unsupported"),
        (json!({"token-weights": {}}), "no-effect"),
        (json!({"url": "https://example.com", "api-target": "example.org"}), "no-effect"),
        (json!({"id": "claude", "wire-api": "responses"}), "no-effect"),
        (json!({"id": "claude", "mcp": false}), "no-effect"),
        (json!({"id": "claude", "command": "mine", "version": "1.0.0"}), "no-effect"),
        (json!({"id": "builtin", "harness": {"max-retries": 1}}), "no-effect"),
        (json!({"id": "gemini", "auth": google(), "key": "${{ secrets.K }}"}), "no-effect"),
        (json!({"id": "claude", "auth": google()}), "engine-provider"),
        (
            json!({"auth": {"type": "github-oidc", "azure-tenant-id": "t", "azure-client-id": "c", "project": "p"}}),
            "no-effect",
        ),
        (json!({"auth": [{"role": "session", "secret": "S"}]}), "engine-secret"),
        (json!({"provider": {"name": "cursor"}}), "unsupported"),
        (defined(json!({"harness-script": "require('./safe_outputs.cjs')"})), "unsupported"),
        (defined(json!({"config-file": {"path": "a", "content": "${{ secrets.K }}"}})), "engine-secret"),
        (json!({"id": "gemini", "model": "copilot/x"}), "engine-provider"),
        (json!({"args": ["${{ secrets.KEY }}"]}), "engine-secret"),
        (json!({"id": "claude", "auth": {"type": "github-oidc", "provider": "gcp"}}), "invalid-value"),
    ] {
        let (_, reported) = complete(written.clone(), Surroundings::default());
        assert_eq!(reported.first(), Some(&id), "{written}");
    }
}

#[test]
fn a_definition_keeps_its_scripts_and_gives_up_its_hosts() {
    let behaviors = json!({"harness-script": "require('./awf_reflect.cjs')", "log-parser": "function parseLog() {}",
        "network": {"defaults": ["host.docker.internal", "example.com"]}});
    let (engine, reported) = complete(defined(behaviors), Surroundings::default());
    assert_eq!(reported, ["no-effect"]);
    let mut behaviors = engine.behaviors.unwrap();
    assert_eq!(behaviors.take_hosts().map(|host| host.to_string()).collect::<Vec<_>>(), ["example.com"]);
    let kept = json!({"execution": {"command-name": "mine"}, "harness-script": "require('./awf_reflect.cjs')"});
    assert_eq!(behaviors.write().to_json(), kept);
}

#[test]
fn the_policy_keeps_what_a_run_needs() {
    let models = json!({"blocked": ["*opus*"], "fast": ["haiku"],
        "providers": {"anthropic": {"models": {"M-3": {"cost": {"input": "1.2e-6", "output": 4.8e-6}}}}}});
    let around = Surroundings { models: Models::from_json(&models).unwrap(), ..Surroundings::default() };
    let (engine, _) = complete(json!({"id": "builtin", "url": "http://localhost:8080", "key": "none"}), around);
    let read = EngineConfig::try_from_node(&engine.write()).unwrap();
    assert_eq!(emit(&read.write()), emit(&engine.write()));
    assert_eq!(read.models.cost("m.3").unwrap().input, 1.2e-6);
}

#[test]
fn patterns_ignore_case_and_the_spelling_of_versions() {
    let models =
        Models::from_json(&json!({"allowed": ["Claude-*", "copilot/gpt-5.5"], "blocked": ["*opus*"]})).unwrap();
    let permitted = |provider, model| models.permits(provider, model);
    assert!(permitted(Provider::Anthropic, "anthropic/claude-haiku-4.5") && permitted(Provider::Copilot, "GPT-5-5"));
    assert!(!permitted(Provider::Copilot, "claude-opus-5") && !permitted(Provider::OpenAi, "gpt-5.5"));
    assert!(!permitted(Provider::Copilot, "gpt-5.5-pro"));
}

#[test]
fn detection_reaches_its_model_as_the_agent_does_unless_it_says_otherwise() {
    let agent = json!({"id": "claude", "url": "https://example.com", "key": "${{ secrets.ROUTER }}"});
    let (agent, _) = complete(agent, Surroundings::default());
    for (written, url, key) in [
        (json!({"model": "cheap"}), agent.url.clone(), "ROUTER"),
        (json!({"provider": {"model": "cheap"}, "env": {"DEBUG": "1"}}), agent.url.clone(), "ROUTER"),
        (json!("gemini"), None, "GEMINI_API_KEY"),
        (json!({"runtime": {"id": "gemini"}}), None, "GEMINI_API_KEY"),
        (json!({"provider": {"auth": {"secret": "OWN"}}}), None, "OWN"),
        (json!({"env": {"ANTHROPIC_API_KEY": "${{ secrets.OWN }}"}}), None, "OWN"),
    ] {
        let (own, _) = complete(written, Surroundings { agent: Some(&agent), ..Surroundings::default() });
        assert_eq!((own.url, own.key), (url, Some(Credential::new(format!("${{{{ secrets.{key} }}}}")))));
    }
}

#[test]
fn detection_keeps_its_own_headers_and_reports_what_it_cannot_use() {
    let (agent, _) = complete(json!("claude"), Surroundings::default());
    let written = json!({"headers": "A: b", "args": ["-v"], "max-turns": 3, "env": {"DEBUG": "1"}});
    let (own, reported) = complete(written, Surroundings { agent: Some(&agent), ..Surroundings::default() });
    assert_eq!(reported, ["no-effect"; 3]);
    assert_eq!(
        own.write().entries().iter().map(|entry| &entry.key).collect::<Vec<_>>(),
        ["id", "model", "key", "headers"]
    );
}
