//! One request's way through the proxy: route, checks, admission, the provider, and fallback models.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use awl_policy::engine::ModelName;
use awl_record::events::engine::EngineEvent;
use awl_text::Secret;
use http::{HeaderMap, StatusCode};
use hyper::body::Body as _;
use tokio::sync::oneshot;

use super::catalog::CATALOG;
use super::refusal::{Refusal, discourage_retry};
use super::relay::{Bill, relay};
use super::request::ModelRequest;
use super::route::Route;
use super::upstream::{Key, describe};
use super::{Error, Proxy};
use crate::{BodyError, Request, Response};

/// The largest request that Anthropic accepts.
const REQUEST_LIMIT: usize = 32 << 20;

/// How many bytes of requests are held at once. Further ones are left unread until there is room.
pub(super) const HELD_BYTES: usize = 2 * REQUEST_LIMIT;

/// An agent can be refused without end, and each event is kept in memory.
const RECORDED_REFUSALS: usize = 200;

const STALE_WITHIN: Duration = Duration::from_millis(500);

/// A provider's answer whose body is still to come.
struct Answer {
    response: reqwest::Response,
    secret: Option<Secret>,
    bill: Option<Bill>,
}

impl Proxy {
    /// The work runs in a task of its own, so that it is metered to the end even if the client hangs up.
    pub(super) async fn answer(self: Arc<Self>, request: Request) -> Response {
        let (mut reply, replied) = oneshot::channel();
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async move {
            match self.forward(request, &mut reply).await {
                Ok(Answer { response, secret, bill }) => {
                    let (response, work) = relay(response, secret, bill);
                    drop(reply.send(response));
                    work.await;
                }
                Err(refusal) => {
                    if self.refusals.fetch_add(1, Ordering::Relaxed) < RECORDED_REFUSALS {
                        self.recorder.emit(EngineEvent::ModelRefused { reason: refusal.to_string() });
                    }
                    drop(reply.send(refusal.response()));
                }
            }
        }));
        let mut response = replied.await.unwrap_or_else(|_| Refusal::Forbidden("the run is over".into()).response());
        discourage_retry(&mut response);
        response
    }

    async fn forward(&self, request: Request, client: &mut oneshot::Sender<Response>) -> Result<Answer, Refusal> {
        let (head, body) = request.into_parts();
        let upstream = &self.settings.upstream;
        let call = match Route::find(&head.method, head.uri.path(), head.uri.query()) {
            Some(Route::ListModels) => {
                return self.send(self.client.get(upstream.models_url()), &head.headers, None).await;
            }
            Some(Route::Call(call)) if upstream.speaks(call.protocol) => call,
            _ => return Err(Refusal::Path(format!("{:.20} {:.200}", head.method.as_str(), head.uri.path()))),
        };
        let size = body.size_hint().upper().map_or(REQUEST_LIMIT, |size| size.min(REQUEST_LIMIT as u64) as usize);
        let _room = self.room.acquire_many(size as u32).await;
        let bytes = body.bytes(REQUEST_LIMIT).await.map_err(|error| match error {
            BodyError::TooLarge { .. } => Refusal::TooLarge(error.to_string()),
            BodyError::Broken(_) => Refusal::Invalid(error.to_string()),
        })?;
        let mut request = ModelRequest::parse(call, &bytes).map_err(Refusal::Invalid)?;
        let asked = request.model().filter(|model| model.len() <= 256);
        let asked = ModelName::parse(asked.ok_or_else(|| Refusal::Invalid("the request names no model".into()))?);
        let model = self.resolve(&asked).await?.id;
        let vetted = self.settings.hosted.vet(request.call.protocol, &model, &mut request.body);
        vetted.map_err(|hosting| Refusal::Forbidden(hosting.to_string()))?;
        if let Some(warning) = self.meter.warning().filter(|_| self.settings.warn) {
            request.add_note(&warning);
        }

        request.set_model(&model);
        let mut outcome = self.attempt(&request, &head.headers, client).await;
        if let (Ok(Answer { response, secret: Some(token), .. }), Key::Federated(federation)) =
            (&outcome, &upstream.key)
            && response.status() == StatusCode::UNAUTHORIZED
        {
            federation.forget(token).await;
            drop(outcome);
            outcome = self.attempt(&request, &head.headers, client).await;
        }
        let permitted =
            |fallback: &&String| **fallback != model && self.settings.models.permits(upstream.provider, fallback);
        for fallback in self.settings.fallbacks.iter().filter(permitted) {
            if !another_model_may_help(&outcome) {
                break;
            }
            // The failed call must leave the meter first, or the next could wait for it for ever.
            drop(outcome);
            request.set_model(fallback);
            outcome = self.attempt(&request, &head.headers, client).await;
        }
        outcome
    }

    async fn attempt(
        &self,
        request: &ModelRequest,
        headers: &HeaderMap,
        client: &mut oneshot::Sender<Response>,
    ) -> Result<Answer, Refusal> {
        let model = request.model().unwrap_or_default();
        let url = self.settings.upstream.call_url(&request.call);
        let url = url.ok_or_else(|| Refusal::Invalid(format!("`{model}` cannot be the name of a model")))?;
        let mut bill = None;
        if !request.call.is_free() {
            let price = CATALOG.price(model, &self.settings.models);
            let ticket = tokio::select! {
                biased;
                () = client.closed() => return Err(Refusal::Invalid("the engine withdrew its request".into())),
                ticket = self.meter.admit(price.credits(&request.ceiling()) * request.surcharge()) => ticket?,
            };
            bill = Some(Bill::open(ticket, self.recorder.clone(), request, price));
        }
        let mut body = Vec::with_capacity(request.size + 512);
        serde_json::to_writer(&mut body, &request.body).map_err(|error| Refusal::Invalid(error.to_string()))?;
        self.send(self.client.post(url).body(body), headers, bill).await
    }

    async fn send(
        &self,
        request: reqwest::RequestBuilder,
        headers: &HeaderMap,
        mut bill: Option<Bill>,
    ) -> Result<Answer, Refusal> {
        let mut waive = || bill.iter_mut().for_each(Bill::waive);
        let (headers, secret) = self.settings.upstream.headers(headers).await.inspect_err(|_| waive())?;
        let (request, sent) = (request.headers(headers), Instant::now());
        let again = request.try_clone();
        let response = match (request.send().await, again) {
            // A kept connection that the provider had just closed fails at once, with nothing done.
            (Err(error), Some(again)) if !error.is_connect() && sent.elapsed() < STALE_WITHIN => again.send().await,
            (response, _) => response,
        };
        let response = response.map_err(|error| {
            // Once a request has been sent, the provider may bill it though no answer came.
            if error.is_connect() || error.is_builder() {
                waive();
            }
            Refusal::Unreachable(describe(error))
        })?;
        bill.iter_mut().for_each(|bill| bill.answered(response.status()));
        if response.status().is_redirection() {
            return Err(Refusal::Forbidden("the provider redirected the request, and a key never follows one".into()));
        }
        Ok(Answer { response, secret, bill })
    }
}

fn another_model_may_help(outcome: &Result<Answer, Refusal>) -> bool {
    match outcome {
        Ok(Answer { response, .. }) => {
            response.status().is_server_error() || matches!(response.status().as_u16(), 404 | 408)
        }
        Err(refusal) => matches!(refusal, Refusal::Unreachable(_)),
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Federation { transient: true, .. } => Self::Unreachable(error.to_string()),
            _ => Self::Forbidden(error.to_string()),
        }
    }
}
