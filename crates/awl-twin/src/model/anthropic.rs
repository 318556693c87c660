//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::conversation::{Answer, Conversation, Tool, ToolResult, list, text};

pub(super) fn read(body: &Value) -> Conversation {
    let from_user = || list(&body["messages"]).iter().filter(|message| message["role"] != "assistant");
    let results = from_user().flat_map(|message| list(&message["content"])).filter(|b| b["type"] == "tool_result");
    let prompt = [&body["system"]].into_iter().chain(from_user().map(|message| &message["content"]));
    Conversation {
        tools: list(&body["tools"]).iter().map(|tool| Tool::plain(text(&tool["name"]))).collect(),
        prompt: prompt.map(text).filter(|text| !text.is_empty()).collect(),
        results: results
            .map(|block| ToolResult { text: text(&block["content"]), is_error: block["is_error"] == true })
            .collect(),
        ..Conversation::new(body)
    }
}

pub(super) fn message(asked: &Conversation, answer: &Answer, serial: usize) -> Value {
    let said = answer.text.iter().map(|text| json!({"type": "text", "text": text}));
    let called = answer.call.iter().map(
        |(tool, input)| json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": tool.name, "input": input}),
    );
    json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": asked.model,
        "content": said.chain(called).collect::<Value>(),
        "stop_reason": if answer.call.is_some() { "tool_use" } else { "end_turn" },
        "stop_sequence": null,
        "usage": {
            "input_tokens": answer.usage.input, "cache_read_input_tokens": answer.usage.cached,
            "cache_creation_input_tokens": 0, "output_tokens": answer.usage.output,
        },
    })
}

pub(super) fn events(mut message: Value) -> Vec<Value> {
    let content = std::mem::replace(&mut message["content"], json!([]));
    let output_tokens = std::mem::replace(&mut message["usage"]["output_tokens"], json!(1));
    let ending = json!({"stop_reason": message["stop_reason"].take(), "stop_sequence": null});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in list(&content).iter().enumerate() {
        let mut empty = block.clone();
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut empty["text"], json!(""))})
        } else {
            let input = std::mem::replace(&mut empty["input"], json!({}));
            json!({"type": "input_json_delta", "partial_json": input.to_string()})
        };
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": empty}),
            json!({"type": "content_block_delta", "index": index, "delta": delta}),
            json!({"type": "content_block_stop", "index": index}),
        ]);
    }
    events.push(json!({"type": "message_delta", "delta": ending, "usage": {"output_tokens": output_tokens}}));
    events.push(json!({"type": "message_stop"}));
    events
}
