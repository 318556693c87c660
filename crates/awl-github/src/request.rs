//! One logical request: its retries, rate-limit waits and redirects.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::graphql::has_crashed;
use crate::retry::rate_limit_wait;
use crate::transport::Failure;
use crate::{Client, Error, Refusal};

const API_VERSION: &str = "2022-11-28";
const DEFAULT_REPLY_LIMIT: usize = 256 << 20;
const MAX_REDIRECTS: usize = 5;
/// Bounds the tries against a server that keeps asking for a wait of no time.
const MAX_RATE_LIMITED_TRIES: u32 = 50;

/// A whole reply.
#[derive(Clone, Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The address of the next page, from the `Link` header.
    pub fn next_page(&self) -> Option<&str> {
        self.header("link")?.split('<').find_map(|link| {
            let (address, parameters) = link.split_once('>')?;
            parameters.contains("rel=\"next\"").then_some(address)
        })
    }
}

/// A request being built. Nothing is sent until one of its async methods is awaited.
#[must_use]
pub struct Request(pub(crate) Result<Prepared, Error>);

pub(crate) struct Prepared {
    client: Client,
    method: Method,
    pub(crate) url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    repeatable: bool,
    limit: usize,
    /// The field of each page that holds the list, if the page is not itself one.
    pub(crate) list_field: Option<&'static str>,
}

impl Request {
    pub(crate) fn new(client: &Client, method: Method, url: Result<String, Error>) -> Self {
        Self(url.and_then(|url| {
            let url = Url::parse(&url).map_err(|_| Error::Invalid { value: url, expected: "an address" })?;
            let mut headers = HeaderMap::new();
            headers.insert(ACCEPT, HeaderValue::from_static("application/vnd.github+json"));
            headers.insert("x-github-api-version", HeaderValue::from_static(API_VERSION));
            headers.extend(client.authorization()?.map(|value| (AUTHORIZATION, value)));
            let (client, repeatable, limit) = (client.clone(), method.is_safe(), DEFAULT_REPLY_LIMIT);
            Ok(Prepared { client, method, url, headers, body: None, repeatable, limit, list_field: None })
        }))
    }

    pub(crate) fn edit(self, change: impl FnOnce(&mut Prepared)) -> Self {
        Self(self.0.map(|mut request| {
            change(&mut request);
            request
        }))
    }

    pub fn query(self, name: &str, value: impl Display) -> Self {
        self.edit(|request| _ = request.url.query_pairs_mut().append_pair(name, &value.to_string()))
    }

