//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::conversation::{Answer, Conversation, Tool, ToolResult, Usage, list, text};

pub(super) fn read(body: &Value) -> Conversation {
    let input = list(&body["input"]);
    let additional = input.iter().filter(|item| item["type"] == "additional_tools").map(|item| &item["tools"]);
    let messages = input.iter().filter(|item| item["role"].as_str().is_some_and(|role| role != "assistant"));
    let prompt = [&body["instructions"], &body["input"]].into_iter().chain(messages.map(|item| &item["content"]));
    let outputs = input.iter().filter(|item| text(&item["type"]).ends_with("_call_output"));
    Conversation {
        tools: [&body["tools"]].into_iter().chain(additional).flat_map(list).flat_map(tools).collect(),
        prompt: prompt.map(text).filter(|text| !text.is_empty()).collect(),
        results: outputs.map(|item| ToolResult { text: text(&item["output"]), is_error: false }).collect(),
        ..Conversation::new(body)
    }
}

fn tools(entry: &Value) -> Vec<Tool> {
    let name = |tool: &Value| text(tool.get("name").unwrap_or(&tool["type"]));
    if entry["type"] != "namespace" {
        return vec![Tool::plain(name(entry))];
    }
    list(&entry["tools"]).iter().map(|tool| Tool { namespace: Some(name(entry)), name: name(tool) }).collect()
}

pub(super) fn response(asked: &Conversation, answer: &Answer, serial: usize) -> Value {
    let said = answer.text.iter().map(|text| {
        json!({
            "type": "message", "id": format!("msg_{serial}"), "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        })
    });
    let called = answer.call.iter().map(|(tool, arguments)| {
        let mut call = json!({
            "type": "function_call", "id": format!("fc_{serial}"), "call_id": format!("call_{serial}"),
            "name": tool.name, "arguments": arguments.to_string(), "status": "completed",
        });
        if let Some(namespace) = &tool.namespace {
            call["namespace"] = json!(namespace);
        }
        call
    });
    let Usage { input, cached, output } = answer.usage;
    json!({
        "id": format!("resp_{serial}"), "object": "response", "created_at": 0, "status": "completed",
        "model": asked.model, "output": said.chain(called).collect::<Value>(),
        "usage": {
            "input_tokens": input + cached, "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": output, "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": input + cached + output,
        },
    })
}

pub(super) fn events(whole: Value) -> Vec<Value> {
    let mut started = whole.clone();
    (started["status"], started["output"], started["usage"]) = (json!("in_progress"), json!([]), Value::Null);
    let mut events = vec![json!({"type": "response.created", "response": started})];
    for (index, item) in list(&whole["output"]).iter().enumerate() {
        let mut empty = item.clone();
        let (kind, delta) = if item["type"] == "message" {
            empty["content"][0]["text"] = json!("");
            ("response.output_text.delta", &item["content"][0]["text"])
        } else {
            empty["arguments"] = json!("");
            ("response.function_call_arguments.delta", &item["arguments"])
        };
        events.extend([
            json!({"type": "response.output_item.added", "output_index": index, "item": empty}),
            json!({"type": kind, "output_index": index, "content_index": 0, "item_id": item["id"], "delta": delta}),
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        ]);
    }
    events.push(json!({"type": "response.completed", "response": whole}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
    }
    events
}
