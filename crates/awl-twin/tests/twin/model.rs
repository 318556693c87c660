use awl_twin::world::from_yaml;
use awl_twin::{Detector, Protocol, Script, ScriptedModel, Usage};
use serde_json::{Value, json};

const TURNS: &str =
    "[{say: Looking.}, {shell: ls}, {call: add_labels, with: {labels: [bug]}, errors: [529]}, {say: All done.}]";

fn model(detector: Detector) -> ScriptedModel {
    let (turns, usage) = (from_yaml(TURNS).expect("valid turns"), Some(Usage { input: 10, cached: 5, output: 2 }));
    ScriptedModel::start(Script { turns, detector, usage, keys: vec!["key".into()], ..Script::default() })
        .expect("a port")
}

async fn ask(model: &ScriptedModel, path: &str, key: &str, body: Value) -> reqwest::Result<(u16, String)> {
    let client = reqwest::Client::builder().tls_certs_only([]).no_proxy().build()?;
    let reply = client.post(format!("{}{path}", model.url())).bearer_auth(key).json(&body).send().await?;
    Ok((reply.status().as_u16(), reply.text().await?))
}

fn messages(tool: &str, results: usize) -> Value {
    let result = json!({"role": "user", "content": [{"type": "tool_result", "content": "ok"}]});
    json!({"model": "m", "tools": [{"name": tool}], "messages": vec![result; results]})
}

async fn content(model: &ScriptedModel, body: Value) -> Value {
    let (_, reply) = ask(model, "/v1/messages", "key", body).await.expect("a reply");
    serde_json::from_str::<Value>(&reply).expect("JSON")["content"].take()
}

#[tokio::test]
async fn the_results_so_far_choose_the_turn() {
    let model = model(Detector::Clean);
    let mut replies = Vec::new();
    for results in [0, 1, 1, 2] {
        replies.push(content(&model, messages("Bash", results)).await.to_string());
    }
    insta::assert_snapshot!(replies.join("\n"), @r#"
    [{"type":"text","text":"Looking."},{"type":"tool_use","id":"toolu_0","name":"Bash","input":{"command":"ls"}}]
    null
    [{"type":"tool_use","id":"toolu_2","name":"mcp__awl__add_labels","input":{"labels":["bug"]}}]
    [{"type":"text","text":"All done."}]
    "#);
    assert_eq!(model.requests().iter().map(|request| request.status).collect::<Vec<_>>(), [200, 529, 200, 200]);
    assert_eq!((model.usage(), model.results().len()), (Usage { input: 30, cached: 15, output: 6 }, 2));
}

#[tokio::test]
async fn detection_gets_the_scripted_verdict() {
    for (detector, injection) in
        [(Detector::Clean, json!(false)), (Detector::Threat, json!(true)), (Detector::Broken, Value::Null)]
    {
        assert_eq!(content(&model(detector), messages("verdict", 0)).await[0]["input"]["prompt_injection"], injection);
    }
}

#[tokio::test]
async fn a_wrong_key_is_refused() {
    let model = model(Detector::Clean);
    assert_eq!(ask(&model, "/v1/messages", "other", messages("shell", 0)).await.unwrap().0, 401);
    assert_eq!(model.usage(), Usage::default());
}

#[tokio::test]
async fn every_protocol_streams_a_call_and_its_usage() {
    let model = model(Detector::Clean);
    let chat = json!({"stream_options": {"include_usage": true}, "tools": [{"function": {"name": "bash"}}]});
    let gemini = json!({"tools": [{"functionDeclarations": [{"name": "run_shell_command"}]}]});
    for (protocol, path, mut body, expected) in [
        (Protocol::Anthropic, "/v1/messages", messages("shell", 0), [r#""name":"shell""#, r#""input_tokens":10"#]),
        (Protocol::Chat, "/v1/chat/completions", chat, [r#""name":"bash""#, r#""prompt_tokens":15"#]),
        (
            Protocol::Responses,
            "/v1/responses",
            json!({"tools": [{"name": "exec"}]}),
            ["exec_command", r#""input_tokens":15"#],
        ),
        (
            Protocol::Gemini,
            "/v1beta/models/m:streamGenerateContent",
            gemini,
            ["run_shell_command", r#""promptTokenCount":15"#],
        ),
    ] {
        body["stream"] = json!(true);
        let (_, stream) = ask(&model, path, "key", body).await.unwrap();
        assert!(stream.contains("data: ") && expected.iter().all(|part| stream.contains(part)), "{stream}");
        assert_eq!(model.requests().last().unwrap().protocol, protocol);
    }
}