    /// Adds the query parameter if there is a value.
    pub fn query_opt(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            (Ok(name), Ok(value)) => self.edit(|request| _ = request.headers.insert(name, value)),
            _ => Self(Err(Error::Invalid { value: format!("{name}: {value}"), expected: "an HTTP header" })),
        }
    }

    pub fn accept(self, media_type: &str) -> Self {
        self.header(ACCEPT.as_str(), media_type)
    }

    /// Asks for a file's or blob's own bytes instead of JSON.
    pub fn raw(self) -> Self {
        self.accept("application/vnd.github.raw+json")
    }

    /// Sets a JSON body.
    pub fn body(self, body: &(impl Serialize + ?Sized)) -> Self {
        match serde_json::to_vec(body) {
            Ok(json) => self.body_bytes("application/json", json),
            Err(error) => Self(Err(Error::Encode(error))),
        }
    }

    pub fn body_bytes(self, content_type: &str, body: impl Into<Bytes>) -> Self {
        self.header(CONTENT_TYPE.as_str(), content_type).edit(|request| request.body = Some(body.into()))
    }

    /// Declares that this write does no harm if it happens twice, so that it is retried like a read.
    pub fn idempotent(self) -> Self {
        self.edit(|request| request.repeatable = true)
    }

    /// Refuses a reply of more than this many bytes (256 MiB unless set).
    pub fn limit(self, bytes: usize) -> Self {
        self.edit(|request| request.limit = bytes)
    }

    /// Sends the request; an error status is an [`Error::Refused`].
    pub async fn send(self) -> Result<Response, Error> {
        self.0?.send().await
    }

    /// Sends the request and returns the reply whatever its status, as a proxy needs it.
    pub async fn send_unchecked(self) -> Result<Response, Error> {
        self.0?.send_unchecked().await
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T, Error> {
        let request = self.0?;
        request.decode(&request.send().await?.body)
    }

    /// Like [`json`](Self::json), with `None` for a 404.
    pub async fn optional<T: DeserializeOwned>(self) -> Result<Option<T>, Error> {
        match self.json().await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn bytes(self) -> Result<Bytes, Error> {
        Ok(self.send().await?.body)
    }
}

impl Prepared {
    fn name(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }

    pub(crate) fn unexpected(&self, cause: impl Display) -> Error {
        Error::Unexpected { request: self.name(), cause: cause.to_string(), write: !self.repeatable }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(if body.is_empty() { b"null" } else { body }).map_err(|error| self.unexpected(error))
    }

    pub(crate) async fn send(&self) -> Result<Response, Error> {
        let response = self.send_unchecked().await?;
        if response.status.is_success() || response.status == StatusCode::NOT_MODIFIED {
            return Ok(response);
        }
        Err(Error::Refused(Box::new(Refusal::new(self.name(), &response))))
    }

    async fn send_unchecked(&self) -> Result<Response, Error> {
        let patience = self.client.patience;
        let graphql = self.url.as_str() == self.client.host().graphql_url();
        let (mut failures, mut limited, mut waited) = (0, 0, Duration::ZERO);
        let is_read = if graphql { self.repeatable } else { self.method.is_safe() };
        if !is_read {
            self.client.keep_pace();
        }
        loop {
            while let Some(wait) = self.client.paused_for() {
                tokio::time::sleep(wait).await;
            }
            let uncertain = |cause| Err(Error::Uncertain { request: self.name(), cause });
            let outcome = match self.follow_redirects().await {
                Ok(response) => match rate_limit_wait(&response, graphql, limited) {
                    Some(wait) => {
                        (limited, waited) = (limited + 1, waited.saturating_add(wait));
                        if waited >= patience.rate_limit_wait || limited >= MAX_RATE_LIMITED_TRIES {
                            return Err(Error::RateLimited { request: self.name(), wait });
                        }
                        self.client.pause(wait);
                        continue;
                    }
                    None if graphql && self.repeatable && has_crashed(&response) => Ok(response),
                    None if !response.status.is_server_error() => return Ok(response),
                    None if self.repeatable => Ok(response),
                    None => return uncertain(format!("GitHub answered {}", response.status)),
                },
                Err(Failure::TooLarge) if self.repeatable => {
                    return Err(Error::TooLarge { request: self.name(), limit: self.limit });
                }
                Err(Failure::TooLarge) => return uncertain("its reply was too large to read".into()),
                Err(Failure::NoReply(cause)) if !self.repeatable => return uncertain(cause),
                Err(Failure::NotSent(cause) | Failure::NoReply(cause)) => {
                    Err(Error::Unreachable { request: format!("{} on {}", self.name(), self.url.authority()), cause })
                }
            };
            failures += 1;
            if failures >= patience.attempts {
                return outcome;
            }
            tokio::time::sleep(patience.pause_after(failures)).await;
        }
    }

    async fn follow_redirects(&self) -> Result<Response, Failure> {
        let (mut url, mut headers) = (self.url.clone(), self.headers.clone());
        for _ in 0..=MAX_REDIRECTS {
            self.client.sent.fetch_add(1, Ordering::Relaxed);
            let (method, body) = (self.method.clone(), self.body.clone());
            let response =
                self.client.transport.exchange(method, url.clone(), headers.clone(), body, self.limit).await?;
            let Some(next) = self.redirect(&url, &response) else { return Ok(response) };
            if next.origin() != url.origin() {
                headers.remove(AUTHORIZATION);
            }
            url = next;
        }
        Err(Failure::NotSent("too many redirects".into()))
    }

    /// Where to go next. A write goes only to the same server, and nothing goes from HTTPS to HTTP.
    fn redirect(&self, from: &Url, response: &Response) -> Option<Url> {
        let to = from.join(response.header("location")?).ok()?;
        let followed = match response.status.as_u16() {
            301..=303 => self.method.is_safe(),
            307 | 308 => self.method.is_safe() || to.origin() == from.origin(),
            _ => false,
        };
        (followed && (to.scheme() == "https" || to.scheme() == from.scheme())).then_some(to)
    }
}
