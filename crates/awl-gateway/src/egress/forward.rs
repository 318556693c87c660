//! Requests that the gateway reads: plain HTTP, and HTTPS that it has opened.

use std::error::Error;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use awl_policy::network::{Host, Scheme};
use awl_record::events::egress::Reason;
use awl_text::Redactor;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryStreamExt};
use http::header::{CONNECTION, HOST, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use hyper::body::Body as _;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncWrite};
use url::Url;

use super::clients::Reach;
use super::dial::DialError;
use super::ledger::Tally;
use super::mirror;
use super::{Egress, MirrorLogin, Refusal, Target, relay};
use crate::{Body, Request, Response, Service, text_response};

/// Headers that concern one connection only.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// How the requests on one connection find their target.
#[derive(Clone)]
pub(super) enum Route {
    /// By their absolute address, or by `CONNECT`.
    Proxy,
    /// By their `Host` header, on this port.
    ByHost(u16),
    To(Target, Scheme),
}

/// What goes on with a connection after its last HTTP response.
type Sequel = BoxFuture<'static, ()>;

impl Egress {
    pub(super) fn serve_http(
        &self,
        client: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        route: Route,
    ) -> BoxFuture<'static, ()> {
        let sequel = Arc::new(Mutex::new(None));
        let (egress, slot) = (self.clone(), Arc::clone(&sequel));
        let service = Service::new(move |request| {
            let (egress, route, slot) = (egress.clone(), route.clone(), Arc::clone(&slot));
            async move {
                let (response, sequel) =
                    egress.answer(request, route).await.unwrap_or_else(|refusal| (refusal.into_response(), None));
                *slot.lock().unwrap_or_else(PoisonError::into_inner) = sequel;
                response
            }
        });
        Box::pin(async move {
            service.serve_connection(client).await;
            let sequel = sequel.lock().unwrap_or_else(PoisonError::into_inner).take();
            if let Some(sequel) = sequel {
                sequel.await;
            }
        })
    }

    async fn answer(&self, mut request: Request, route: Route) -> Result<(Response, Option<Sequel>), Refusal> {
        let upgrade = hyper::upgrade::on(&mut request);
        let is_connect = request.method() == Method::CONNECT;
        let destination = match route {
            Route::Proxy if is_connect => authority(&request, 443).map(|target| (target, Scheme::Https)),
            _ if is_connect => None,
            Route::Proxy => absolute_target(&request),
            Route::ByHost(port) => host_header(&request).map(|host| (Target { host, port }, Scheme::Http)),
            Route::To(target, scheme) => Some((target, scheme)),
        };
        let Some((target, scheme)) = destination else {
            return Ok((
                text_response(StatusCode::BAD_REQUEST, "awl's gateway cannot tell where this request is to go\n"),
                None,
            ));
        };
        if is_connect {
            let (egress, tunnel) = (self.clone(), self.prepare(target).await?);
            let sequel = async move {
                if let Ok(Ok((client, seen))) = upgrade.await.map(relay::into_socket) {
                    egress.carry(client, seen, tunnel).await;
                }
            };
            return Ok((Response::default(), Some(sequel.boxed())));
        }
        let Answer { response, tally, login } = self.send(request, &target, scheme).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok((Answer { response, tally, login }.pass_back(), None));
        }
        let mut switching = Response::default();
        (*switching.status_mut(), *switching.headers_mut()) = (response.status(), response.headers().clone());
        let sequel = async move {
            if let (Ok(client), Ok(server)) = (upgrade.await, response.upgrade().await) {
                let _ = relay::streams(TokioIo::new(client), server, &tally).await;
            }
        };
        Ok((switching, Some(sequel.boxed())))
    }

    /// Sends one request from the host, under the rules that hold for the agent. Its address must be absolute. A
    /// redirect is returned, not followed.
    pub async fn fetch(&self, request: Request) -> Result<Response, Refusal> {
        let Some((target, scheme)) = absolute_target(&request) else {
            return Ok(text_response(
                StatusCode::BAD_REQUEST,
                "the address must start with http:// or https:// and a host",
            ));
        };
        self.send(request, &target, scheme).await.map(Answer::pass_back)
    }

    async fn send(&self, request: Request, target: &Target, scheme: Scheme) -> Result<Answer, Refusal> {
        let refuse = |reason| self.refuse(target, reason);
        let grant = self.decide(target, Some(scheme)).map_err(refuse)?;
        let claims = request.headers().get_all(HOST).iter().count();
        if claims > 1 || claims == 1 && !host_header(&request).is_some_and(|host| self.agrees(target, Some(&host))) {
            return Err(refuse(Reason::NameMismatch));
        }
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str()).strip_prefix('/');
        let url = path.and_then(|path| Url::parse(&format!("{}://{target}/{path}", scheme.name())).ok());
        let url = url.filter(|url| self.allows_path(target, scheme, url.path())).ok_or_else(|| refuse(Reason::Path))?;

        let by_proxy = self.dialler().upstream.proxy_for(scheme, target).is_some();
        // The client's resolver checks every other address as it is dialled.
        if by_proxy || matches!(target.host, Host::Address(_)) {
            self.dialler().check_for_proxy(&target.host, grant.named).await.map_err(refuse)?;
        }
        let reach = if by_proxy {
            Reach::Proxy
        } else if grant.named {
            Reach::Private
        } else {
            Reach::Public
        };
        let client = self.0.clients.get(self.dialler(), reach, scheme).map_err(|error| self.failure(target, &error))?;

        let (mut head, body) = request.into_parts();
        // After any other upgrade, such as to HTTP/2, further requests would pass unread.
        let is_websocket = head.headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        strip_hop_by_hop(&mut head.headers);
        if is_websocket {
            head.headers.extend([
                (CONNECTION, HeaderValue::from_static("upgrade")),
                (UPGRADE, HeaderValue::from_static("websocket")),
            ]);
        }
        let is_plain_read = matches!(head.method, Method::GET | Method::HEAD) && !is_websocket && !climbs(url.path());
        let login = MirrorLogin::find(&self.rules().logins, target, scheme, url.path()).filter(|_| is_plain_read);
        let login = login.map(|login| login.add_to(&mut head.headers));
        let uploaded = Arc::new(Tally::default());
        let mut outgoing = client.request(head.method, url).headers(head.headers);
        if !body.is_end_stream() {
            let uploaded = Arc::clone(&uploaded);
            let chunks =
                body.into_stream().inspect_ok(move |chunk| _ = uploaded.sent.fetch_add(chunk.len() as u64, Relaxed));
            outgoing = outgoing.body(reqwest::Body::wrap_stream(chunks));
        }
        let response = outgoing.send().await.map_err(|error| self.failure(target, &error))?;
        let tally = self.0.ledger.allowed(target);
        tally.sent.fetch_add(uploaded.sent.load(Relaxed), Relaxed);
        Ok(Answer { response, tally, login })
    }

    fn allows_path(&self, target: &Target, scheme: Scheme, path: &str) -> bool {
        let mut rules = self.rules().urls.iter().filter(|url| url.origin.covers(&target.host)).peekable();
        let on_port = |port| scheme == Scheme::Https && port == Some(target.port);
        rules.peek().is_none()
            || !climbs(path) && rules.any(|url| on_port(url.origin.named_port()) && url.covers_path(path))
    }

    fn failure(&self, target: &Target, error: &reqwest::Error) -> Refusal {
        let causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        match causes.last().map(|root| (root.downcast_ref(), root)) {
            Some((Some(DialError::Refused(reason)), _)) => self.refuse(target, *reason),
            root => self
                .refuse(target, Reason::Unreachable)
                .because(root.map(|(_, root)| root.to_string()).unwrap_or_default()),
        }
    }
}

