//! GitHub's API for the real `gh`, behind the filter.

use std::sync::Arc;

use awl_gateway::{Request, Response, Service, json_response};
use awl_github::Route;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, LINK};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::filter::{Content, Filtered};
use crate::{Filter, ReadError, Withheld};

const TOOL: &str = "gh";
/// A query is small, but an author's step may upload a release asset.
const QUERY_LIMIT: usize = 1 << 20;
const UPLOAD_LIMIT: usize = 2 << 30;

/// Who runs `gh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// It may only read.
    Agent,
    /// A step of the workflow's author, which writes whatever its own token may.
    Author,
}

/// Answers what `gh` sends to any of GitHub's hosts. The caller's own credentials are dropped. `tell` is given a
/// sentence whenever a reply lacks something, since `gh` would show none that the reply held.
pub fn gh_proxy(filter: Arc<Filter>, caller: Caller, tell: impl Fn(&str) + Send + Sync + 'static) -> Service {
    let tell = Arc::new(tell);
    Service::new(move |request: Request| {
        let (filter, tell) = (filter.clone(), tell.clone());
        async move {
            match forward(&filter, caller, request).await {
                Ok(filtered) => {
                    Withheld::summary(&filtered.withheld).inspect(|summary| tell(summary));
                    respond(filtered, &filter)
                }
                Err(error) => {
                    let is_ours = !matches!(error, ReadError::Github(_));
                    let status = if is_ours { StatusCode::FORBIDDEN } else { StatusCode::BAD_GATEWAY };
                    json_response(status, &json!({ "message": error.to_string() }))
                }
            }
        }
    })
}

async fn forward(filter: &Filter, caller: Caller, request: Request) -> Result<Filtered, ReadError> {
    let (head, body) = request.into_parts();
    let address = head.uri.path_and_query().map_or("/", |address| address.as_str());
    let address = address.strip_prefix("/api/v3").filter(|rest| rest.starts_with('/')).unwrap_or(address);
    let limit = if caller == Caller::Agent { QUERY_LIMIT } else { UPLOAD_LIMIT };
    let body = body.bytes(limit).await.map_err(|error| ReadError::Invalid(error.to_string()))?;
    let is_graphql = matches!(head.uri.path(), "/graphql" | "/api/graphql");
    let read = match head.method {
        Method::POST if is_graphql => {
            let query =
                serde_json::from_slice::<Value>(&body).map_err(|error| ReadError::Invalid(error.to_string()))?;
            filter.graphql(TOOL, &query, header(&head, "graphql-features")).await
        }
        Method::GET | Method::HEAD if !is_graphql => filter.get(TOOL, address, header(&head, ACCEPT.as_str())).await,
        _ => Err(ReadError::Write),
    };
    match read {
        Err(ReadError::Write) if caller == Caller::Author => write(filter, &head, address, is_graphql, body).await,
        read => read,
    }
}

async fn write(
    filter: &Filter,
    head: &Parts,
    address: &str,
    is_graphql: bool,
    body: Bytes,
) -> Result<Filtered, ReadError> {
    let github = filter.github();
    let request = match address.strip_prefix("/api/uploads") {
        _ if is_graphql => github.graphql(),
        Some(address) => github.upload(Route::encoded(address)),
        None if header(head, HOST.as_str()).is_some_and(|host| host.starts_with("uploads.")) => {
            github.upload(Route::encoded(address))
        }
        None => github.request(head.method.clone(), Route::encoded(address)),
    };
    let kind = header(head, CONTENT_TYPE.as_str()).unwrap_or("application/json");
    let mut response = request.body_bytes(kind, body).send_unchecked().await?;
    Ok(Filtered { content: Content::Bytes(std::mem::take(&mut response.body)), response, withheld: Vec::new() })
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

fn respond(Filtered { response: upstream, content, .. }: Filtered, filter: &Filter) -> Response {
    let bytes = match content {
        Content::Json(value) => value.to_string().into(),
        Content::Bytes(bytes) => bytes,
    };
    let mut response = Response::new(filter.redact(bytes).into());
    *response.status_mut() = upstream.status;
    for (name, value) in &upstream.headers {
        if [CONTENT_TYPE, LINK].contains(name) || name.as_str().starts_with("x-ratelimit-") {
            response.headers_mut().append(name, value.clone());
        }
    }
    response
}
