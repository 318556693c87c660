//! Stands between a local run and the real GitHub. It holds the person's token, and passes writes only if told to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use awl_gateway::{Body, Request, Response, Service, json_response};
use awl_github::{Client, Route};
use awl_twin::Write;
use graphql_parser::query::{Definition, OperationDefinition};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LINK};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

const MAX_BODY: usize = 256 << 20;

pub(crate) struct Relay {
    inner: Arc<Inner>,
    _server: JoinSet<std::convert::Infallible>,
}

struct Inner {
    url: String,
    github: Client,
    /// Answers about the one commit that only this machine has: the checkout with its uncommitted changes.
    local: (String, Client),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The tokens that jobs were given, and whether each may write.
    tokens: HashMap<String, bool>,
    writes: Vec<Write>,
}

impl Relay {
    pub(crate) async fn start(github: Client, local: (String, Client)) -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let inner = Arc::new(Inner {
            url: format!("http://{}", listener.local_addr()?),
            github,
            local,
            state: Mutex::default(),
        });
        let (shared, mut server) = (Arc::clone(&inner), JoinSet::new());
        let answer = move |request| {
            let inner = Arc::clone(&shared);
            async move {
                inner
                    .answer(request)
                    .await
                    .unwrap_or_else(|(status, message)| json_response(status, &json!({"message": message})))
            }
        };
        server.spawn(Service::new(answer).serve(listener));
        Ok(Self { inner, _server: server })
    }

    pub(crate) fn url(&self) -> &str {
        &self.inner.url
    }

    pub(crate) fn admit(&self, token: &str, may_write: bool) {
        self.inner.state().tokens.insert(token.to_owned(), may_write);
    }

    pub(crate) fn writes(&self) -> Vec<Write> {
        self.inner.state().writes.clone()
    }
}

impl Inner {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn answer(&self, request: Request) -> Result<Response, (StatusCode, String)> {
        let (head, body) = request.into_parts();
        let token = header(&head, AUTHORIZATION.as_str()).and_then(|value| value.split_whitespace().last());
        let may_write = token.and_then(|token| self.state().tokens.get(token).copied());
        let may_write = may_write.ok_or((StatusCode::UNAUTHORIZED, "Bad credentials".into()))?;
        let body = body.bytes(MAX_BODY).await.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
        let json: Json = serde_json::from_slice(&body).unwrap_or_default();
        let (path, address) = (head.uri.path(), head.uri.path_and_query().map_or("/", |address| address.as_str()));
        let is_graphql = path == "/graphql" && head.method == Method::POST;
        let reads = if is_graphql {
            json["query"].as_str().is_some_and(only_reads)
        } else {
            matches!(head.method, Method::GET | Method::HEAD)
        };
        if !reads && !may_write {
            return Err((
                StatusCode::FORBIDDEN,
                "`awl try` writes to GitHub only with --apply, and only from a job that may write".into(),
            ));
        }

        let send = |github: &Client| {
            let mut request = match address.strip_prefix("/api/uploads") {
                _ if is_graphql => github.graphql(),
                Some(upload) => github.upload(Route::encoded(upload)),
                None => github.request(head.method.clone(), Route::encoded(address)),
            };
            for (name, value) in
                [ACCEPT.as_str(), "graphql-features"].into_iter().filter_map(|name| Some((name, header(&head, name)?)))
            {
                request = request.header(name, value);
            }
            if !body.is_empty() {
                request = request
                    .body_bytes(header(&head, CONTENT_TYPE.as_str()).unwrap_or("application/json"), body.clone());
            }
            request.send_unchecked()
        };
        let unreachable = |error: awl_github::Error| (StatusCode::BAD_GATEWAY, error.to_string());
        let mut reply = send(&self.github).await.map_err(unreachable)?;
        if reads && matches!(reply.status.as_u16(), 404 | 422) && address.contains(&self.local.0) {
            reply = send(&self.local.1).await.map_err(unreachable)?;
        }
        if !reads && reply.status.is_success() {
            self.state().writes.push(Write { method: head.method.to_string(), path: path.to_owned(), body: json });
        }
        let mut response = http::Response::builder().status(reply.status);
        for (name, value) in
            [CONTENT_TYPE, LINK].into_iter().filter_map(|name| Some((name.clone(), reply.header(name.as_str())?)))
        {
            response = response.header(name, value.replace(self.github.host().api_url(), &self.url));
        }
        response.body(Body::from(reply.body.clone())).map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
    }
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

fn only_reads(query: &str) -> bool {
    let reads = |definition: &Definition<'_, &str>| {
        !matches!(
            definition,
            Definition::Operation(OperationDefinition::Mutation(_) | OperationDefinition::Subscription(_))
        )
    };
    graphql_parser::parse_query(query).is_ok_and(|document| document.definitions.iter().all(reads))
}
