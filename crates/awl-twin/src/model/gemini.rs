//! Google's Gemini API.

use serde_json::{Value, json};

use super::conversation::{Answer, Conversation, Tool, ToolResult, Usage, list, text};

pub(super) fn read(path: &str, body: &Value) -> Conversation {
    let (model, method) = path.rsplit('/').next().and_then(|last| last.split_once(':')).unwrap_or_default();
    let from_user = || list(&body["contents"]).iter().filter(|content| content["role"] != "model");
    let declared = list(&body["tools"]).iter().flat_map(|group| list(&group["functionDeclarations"]));
    let prompt = [&body["systemInstruction"]].into_iter().chain(from_user()).map(|content| text(&content["parts"]));
    let results =
        from_user().flat_map(|content| list(&content["parts"])).filter_map(|part| part.get("functionResponse"));
    Conversation {
        model: model.to_owned(),
        stream: method.starts_with("stream"),
        wants_stream_usage: true,
        tools: declared.map(|tool| Tool::plain(text(&tool["name"]))).collect(),
        prompt: prompt.filter(|text| !text.is_empty()).collect(),
        results: results.map(|result| tool_result(&result["response"])).collect(),
    }
}

fn tool_result(response: &Value) -> ToolResult {
    let said = ["error", "output", "content"].iter().find_map(|field| response[field].as_str());
    ToolResult {
        text: said.map_or_else(|| response.to_string(), str::to_owned),
        is_error: !response["error"].is_null(),
    }
}

pub(super) fn content(asked: &Conversation, answer: &Answer) -> Value {
    let said = answer.text.iter().map(|text| json!({"text": text}));
    let called = answer.call.iter().map(|(tool, args)| json!({"functionCall": {"name": tool.name, "args": args}}));
    let Usage { input, cached, output } = answer.usage;
    json!({
        "candidates": [{
            "index": 0, "finishReason": "STOP",
            "content": {"role": "model", "parts": said.chain(called).collect::<Value>()},
        }],
        "modelVersion": asked.model,
        "usageMetadata": {
            "promptTokenCount": input + cached, "cachedContentTokenCount": cached,
            "candidatesTokenCount": output, "totalTokenCount": input + cached + output,
        },
    })
}
