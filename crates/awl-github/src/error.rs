//! What went wrong, whether a write may have happened, and what to do about it.

use std::fmt::{self, Display};
use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::Response;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{value:?} is not {expected}")]
    Invalid { value: String, expected: &'static str },
    #[error("not logged in to {host}: set GH_TOKEN, or run `gh auth login --hostname {host}`")]
    NoLogin { host: String },
    #[error("the token holds characters that no GitHub token has; set it again")]
    MalformedToken,
    #[error("the GitHub App's private key cannot be used ({0}); store the whole .pem file that GitHub generated")]
    AppKey(String),
    #[error("{request}: {cause}; check the network, the proxy settings and the host's name")]
    Unreachable { request: String, cause: String },
    #[error("{request} may or may not have happened ({cause}); look before sending it again")]
    Uncertain { request: String, cause: String },
    #[error("{request}: GitHub's rate limit is used up; try again in {} s, or use a token with a higher limit", wait.as_secs())]
    RateLimited { request: String, wait: Duration },
    #[error(transparent)]
    Refused(Box<Refusal>),
    #[error("GitHub refused a GraphQL request: {}", describe(.0))]
    Graphql(Vec<GraphqlError>),
    #[error("{request}: the reply is larger than the limit of {limit} bytes")]
    TooLarge { request: String, limit: usize },
    #[error("{request}: the reply is not what GitHub documents ({cause}); check that the address is GitHub's API")]
    Unexpected { request: String, cause: String, write: bool },
    #[error("the request cannot be written as JSON: {0}")]
    Encode(serde_json::Error),
}

impl Error {
    /// Whether the write may have taken effect despite this error, so that it must be looked up, not repeated.
    pub fn may_have_happened(&self) -> bool {
        matches!(self, Self::Uncertain { .. } | Self::Unexpected { write: true, .. })
    }

    /// The status that GitHub refused the request with.
    pub fn status(&self) -> Option<StatusCode> {
        self.refusal().map(|refusal| refusal.status)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// Whether GitHub said no, so that asking again would not help; over REST or GraphQL.
    pub fn is_denial(&self) -> bool {
        match self {
            Self::Graphql(errors) => !errors.iter().any(|error| error.is_internal() || error.is_limit()),
            _ => self.status().is_some_and(|status| status.is_client_error()),
        }
    }

    /// Whether the token lacks a permission; over REST or GraphQL.
    pub fn is_forbidden(&self) -> bool {
        match self {
            Self::Graphql(errors) => errors.iter().any(GraphqlError::is_forbidden),
            _ => self.status() == Some(StatusCode::FORBIDDEN),
        }
    }

    /// Whether the item does not exist, or is hidden from this token; over REST or GraphQL.
    pub fn is_not_found(&self) -> bool {
        match self {
            Self::Graphql(errors) => errors.iter().all(|error| error.kind.as_deref() == Some("NOT_FOUND")),
            _ => self.status() == Some(StatusCode::NOT_FOUND),
        }
    }
}

/// An error status from the REST API.
#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    /// The method and path.
    pub request: String,
    pub status: StatusCode,
    /// GitHub's message, followed by its list of invalid fields.
    pub message: String,
    /// The permissions or scopes that GitHub says the request needs.
    pub needs: Option<String>,
}

impl Refusal {
    pub(crate) fn new(request: String, response: &Response) -> Self {
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let summary = body["message"].as_str().or(response.status.canonical_reason()).unwrap_or("no message");
        let details = body["errors"].as_array().into_iter().flatten().map(|error| {
            let text = error.as_str().or(error["message"].as_str()).map(str::to_owned);
            let word = |key: &str| error[key].as_str().unwrap_or_default();
            text.unwrap_or_else(|| format!("{} {}", word("field"), word("code")))
        });
        let message = [summary.to_owned()].into_iter().chain(details).collect::<Vec<_>>().join(": ");
        let needs = ["x-accepted-github-permissions", "x-accepted-oauth-scopes"]
            .iter()
            .find_map(|name| response.header(name).filter(|value| !value.is_empty()))
            .map(|needs| needs.replace('=', ": "));
        Self { request, status: response.status, message, needs }
    }

    fn remedy(&self) -> Option<String> {
        let says = |words| self.message.contains(words);
        Some(match (self.status.as_u16(), &self.needs) {
            (401, _) => "the token is missing, expired or revoked: set GH_TOKEN, or run `gh auth login`".into(),
            (403, _) if says("not permitted to create or approve pull requests") => {
                "turn on \"Allow GitHub Actions to create and approve pull requests\" under Settings > Actions > General"
                    .into()
            }
            (403, _) if says("SAML") => "authorize the token for the organization's single sign-on".into(),
            (403, Some(needs)) => format!("the token needs `{needs}`"),
            (403, None) => "check the token's permissions and the repository's settings".into(),
            (404, _) => "check the name, and that the token may see it".into(),
            (500.., _) => "GitHub is failing: try again later".into(),
            _ => return None,
        })
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: GitHub answered {} ({})", self.request, self.status.as_u16(), self.message)?;
        self.remedy().map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

/// One entry of a GraphQL reply's `errors`.
#[derive(Clone, Debug, Deserialize)]
pub struct GraphqlError {
    pub message: String,
    /// Such as `NOT_FOUND`, `FORBIDDEN` or `UNPROCESSABLE`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

impl GraphqlError {
    /// GitHub reports its own crashes and timeouts in a 200 reply, mostly with no type.
    pub(crate) fn is_internal(&self) -> bool {
        matches!(self.kind.as_deref(), Some("INTERNAL" | "SERVICE_UNAVAILABLE"))
            || self.message.starts_with("Something went wrong")
    }

    fn is_forbidden(&self) -> bool {
        matches!(self.kind.as_deref(), Some("FORBIDDEN" | "INSUFFICIENT_SCOPES"))
    }

    pub(crate) fn is_limit(&self) -> bool {
        self.kind.as_deref().is_some_and(|kind| kind.starts_with("RATE_LIMIT"))
            || ["secondary rate limit", "submitted too quickly"].iter().any(|words| self.message.contains(words))
    }
}

fn describe(errors: &[GraphqlError]) -> String {
    let mut parts: Vec<&str> = errors.iter().map(|error| error.message.as_str()).collect();
    parts.dedup();
    if errors.iter().any(GraphqlError::is_forbidden) {
        parts.push("check the token's permissions");
    }
    parts.join("; ")
}
