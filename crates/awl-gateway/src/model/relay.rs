//! Passes a provider's answer on as it arrives, and charges for it however it ends.

use std::time::Instant;

use awl_record::Recorder;
use awl_record::events::engine::{EngineEvent, ModelCall, Usage};
use awl_text::{MASK, Secret};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use tokio::sync::mpsc;

use super::catalog::Price;
use super::meter::Ticket;
use super::request::ModelRequest;
use super::sse::Events;
use super::tally::Tally;
use super::upstream::describe;
use crate::{Body, Response};

/// The provider's headers that clients act on. The others can name the account, or send a client elsewhere.
const PASSED_HEADERS: [&str; 6] =
    ["content-type", "request-id", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry"];

/// Far more than the longest output of any model, with the framing of each token.
pub(super) const ANSWER_LIMIT: usize = 64 << 20;

/// One call's charge. It is settled when dropped, so no path leaves a call unpaid.
pub(super) struct Bill {
    ticket: Ticket,
    recorder: Recorder,
    model: String,
    price: Price,
    request_bytes: usize,
    continues: bool,
    started: Instant,
    tally: Tally,
    /// Set when the provider is known not to have done the work.
    waived: bool,
    status: Option<StatusCode>,
}

impl Bill {
    pub(super) fn open(ticket: Ticket, recorder: Recorder, request: &ModelRequest, model: &str, price: Price) -> Self {
        Self {
            ticket,
            recorder,
            model: model.to_owned(),
            price,
            request_bytes: request.bytes.len(),
            continues: request.continues,
            started: Instant::now(),
            tally: Tally::new(request.call.protocol, request.tier),
            waived: false,
            status: None,
        }
    }

    pub(super) fn waive(&mut self) {
        self.waived = true;
    }

    pub(super) fn answered(&mut self, status: StatusCode) {
        (self.status, self.waived) = (Some(status), !status.is_success());
    }
}

impl Drop for Bill {
    fn drop(&mut self) {
        let (usage, estimated) =
            if self.waived { (Usage::default(), false) } else { self.tally.total(self.request_bytes) };
        let credits = self.price.credits(&usage, self.tally.tier);
        if !self.waived {
            self.ticket.charge(usage, credits, self.continues && !estimated);
        }
        self.recorder.emit(EngineEvent::ModelCall(ModelCall {
            model: std::mem::take(&mut self.model),
            status: self.status.map(|status| status.as_u16()),
            usage,
            credits,
            estimated,
            unpriced: self.price.unpriced,
            milliseconds: self.started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
        }));
    }
}

/// The response for the client, and the work that fills its body.
pub(super) fn relay(
    mut answer: reqwest::Response,
    secret: Option<Secret>,
    mut bill: Option<Bill>,
) -> (Response, impl Future<Output = ()> + Send) {
    let (sender, mut receiver) = mpsc::channel::<Result<Bytes, String>>(16);
    let mut response =
        Response::new(Body::from_stream(futures_util::stream::poll_fn(move |cx| receiver.poll_recv(cx))));
    *response.status_mut() = answer.status();
    *response.headers_mut() = passed_headers(answer.headers(), secret.as_ref());

    let work = async move {
        let mut events = Events::new(answer.headers());
        let (mut mask, mut size) = (Mask { secret, held: Vec::new() }, 0);
        // The answer is read to its end even if the client leaves: the usage comes last, and hanging up must not be a
        // way to get tokens for nothing.
        let last = loop {
            match answer.chunk().await {
                Ok(Some(chunk)) if size + chunk.len() > ANSWER_LIMIT => {
                    break Err(format!("the answer is larger than {} MiB", ANSWER_LIMIT >> 20));
                }
                Ok(Some(chunk)) => {
                    size += chunk.len();
                    if let Some(bill) = &mut bill {
                        events.feed(&chunk, |event| bill.tally.read(&event));
                    }
                    let _ = sender.send(Ok(mask.push(chunk))).await;
                }
                Ok(None) => break Ok(mask.held.into()),
                Err(error) => break Err(describe(error)),
            }
        };
        if let Some(mut bill) = bill {
            events.finish(|event| bill.tally.read(&event));
        }
        let _ = sender.send(last).await;
    };
    (response, work)
}

fn passed_headers(headers: &HeaderMap, secret: Option<&Secret>) -> HeaderMap {
    let holds_secret =
        |value: &[u8]| secret.is_some_and(|secret| memchr::memmem::find(value, secret.expose().as_bytes()).is_some());
    headers
        .iter()
        .filter(|(name, value)| PASSED_HEADERS.contains(&name.as_str()) && !holds_secret(value.as_bytes()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Takes the key out of an answer that quotes it, as some providers' errors do.
///
/// It holds bytes back only while they could be the start of the key, so a whole event is never delayed.
struct Mask {
    secret: Option<Secret>,
    held: Vec<u8>,
}

impl Mask {
    /// A shorter key is a placeholder for a local server, and may well be an ordinary word.
    const SHORTEST_KEY: usize = 8;

    fn push(&mut self, chunk: Bytes) -> Bytes {
        let key = self.secret.as_ref().map(|secret| secret.expose().as_bytes());
        let Some(key) = key.filter(|key| key.len() >= Self::SHORTEST_KEY) else { return chunk };
        self.held.extend_from_slice(&chunk);
        let (mut masked, mut rest) = (Vec::with_capacity(self.held.len()), self.held.as_slice());
        while let Some(at) = memchr::memmem::find(rest, key) {
            masked.extend_from_slice(&rest[..at]);
            masked.extend_from_slice(MASK.as_bytes());
            rest = &rest[at + key.len()..];
        }
        let undecided = (1..key.len()).rev().find(|length| rest.ends_with(&key[..*length])).unwrap_or(0);
        masked.extend_from_slice(&rest[..rest.len() - undecided]);
        self.held.drain(..self.held.len() - undecided);
        masked.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_is_masked_wherever_chunks_are_cut() {
        for size in 1..40 {
            let mut mask = Mask { secret: Some(Secret::new("sk-sk-12345")), held: Vec::new() };
            let chunks = b"bad key sk-sk-sk-12345, not sk-sk".chunks(size);
            let mut passed: Vec<u8> = chunks.flat_map(|chunk| mask.push(Bytes::from_static(chunk))).collect();
            passed.extend(mask.held);
            assert_eq!(String::from_utf8(passed).unwrap(), format!("bad key sk-{MASK}, not sk-sk"));
        }
    }
}
