//! The event as the agent may read it.

use serde_json::Value as Json;

/// Keys whose text anyone may have written. The agent gets such text from its prompt and its tools, which sanitize it
/// and weigh its author; the raw event would be a way round both.
const FREE_TEXT: &[&str] = &[
    "bio",
    "body",
    "changes",
    "description",
    "diff_hunk",
    "display_title",
    "email",
    "message",
    "summary",
    "text",
    "title",
];
/// Only those who may start a workflow by hand can fill these.
const FROM_WRITERS: &[&str] = &["client_payload", "inputs"];

pub(super) fn filtered(event: &Json) -> Json {
    let mut event = event.clone();
    let fields = event.as_object_mut().into_iter().flatten();
    fields.filter(|(key, _)| !FROM_WRITERS.contains(&key.as_str())).for_each(|(key, value)| blank(key, value));
    event
}

fn blank(key: &str, value: &mut Json) {
    match value {
        Json::String(text) if FREE_TEXT.contains(&key) => text.clear(),
        _ if FREE_TEXT.contains(&key) => *value = Json::Null,
        Json::Object(fields) => fields.iter_mut().for_each(|(key, value)| blank(key, value)),
        Json::Array(items) => items.iter_mut().for_each(|item| blank(key, item)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn keeps_facts_and_drops_prose() {
        let event = json!({"issue": {"number": 7, "body": "x"}, "commits": [{"id": "a", "message": "x"}], "changes": {"title": {"from": "x"}}, "inputs": {"title": "kept"}});
        assert_eq!(
            super::filtered(&event),
            json!({"issue": {"number": 7, "body": ""}, "commits": [{"id": "a", "message": ""}], "changes": null, "inputs": {"title": "kept"}})
        );
    }
}
