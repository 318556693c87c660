//! Where a connection wants to go, and the words for refusing it.

use std::fmt;

use awl_policy::network::{Host, HostPattern, ecosystem_of};
use awl_record::events::egress::{Access, Reason};
use http::{HeaderValue, StatusCode};
use hyper::ext::ReasonPhrase;

use crate::{Response, text_response};

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// Reads `HOST[:PORT]`, as in a `Host` header or a `CONNECT` line.
    pub(super) fn parse(authority: &str, default_port: u16) -> Option<Self> {
        match authority.parse().ok()? {
            HostPattern { scheme: None, wildcard: false, host: Some(host), port } => {
                Some(Self { host, port: port.unwrap_or(default_port) })
            }
            _ => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

/// Why the gateway did not pass something on, and what would change that.
#[derive(Clone, Debug, thiserror::Error)]
#[error("awl {access}{cause}")]
pub struct Refusal {
    pub access: Access,
    cause: String,
}

impl Refusal {
    pub(super) fn new(host: &Host, port: Option<u16>, reason: Reason, setting: &str) -> Self {
        let with_port = port.map_or_else(|| host.to_string(), |port| format!("{host}:{port}"));
        let add = |entry: &str| Some(format!("to allow it, add `{entry}` to {setting}"));
        let remedy = match reason {
            Reason::Unlisted if port.is_some_and(|port| !matches!(port, 80 | 443)) || host.is_loopback() => {
                add(&with_port)
            }
            Reason::Unlisted => match ecosystem_of(host) {
                Some(ecosystem) => add(&format!("{host}` or `{ecosystem}")),
                None => add(&host.to_string()),
            },
            Reason::PrivateAddress => add(&with_port),
            Reason::Blocked => Some("see `network.blocked`".into()),
            Reason::Path => Some("see `allow-urls`".into()),
            _ => None,
        };
        Self { access: Access { host: host.to_string(), port, refused: Some(reason), remedy }, cause: String::new() }
    }

    /// Adds what the network itself reported.
    pub(super) fn because(self, cause: impl fmt::Display) -> Self {
        Self { cause: format!(" ({cause})"), ..self }
    }

    pub(super) fn into_response(self) -> Response {
        let failed = matches!(self.access.refused, Some(Reason::Unresolved | Reason::Unreachable));
        let text = self.to_string();
        let mut response =
            text_response(if failed { StatusCode::BAD_GATEWAY } else { StatusCode::FORBIDDEN }, format!("{text}\n"));
        // Few clients show the body of a failed CONNECT, but most show its status line.
        if let (Ok(phrase), Ok(header)) = (ReasonPhrase::try_from(text.clone()), HeaderValue::try_from(text)) {
            response.extensions_mut().insert(phrase);
            response.headers_mut().insert("x-awl-refusal", header);
        }
        response
    }
}
