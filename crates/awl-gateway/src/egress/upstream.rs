//! What stands between this machine and the internet: a company's proxy and certificate authorities.

use std::fmt;
use std::io;
use std::sync::Arc;

use awl_policy::Env;
use awl_policy::network::Scheme;
use http::header::{HOST, PROXY_AUTHORIZATION};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::{EgressError, Target};
use crate::Body;

#[derive(Clone, Default)]
pub struct Upstream {
    proxies: Option<Arc<Matcher>>,
    /// The proxies as they were given, with any password, by scheme.
    addresses: [String; 2],
    authorities: Vec<reqwest::Certificate>,
    /// Files of authorities that the job's own programs are told to trust.
    authority_files: Vec<String>,
}

impl Upstream {
    /// From `https_proxy`, `http_proxy` and `no_proxy`, in either case.
    pub fn from_env(env: &Env) -> Result<Self, EgressError> {
        let get = |name: &str| env.get(&name.to_lowercase()).or_else(|| env.get(name)).unwrap_or_default();
        for name in ["HTTPS_PROXY", "HTTP_PROXY"] {
            let proxy =
                Matcher::builder().all(get(name)).build_lossy().intercept(&http::Uri::from_static("http://a.example"));
            if !get(name).is_empty() && proxy.is_none_or(|proxy| proxy.uri().scheme_str() != Some("http")) {
                return Err(EgressError::Proxy(name));
            }
        }
        let proxies =
            Matcher::builder().https(get("HTTPS_PROXY")).http(get("HTTP_PROXY")).no(get("NO_PROXY")).build_lossy();
        let addresses = [get("HTTP_PROXY").into(), get("HTTPS_PROXY").into()];
        let authority_files =
            ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"].iter().filter_map(|name| env.get(name)).map(Into::into).collect();
        Ok(Self { proxies: Some(Arc::new(proxies)), addresses, authorities: Vec::new(), authority_files })
    }

    /// Trusts the authorities in a PEM file besides the system's. `name` stands for the file in an error.
    pub fn trust(&mut self, name: &str, pem: &[u8]) -> Result<(), EgressError> {
        let found = reqwest::Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
        self.authorities.extend(found.ok_or_else(|| EgressError::Certificates(name.into()))?);
        Ok(())
    }

    /// The authorities that were added, for other clients that talk to the outside.
    pub fn authorities(&self) -> &[reqwest::Certificate] {
        &self.authorities
    }

    pub(super) fn all_authorities(&self) -> Vec<reqwest::Certificate> {
        let read = |file| reqwest::Certificate::from_pem_bundle(&std::fs::read(file).ok()?).ok();
        self.authority_files.iter().filter_map(read).flatten().chain(self.authorities.iter().cloned()).collect()
    }

    pub(super) fn address(&self, scheme: Scheme) -> &str {
        &self.addresses[scheme as usize]
    }

    pub(super) fn proxy_for(&self, scheme: Scheme, target: &Target) -> Option<Intercept> {
        let proxies = self.proxies.as_ref().filter(|_| !target.host.is_loopback())?;
        proxies.intercept(&format!("{}://{target}", scheme.name()).parse().ok()?)
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Upstream").finish_non_exhaustive()
    }
}

/// Asks the proxy for a tunnel. Also returns what the target has said already.
pub(super) async fn tunnel(proxy: &Intercept, target: &Target) -> io::Result<(TcpStream, Vec<u8>)> {
    let host = proxy.uri().host().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, proxy.uri().port_u16().unwrap_or(80))).await?;
    let mut request = http::Request::connect(target.to_string()).header(HOST, target.to_string());
    if let Some(login) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request.body(Body::empty()).map_err(io::Error::other)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    let ask = async move {
        let response = sender.send_request(request).await.map_err(io::Error::other)?;
        if !response.status().is_success() {
            return Err(io::Error::other(format!("the upstream proxy answered {}", response.status().as_u16())));
        }
        hyper::upgrade::on(response).await.map_err(io::Error::other)
    };
    let (upgraded, ()) = tokio::try_join!(ask, async { connection.with_upgrades().await.map_err(io::Error::other) })?;
    super::relay::into_socket(upgraded)
}
