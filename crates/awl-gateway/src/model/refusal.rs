//! The proxy's own answers, in a shape that every engine shows and does not retry in vain.

use http::{HeaderValue, StatusCode};
use serde_json::json;

use super::Error;
use super::json::Malformed;
use super::meter::CutOff;
use super::vet::Hosting;
use crate::{BodyError, Response, json_response};

/// Why a request got no answer from the provider.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0} is not a path that the model proxy serves")]
    Path(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    CutOff(#[from] CutOff),
    #[error("the model provider gave no answer: {0}")]
    Unreachable(String),
}

impl From<Malformed> for Refusal {
    fn from(error: Malformed) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<Hosting> for Refusal {
    fn from(error: Hosting) -> Self {
        Self::Forbidden(error.to_string())
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooLarge { .. } => Self::TooLarge(error.to_string()),
            BodyError::Broken(_) => Self::Invalid(error.to_string()),
        }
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

impl Refusal {
    pub(super) fn response(&self) -> Response {
        let (status, kind) = match self {
            Self::Path(_) => (StatusCode::NOT_FOUND, "not_found_error"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "request_too_large"),
            Self::Invalid(_) => (StatusCode::BAD_REQUEST, "invalid_request_error"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "permission_error"),
            // Engines retry 401 and 429 for minutes. This pair stops each of them at once.
            Self::CutOff(_) => (StatusCode::PAYMENT_REQUIRED, "billing_error"),
            Self::Unreachable(_) => (StatusCode::BAD_GATEWAY, "api_error"),
        };
        let error = json!({"type": kind, "code": status.as_u16(), "message": format!("awl: {self}")});
        json_response(status, &json!({"type": "error", "error": error}))
    }
}

/// Tells Anthropic's clients, which would try a bad key for three minutes, not to.
pub(super) fn discourage_retry(response: &mut Response) {
    if matches!(response.status().as_u16(), 401..=404) {
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
    }
}
