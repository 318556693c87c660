//! OpenAI's Responses protocol, used without state on the provider's side.

use awl_policy::engine::{ModelName, plain_name};
use serde_json::{Value, json};

use super::{Answer, Call, Conversation, Dialect, End, Turn, arguments, items, text};

pub(super) const DIALECT: Dialect = Dialect { request, read };

fn request(model: &ModelName, conversation: &Conversation) -> (String, Value) {
    let mut input = Vec::new();
    for turn in &conversation.turns {
        match turn {
            Turn::User(text) => input.push(json!({"role": "user", "content": [{"type": "input_text", "text": text}]})),
            Turn::Model(native) => input.extend(native.iter().cloned()),
            Turn::Results(results) => input.extend(results.iter().map(
                |(call, reply)| json!({"type": "function_call_output", "call_id": call.id, "output": reply.text}),
            )),
        }
    }
    let tools = conversation.tools.iter().map(|tool| {
        // Strict mode, the default here, would make every optional argument required.
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema,
            "strict": false})
    });
    let mut body = json!({
        "model": model.id,
        "stream": true,
        "store": false,
        "max_output_tokens": conversation.max_output,
        "instructions": conversation.system,
        "tools": tools.collect::<Vec<_>>(),
        "input": input,
    });
    if !plain_name(&model.id).starts_with("gpt-4") {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if conversation.must_call {
        (body["tool_choice"], body["parallel_tool_calls"]) = ("required".into(), false.into());
    }
    if let Some(effort) = &model.effort {
        body["reasoning"] = json!({"effort": effort});
    }
    ("/v1/responses".into(), body)
}

fn read(events: Vec<Value>) -> Answer {
    let mut answer = Answer::default();
    for event in &events {
        if event["type"] == "response.output_item.done" {
            answer.native.push(event["item"].clone());
        }
        let response = event.get("response").unwrap_or(event);
        answer.end = match (text(&response["status"]), text(&response["incomplete_details"]["reason"])) {
            ("incomplete", "content_filter") => End::Declined("content filter".into()),
            ("incomplete", _) => End::OutOfRoom,
            ("completed", _) => End::Complete,
            _ if event["type"] == "response.completed" => End::Complete,
            _ => continue,
        };
        if answer.native.is_empty() {
            answer.native = items(&response["output"]).to_vec();
        }
    }
    for item in &answer.native {
        if item["type"] == "function_call" {
            let (id, name) = (text(&item["call_id"]).into(), text(&item["name"]).into());
            answer.calls.push(Call { id, name, arguments: arguments(text(&item["arguments"])) });
        } else if item["type"] == "message" {
            for part in items(&item["content"]) {
                answer.text += text(&part["text"]);
                if part["type"] == "refusal" {
                    answer.end = End::Declined(text(&part["refusal"]).into());
                }
            }
        }
    }
    answer
}
