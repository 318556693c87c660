//! A mirror's credential: added to requests on the way out, and kept out of answers on the way back.

use awl_policy::network::Scheme;
use awl_text::{Redactor, Secret};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_LENGTH};
use http::{HeaderMap, HeaderValue};

use super::Target;
use crate::{Body, Response};

/// Some servers take these for the real method, which would turn a read into a write.
const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// It is added only to reads under `path`, so the agent can install but not publish.
#[derive(Clone, Debug)]
pub struct MirrorLogin {
    pub scheme: Scheme,
    pub target: Target,
    pub path: String,
    /// The whole value of the `Authorization` header.
    pub authorization: Secret,
}

impl MirrorLogin {
    /// The login for the longest path that leads to this one.
    pub(super) fn find<'a>(logins: &'a [Self], target: &Target, scheme: Scheme, path: &str) -> Option<&'a Self> {
        let fits = |login: &&Self| login.scheme == scheme && login.target == *target && path.starts_with(&login.path);
        logins.iter().filter(fits).max_by_key(|login| login.path.len())
    }

    /// The credential without the word that names its kind.
    pub fn secret(&self) -> &str {
        self.authorization.expose().rsplit(' ').next().unwrap_or_default()
    }

    /// Gives what finds the credential in the answer.
    pub(super) fn add_to(&self, headers: &mut HeaderMap) -> Redactor {
        for name in METHOD_OVERRIDES {
            headers.remove(name);
        }
        // In a compressed answer it could not be found.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if let Ok(login) = HeaderValue::from_str(self.authorization.expose()) {
            headers.insert(AUTHORIZATION, login);
        }
        Redactor::new([self.secret()])
    }
}

/// An error page or a debugging endpoint may quote the request.
pub(super) fn without_login(response: Response, login: &Redactor) -> Response {
    let (mut head, body) = response.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    for value in head.headers.values_mut().filter(|value| login.finds(value.as_bytes())) {
        *value = HeaderValue::from_bytes(&login.redact_bytes(value.as_bytes())).unwrap_or(HeaderValue::from_static(""));
    }
    let masked = stream::unfold(Some((body.into_stream(), login.stream())), |state| async {
        let (mut chunks, mut redactor) = state?;
        Some(match chunks.next().await {
            Some(chunk) => (chunk.map(|chunk| Bytes::from(redactor.push(&chunk))), Some((chunks, redactor))),
            None => (Ok(redactor.finish().into()), None),
        })
    });
    Response::from_parts(head, Body::from_stream(masked))
}
