//! Seeded fuzzing of everything that reads a provider's stream or an agent's request. `PROPTEST_CASES` lengthens it.

use awl_record::events::engine::Usage;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::model::request::ModelRequest;
use crate::model::route::Call;
use crate::model::tally::Tally;

const PROTOCOLS: [Protocol; 4] = [Protocol::Messages, Protocol::Responses, Protocol::Chat, Protocol::Gemini];

/// The words that the code looks for, so that random values reach its branches.
const WORDS: &str = "type message_start message usage input_tokens output_tokens cache_read_input_tokens \
    cache_creation_input_tokens cache_creation ephemeral_1h_input_tokens response input_tokens_details cached_tokens \
    cache_write_tokens output_tokens_details reasoning_tokens total_tokens prompt_tokens completion_tokens choices delta \
    finish_reason candidates finishReason usageMetadata promptTokenCount cachedContentTokenCount model messages input \
    contents tools role user assistant content stream max_tokens n generationConfig namespace url output";

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn object() -> impl Strategy<Value = Value> {
    let word = || select(WORDS.split_whitespace().collect::<Vec<_>>());
    let leaf = prop_oneof![
        word().prop_map(Value::from),
        (0..500_u64).prop_map(Value::from),
        select(vec![json!(u64::MAX), json!(-1), json!(1e308), json!(0.5), json!(null), json!(true), json!("é\n")]),
    ];
    let fields = move |value| prop::collection::vec((word(), value), 0..8).prop_map(Value::from_iter);
    fields(leaf.prop_recursive(3, 48, 8, move |inner| {
        prop_oneof![3 => fields(inner.clone()), 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    }).boxed())
}

fn meter(protocol: Protocol, content_type: &str, chunks: &[&[u8]]) -> (Usage, bool) {
    let mut events = Events::new(&HeaderMap::from_iter([(http::header::CONTENT_TYPE, content_type.parse().unwrap())]));
    let mut tally = Tally::new(protocol);
    chunks.iter().for_each(|chunk| events.feed(chunk, |event| tally.read(&event)));
    events.finish(|event| tally.read(&event));
    tally.total(30)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_stream_costs_something_and_the_same_however_it_is_cut(
        events in prop::collection::vec(object(), 0..4),
        ending in select(vec!["\n", "\r\n", "\r"]),
        damage in prop::collection::vec((any::<Index>(), any::<u8>()), 0..3),
        size in 1..64_usize,
    ) {
        let stream: String = events.iter().map(|event| format!("data: {event}{ending}{ending}")).collect();
        let mut stream = stream.into_bytes();
        damage.into_iter().for_each(|(at, byte)| stream.insert(at.index(stream.len() + 1), byte));
        for (protocol, content_type) in PROTOCOLS.into_iter().flat_map(|p| [(p, "text/event-stream"), (p, "text/plain")]) {
            let whole = meter(protocol, content_type, &[&stream]);
            prop_assert_eq!(whole, meter(protocol, content_type, &stream.chunks(size).collect::<Vec<_>>()));
            let credits = CATALOG.price("gpt-5.5", &Models::default()).credits(&whole.0);
            prop_assert!(credits.is_finite() && credits > 0.0);
        }
    }

    #[test]
    fn any_request_is_checked_and_has_a_ceiling(body in object(), junk in r#"(\\u?[dD8c0]{0,4}|["é{}:]){0,12}"#) {
        for (protocol, bytes) in PROTOCOLS.into_iter().flat_map(|p| [(p, body.to_string()), (p, junk.clone())]) {
            let call = Call { protocol, action: "", path_model: None, query: None };
            let Ok(mut request) = ModelRequest::parse(call, bytes.as_bytes()) else { continue };
            let vetted = Hosted::default().vet(protocol, "m", &mut request.body);
            request.add_note("note");
            request.set_model("m");
            prop_assert_eq!(vetted, Hosted::default().vet(protocol, "m", &mut request.body));
            prop_assert!(request.ceiling().output > 0);
        }
    }
}
