use awl_engines::client::Question;

use super::*;
use crate::model::Model;

#[tokio::test]
async fn detection_reaches_every_provider_with_its_headers() {
    let bearer = ("authorization", "Bearer k");
    for (id, model, path, headers) in [
        ("claude", "claude-haiku-4-5", "/v1/messages", vec![("x-api-key", "k"), ("anthropic-version", "2023-06-01")]),
        ("codex", "gpt-5.5", "/v1/responses", vec![bearer]),
        (
            "gemini",
            "gemini-3.5-flash",
            "/v1beta/models/gemini-3.5-flash:streamGenerateContent",
            vec![("x-goog-api-key", "k")],
        ),
        (
            "copilot",
            "claude-haiku-4.5",
            "/chat/completions",
            vec![bearer, ("copilot-integration-id", "agentic-workflows")],
        ),
        ("copilot", "gpt-5.5", "/responses", vec![bearer, ("x-interaction-id", "99-1")]),
    ] {
        let mut runner = Runner::new([]);
        runner.policy["engine"] = json!({"id": id, "key": "k", "model": "the-agents", "detection-model": model});
        runner.env.set(wire::MODEL_URL, runner.model.url());
        let schema = json!({});
        let question = Question { system: "Judge.", input: "This.", name: "verdict", description: "", schema: &schema };
        Model::for_detection(&runner.job(Stage::Detection), None, None).unwrap().ask(question).await.unwrap();
        let request = runner.model.requests().remove(0);
        assert_eq!((request.path.as_str(), request.model.as_str()), (path, model));
        headers.into_iter().for_each(|(name, value)| assert_eq!(request.headers[name], value, "{id}"));
    }
}

#[tokio::test]
async fn a_credential_that_cannot_work_is_named_before_anything_starts() {
    let oidc = json!({"type": "github-oidc", "provider": "gcp", "workload-identity-provider": "projects/1/x"});
    for (engine, complaint) in [
        (json!({"id": "claude"}), "set the secret ANTHROPIC_API_KEY"),
        (json!({"id": "copilot", "key": "gho_x"}), "is an OAuth token"),
        (json!({"id": "claude", "key": "for-a-gateway", "own-endpoint": true}), "`engine.url` is empty"),
        (json!({"id": "gemini", "auth": oidc}), "`id-token: write`"),
    ] {
        let mut runner = Runner::new([]);
        runner.policy["engine"] = engine;
        let reason = runner.agent().await.0.unwrap_err();
        assert!(reason.contains(complaint), "{reason}");
    }
}
