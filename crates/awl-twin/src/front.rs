//! What every request passes through: its token, the limits, any fault, the right API, and the log.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::access::Grant;
use crate::graphql;
use crate::refusal::{Outcome, Refusal};
use crate::rest::{self, Reply};
use crate::server::{Incoming, header, lock};
use crate::smart_http::GitRequest;
use crate::state::{Hub, now};
use crate::traffic::{Exchange, Fault, Write, secondary_limit};

pub(crate) struct Front {
    pub(crate) hub: Mutex<Hub>,
    pub(crate) stalled: Notify,
}

impl Front {
    pub(crate) async fn handle(self: Arc<Self>, request: Incoming) -> Response {
        let (reply, fault) = exchange(&mut lock(&self.hub), &request);
        match fault {
            Some(Fault::LostReply) => {
                let broken = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("an injected fault"))]);
                Body::from_stream(broken).into_response()
            }
            Some(Fault::Stall) => {
                self.stalled.notify_one();
                std::future::pending().await
            }
            _ => {
                let head = Response::builder().status(reply.status).header("content-type", reply.content_type);
                let head = reply.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
                head.body(reply.body.into()).unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
            }
        }
    }
}

fn exchange(hub: &mut Hub, request: &Incoming) -> (Reply, Option<Fault>) {
    let (path, fault) = (api_path(request), hub.traffic.faults.remove(&hub.traffic.exchanges.len()));
    let viewer = authenticate(hub, request);
    let login = viewer.as_ref().map(|viewer| viewer.login.clone()).unwrap_or_default();
    let resource = if path == "/graphql" { "graphql" } else { "core" };
    let outcome = viewer.and_then(|viewer| {
        match fault {
            Some(Fault::Status(status)) => return Err(Refusal::new(status, "Server Error")),
            Some(Fault::Answer(status, json)) => return Ok(Reply { status, ..Reply::bytes(Reply::JSON, json) }),
            Some(Fault::RateLimit(wait)) => return Err(secondary_limit(wait.into())),
            _ if path == "/rate_limit"
                || path.starts_with("/_downloads/")
                || GitRequest::recognize(request).is_some() => {}
            _ => hub.traffic.admit(&login, resource, changes(request, path), now())?,
        }
        let (mut reply, written) = answer(hub, &viewer, request)?;
        let write = written.map(|body| Write { method: request.method().to_string(), path: path.to_owned(), body });
        hub.traffic.writes.extend(write);
        reply.headers.extend(viewer.scopes().map(|scopes| ("x-oauth-scopes", scopes.join(", "))));
        Ok(reply)
    });
    let mut reply = match (outcome, fault) {
        (Ok(_), Some(Fault::StatusAfterwards(status))) => Refusal::new(status, "Server Error").into(),
        // GraphQL reports its primary limit in a successful reply.
        (Err(refusal), _) if resource == "graphql" && refusal.message.starts_with("API rate limit") => {
            Reply::json(200, &json!({"errors": [{"type": "RATE_LIMITED", "message": refusal.message}]}))
        }
        (outcome, _) => outcome.unwrap_or_else(Reply::from),
    };
    let left = *hub.traffic.allowance(&login, resource, now());
    reply.headers.extend([
        ("x-ratelimit-limit", left.limit.to_string()),
        ("x-ratelimit-remaining", left.remaining().to_string()),
        ("x-ratelimit-reset", left.reset.to_string()),
        ("x-ratelimit-resource", resource.to_owned()),
    ]);
    let is_own_json = reply.content_type == Reply::JSON && !matches!(fault, Some(Fault::Answer(..)));
    hub.traffic.exchanges.push(Exchange {
        method: request.method().to_string(),
        path: path.to_owned(),
        query: request.uri().query().unwrap_or_default().to_owned(),
        login,
        body: request.body().clone(),
        status: reply.status,
        reply: if is_own_json { reply.body.clone() } else { Bytes::new() },
    });
    (reply, fault)
}

/// The reply, and the body of the request if it changed anything.
pub(crate) fn answer(hub: &mut Hub, viewer: &Grant, request: &Incoming) -> Outcome<(Reply, Option<Value>)> {
    hub.follow_forks();
    if let Some(git) = GitRequest::recognize(request) {
        return git.answer(hub, viewer, request);
    }
    let path = api_path(request);
    let body = match serde_json::from_slice(request.body()) {
        _ if request.body().is_empty() || path.ends_with("/assets") => Value::Null,
        Ok(body) => body,
        Err(_) => return Err(Refusal::new(400, "Problems parsing JSON")),
    };
    if path == "/installation/token" && request.method() == Method::DELETE && viewer.is_installation() {
        hub.tokens.remove(&token(request).unwrap_or_default());
        return Ok((Reply::empty(204), None));
    }
    if path == "/graphql" && request.method() == Method::POST {
        let (reply, changed) = graphql::answer(hub, viewer, &body)?;
        return Ok((Reply::json(200, &reply), changed.then_some(body)));
    }
    let reply = rest::answer(hub, viewer, request, path, &body)?;
    Ok((reply, (changes(request, path) && !viewer.is_app_itself()).then_some(body)))
}

fn changes(request: &Incoming, path: &str) -> bool {
    if path == "/graphql" { graphql::is_mutation(request.body()) } else { !request.method().is_safe() }
}

/// An Enterprise Server has the same APIs under prefixes.
fn api_path(request: &Incoming) -> &str {
    let path = request.uri().path();
    ["/api/v3", "/api/uploads", "/api"]
        .iter()
        .find_map(|prefix| path.strip_prefix(prefix).filter(|rest| rest.starts_with('/')))
        .unwrap_or(path)
}

fn token(request: &Incoming) -> Option<String> {
    let (scheme, credentials) = header(request, "authorization")?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(credentials.trim().to_owned());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    pair.split(':').rfind(|part| !matches!(*part, "" | "x-oauth-basic")).map(str::to_owned)
}

fn authenticate(hub: &Hub, request: &Incoming) -> Outcome<Grant> {
    if !request.headers().contains_key("authorization") {
        return Ok(Grant::anonymous());
    }
    let grant = token(request).and_then(|token| hub.tokens.get(&token).cloned().or_else(|| rest::app_of(&token)));
    grant.ok_or_else(|| Refusal::new(401, "Bad credentials"))
}