/// Whether a server might read a way up into a path that the URL parser has left as it is.
fn climbs(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    decoded.to_ascii_lowercase().contains("%2e")
        || decoded.split(['/', '\\', ';']).any(|segment| segment.trim() == "..")
}

fn authority(request: &Request, default_port: u16) -> Option<Target> {
    Target::parse(request.uri().authority()?.as_str(), default_port)
}

fn absolute_target(request: &Request) -> Option<(Target, Scheme)> {
    let scheme = Scheme::parse(request.uri().scheme_str()?)?;
    Some((authority(request, scheme.default_port())?, scheme))
}

fn host_header(request: &Request) -> Option<Host> {
    Some(Target::parse(request.headers().get(HOST)?.to_str().ok()?, 80)?.host)
}

fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let named =
        headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(",");
    for name in named.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

struct Answer {
    response: reqwest::Response,
    tally: Arc<Tally>,
    /// Finds the login that the request was given, if any.
    login: Option<Redactor>,
}

impl Answer {
    fn pass_back(self) -> Response {
        let Self { mut response, tally, login } = self;
        let (status, mut headers) = (response.status(), std::mem::take(response.headers_mut()));
        strip_hop_by_hop(&mut headers);
        let chunks =
            response.bytes_stream().inspect_ok(move |chunk| _ = tally.received.fetch_add(chunk.len() as u64, Relaxed));
        let mut passed = Response::new(Body::from_stream(chunks));
        (*passed.status_mut(), *passed.headers_mut()) = (status, headers);
        match login {
            Some(login) => mirror::without_login(passed, &login),
            None => passed,
        }
    }
}
