//! An HTTP handler that can be called directly or served on a port.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Body;
use crate::listen::{Listener, accept_all};

pub type Request = http::Request<Body>;
pub type Response = http::Response<Body>;

/// A cloneable asynchronous HTTP handler, such as the model proxy or the MCP endpoint.
#[derive(Clone)]
pub struct Service(Arc<dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync>);

impl Service {
    pub fn new<F>(handler: impl Fn(Request) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        Self(Arc::new(move |request| handler(request).boxed()))
    }

    /// Answers one request without a socket.
    pub fn call(&self, request: Request) -> BoxFuture<'static, Response> {
        (self.0)(request)
    }

    /// Serves HTTP/1.1 on `listener`. Dropping the future closes the listener and every connection.
    pub async fn serve(self, listener: impl Listener) -> Infallible {
        accept_all(listener, move |stream| self.clone().serve_connection(stream)).await
    }

    pub(crate) async fn serve_connection(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let handler =
            service_fn(|request: http::Request<Incoming>| self.call(request.map(Body::new)).map(Ok::<_, Infallible>));
        // A client that hangs up or speaks no HTTP harms only itself.
        let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), handler).with_upgrades().await;
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Service").finish_non_exhaustive()
    }
}

pub fn text_response(status: StatusCode, text: impl Into<String>) -> Response {
    response(status, "text/plain; charset=utf-8", text.into())
}

pub fn json_response(status: StatusCode, json: &serde_json::Value) -> Response {
    response(status, "application/json", json.to_string())
}

fn response(status: StatusCode, content_type: &'static str, content: String) -> Response {
    let mut response = Response::new(content.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;
    use crate::BodyError;

    #[tokio::test]
    async fn serves_until_dropped_and_limits_bodies() {
        let echo = Service::new(|request: Request| async {
            match request.into_body().bytes(4).await {
                Ok(bytes) => Response::new(bytes.into()),
                Err(error @ BodyError::TooLarge { .. }) => {
                    text_response(StatusCode::PAYLOAD_TOO_LARGE, error.to_string())
                }
                Err(error) => panic!("{error}"),
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server = tokio::spawn(echo.serve(listener));
        let client = reqwest::Client::builder().no_proxy().build().unwrap();

        assert_eq!(client.post(&url).body("ping").send().await.unwrap().text().await.unwrap(), "ping");
        assert_eq!(client.post(&url).body("pings").send().await.unwrap().status(), StatusCode::PAYLOAD_TOO_LARGE);

        server.abort();
        assert!(server.await.is_err());
        assert!(client.get(&url).send().await.is_err());
    }
}
