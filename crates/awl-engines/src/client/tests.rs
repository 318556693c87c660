//! Streams as providers cut them, which the scripted model does not. `PROPTEST_CASES` lengthens the fuzzing.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

fn calls(answer: &Answer) -> Vec<(&str, &str, String)> {
    answer.calls.iter().map(|call| (call.id.as_str(), call.name.as_str(), call.arguments.to_string())).collect()
}

#[test]
fn messages_are_put_together_with_their_signed_reasoning() {
    let start = |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let answer = (messages::DIALECT.read)(vec![
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"thinking": "Hm."})),
        delta(0, json!({"signature": "sig"})),
        start(1, json!({"type": "text", "text": ""})),
        start(2, json!({"type": "tool_use", "id": "a", "name": "read", "input": {}})),
        delta(2, json!({"partial_json": "{\"path\":"})),
        delta(2, json!({"partial_json": "\"x\"}"})),
        start(3, json!({"type": "tool_use", "id": "b", "name": "edit", "input": {}})),
        delta(3, json!({"partial_json": "{\"pa"})),
        json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
    ]);
    assert_eq!(calls(&answer), [("a", "read", r#"{"path":"x"}"#.into()), ("b", "edit", r#""{\"pa""#.into())]);
    assert_eq!(answer.native[0], json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"}));
    assert_eq!((answer.native.len(), &answer.native[2]["input"], answer.end), (3, &json!({}), End::OutOfRoom));
}

#[test]
fn chat_calls_may_be_interleaved_or_unnumbered() {
    let part = |call| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let end = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]});
    let expected = [("a", "one", "{}".to_owned()), ("b", "two", r#"{"n":1}"#.into())];
    let interleaved = vec![
        part(json!({"index": 0, "id": "a", "function": {"name": "one", "arguments": "{"}})),
        part(json!({"index": 1, "id": "b", "function": {"name": "two", "arguments": "{\"n\":1}"}})),
        part(json!({"index": 0, "id": "", "function": {"arguments": "}"}})),
        end.clone(),
    ];
    let unnumbered = vec![
        part(json!({"id": "a", "function": {"name": "one"}})),
        part(json!({"id": "b", "function": {"name": "two", "arguments": "{\"n\""}})),
        part(json!({"function": {"arguments": ":1}"}})),
        end,
    ];
    for events in [interleaved, unnumbered] {
        assert_eq!(calls(&(chat::DIALECT.read)(events)), expected);
    }
}

/// The words that the readers look for, so that random values reach their branches.
const WORDS: &str = "type index delta content content_block text tool_use input partial_json stop_reason id name choices \
    message tool_calls function arguments finish_reason response response.output_item.done item status completed output \
    function_call candidates parts functionCall args finishReason STOP error";

fn event() -> impl Strategy<Value = Value> {
    let word = || select(WORDS.split_whitespace().collect::<Vec<_>>());
    let leaf =
        prop_oneof![word().prop_map(Value::from), select(vec![json!(0), json!(u64::MAX), json!(null), json!("{}")])];
    leaf.prop_recursive(5, 64, 8, move |inner| {
        prop_oneof![
            3 => prop::collection::vec((word(), inner.clone()), 0..8).prop_map(Value::from_iter),
            1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_answer_can_be_read_and_sent_back(events in prop::collection::vec(event(), 0..5)) {
        for dialect in [messages::DIALECT, responses::DIALECT, chat::DIALECT, gemini::DIALECT] {
            let answer = (dialect.read)(events.clone());
            let results = answer.calls.into_iter().map(|call| (call, Reply::ok("done"))).collect();
            let turns = vec![Turn::User("task".into()), Turn::Model(answer.native), Turn::Results(results)];
            let (_, body) = (dialect.request)(&ModelName::parse("m"), &Conversation { turns, ..Conversation::default() });
            prop_assert!(body.to_string().contains("task"));
        }
    }
}

#[test]
fn an_overflow_is_told_from_other_errors() {
    let error = |status, message: &str| Error::Status {
        status: StatusCode::from_u16(status).unwrap(),
        message: message.into(),
        retry_after: None,
    };
    for message in [
        "prompt is too long: 210000 tokens > 200000 maximum",
        "This model's maximum context length is 128000 tokens.",
        "Your input exceeds the context window of this model.",
        "The input token count (1200000) exceeds the maximum number of tokens allowed",
        "the request exceeds the available context size",
    ] {
        assert!(error(400, message).is_overflow(), "{message}");
    }
    assert!(!error(500, "context deadline exceeded").is_overflow() && !error(504, "it took too long").is_overflow());
}
