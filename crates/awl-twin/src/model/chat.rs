//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::conversation::{Answer, Conversation, Tool, ToolResult, Usage, list, text};

pub(super) fn read(body: &Value) -> Conversation {
    let said_by = |roles: &'static [&str]| {
        let messages = list(&body["messages"]).iter();
        messages.filter(move |message| roles.iter().any(|role| message["role"] == *role)).map(|m| text(&m["content"]))
    };
    let name = |tool: &Value| text(&tool[tool["type"].as_str().unwrap_or("function")]["name"]);
    Conversation {
        wants_stream_usage: body["stream_options"]["include_usage"] == true,
        tools: list(&body["tools"]).iter().map(|tool| Tool::plain(name(tool))).collect(),
        prompt: said_by(&["system", "developer", "user"]).collect(),
        results: said_by(&["tool"]).map(|text| ToolResult { text, is_error: false }).collect(),
        ..Conversation::new(body)
    }
}

pub(super) fn completion(asked: &Conversation, answer: &Answer, serial: usize) -> Value {
    let mut message = json!({"role": "assistant", "content": answer.text});
    if let Some((tool, arguments)) = &answer.call {
        let function = json!({"name": tool.name, "arguments": arguments.to_string()});
        message["tool_calls"] =
            json!([{"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function}]);
    }
    let Usage { input, cached, output } = answer.usage;
    let finish = if answer.call.is_some() { "tool_calls" } else { "stop" };
    json!({
        "id": format!("chatcmpl-{serial}"), "object": "chat.completion", "created": 0, "model": asked.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": input + cached, "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens": output, "total_tokens": input + cached + output,
        },
    })
}

pub(super) fn chunks(whole: Value, asked: &Conversation) -> Vec<Value> {
    let chunk = |choices: Value, usage: &Value| {
        json!({
            "id": whole["id"], "object": "chat.completion.chunk", "created": 0, "model": asked.model,
            "choices": choices, "usage": usage,
        })
    };
    let choice = &whole["choices"][0];
    let mut chunks = vec![
        chunk(json!([{"index": 0, "delta": choice["message"], "finish_reason": null}]), &Value::Null),
        chunk(json!([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]), &Value::Null),
    ];
    // As with OpenAI, a stream reports no usage unless it is asked to, which a metering proxy must not overlook.
    chunks.extend(asked.wants_stream_usage.then(|| chunk(json!([]), &whole["usage"])));
    chunks
}
