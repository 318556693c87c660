//! How a program's ending is judged. The real engines are tried in the rig.

use std::fs;

use awl_engines::Failure;
use awl_policy::engine::EngineConfig;
use awl_record::events::engine::EngineEvent;
use awl_syntax::Config;
use serde_json::{Value, json};

use crate::bench::Bench;

async fn run(engine: Value, script: &str) -> (Result<(), Failure>, Bench) {
    let mut bench = Bench::new([]);
    fs::write(bench.path("engine.sh"), script).unwrap();
    bench.config = EngineConfig::from_json(&engine).unwrap();
    (bench.run().await, bench)
}

async fn reason(id: &str, script: &str) -> Option<String> {
    run(json!({"id": id, "command": "sh engine.sh"}), script).await.0.err().map(|failure| failure.0)
}

#[tokio::test]
async fn an_exit_status_of_0_is_not_enough() {
    for (id, event) in [
        ("claude", json!({"type": "result", "subtype": "success", "is_error": true, "result": "no credit"})),
        ("codex", json!({"type": "turn.failed", "error": {"message": "no credit"}})),
        ("copilot", json!({"type": "session.error", "data": {"message": "no credit"}})),
        ("gemini", json!({"type": "result", "status": "error", "error": {"message": "no credit"}})),
        (
            "pi",
            json!({"type": "message_end", "message": {"role": "assistant", "stopReason": "error", "errorMessage": "no credit"}}),
        ),
    ] {
        assert_eq!(reason(id, &format!("echo '{event}'")).await, Some(format!("{id} failed: no credit")));
        assert_eq!(reason(id, "echo bad flag >&2").await, Some(format!("{id} ended before it had finished: bad flag")));
    }
}

#[tokio::test]
async fn a_closing_event_is_not_enough_either() {
    let closing = r#"echo '{"type": "turn.completed"}'"#;
    assert_eq!(reason("codex", closing).await, None);
    assert_eq!(reason("codex", &format!("{closing}; exit 7")).await.unwrap(), "codex ended with exit status 7");
}

#[tokio::test]
async fn a_defined_engine_gets_the_prompt_the_model_and_the_tools() {
    let execution = json!({"command-name": "sh", "args": ["engine.sh"], "model-env-var": "M",
        "model-env-provider-prefix": "p", "model-flag": "-m", "mcp-config-flag": "--mcp"});
    let file = json!({"path": "~/.mine.json", "content": r#"{"api": "{model-url}"}"#, "merge-strategy": "json-merge"});
    let behaviors = json!({"execution": execution, "config-file": file, "mcp": {"config-path": "~/.mine.json"}});
    let script = r#"echo "$1 $2 $3 $5 $M $ANTHROPIC_BASE_URL"; echo "is $(cat "$4")"; test "$4" = ~/.mine.json"#;
    let (result, bench) = run(json!({"id": "mine", "behaviors": behaviors}), script).await;
    result.unwrap();
    let said: Vec<_> = bench
        .events()
        .filter_map(|event| if let EngineEvent::Message { text } = event { Some(text) } else { None })
        .collect();
    let settings =
        r#"is {"mcpServers":{"awl":{"type":"http","url":"http://127.0.0.1:2/mcp"}},"api":"http://127.0.0.1:1"}"#;
    assert_eq!(said, ["-m p/model --mcp Do the task. p/model http://127.0.0.1:1", settings]);
}
