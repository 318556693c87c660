//! One HTTP exchange, with no retries or redirects.

use std::error::Error as _;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, Method};
use url::{Host, Url};

use crate::Response;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(90);

pub(crate) enum Failure {
    /// GitHub never saw the request.
    NotSent(String),
    /// GitHub may have seen it.
    NoReply(String),
    TooLarge,
}

/// Connection pools, made on first use because reading the system's TLS roots takes tens of milliseconds.
#[derive(Default)]
pub(crate) struct Transport {
    pools: [[OnceLock<Result<reqwest::Client, String>>; 2]; 2],
}

impl Transport {
    pub(crate) async fn exchange(
        &self,
        method: Method,
        url: Url,
        headers: HeaderMap,
        body: Option<Bytes>,
        limit: usize,
    ) -> Result<Response, Failure> {
        let mut request = self.pool(&url)?.request(method, url).headers(headers);
        if let Some(body) = body {
            request = request.body(body);
        }
        let mut reply = request.send().await.map_err(classify)?;
        if reply.content_length().is_some_and(|length| length > limit as u64) {
            return Err(Failure::TooLarge);
        }
        let mut body = BytesMut::new();
        while let Some(chunk) = reply.chunk().await.map_err(classify)? {
            if body.len() + chunk.len() > limit {
                return Err(Failure::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status: reply.status(), headers: std::mem::take(reply.headers_mut()), body: body.freeze() })
    }

    fn pool(&self, url: &Url) -> Result<&reqwest::Client, Failure> {
        let (tls, local) = (url.scheme() == "https", is_loopback(url));
        let pool = self.pools[usize::from(tls)][usize::from(local)].get_or_init(|| {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("awl/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT)
                .read_timeout(READ_TIMEOUT);
            let builder = if tls { builder } else { builder.tls_certs_only([]) };
            if local { builder.no_proxy() } else { builder }.build().map_err(root_cause)
        });
        pool.as_ref().map_err(|cause| Failure::NotSent(cause.clone()))
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn classify(error: reqwest::Error) -> Failure {
    if error.is_connect() || error.is_builder() {
        Failure::NotSent(root_cause(error))
    } else {
        Failure::NoReply(root_cause(error))
    }
}

fn root_cause(error: reqwest::Error) -> String {
    // A download's address holds a signature, which must stay out of logs.
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}
