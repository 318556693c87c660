//! An HTTP server on a thread of its own, so that blocking and async callers can both use it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use bytes::Bytes;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// Above GitHub's largest blob once it is in base64.
const MAX_REQUEST_BYTES: usize = 160 << 20;

/// A request with all of its body.
pub(crate) type Incoming = axum::http::Request<Bytes>;

/// A bound loopback port. Binding comes first because replies hold the server's own address.
pub(crate) struct Port {
    listener: TcpListener,
    pub(crate) address: SocketAddr,
}

/// Stops when dropped.
pub(crate) struct Server {
    router: Router,
    runtime: Handle,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Port {
    /// Binds this port, or any free one for 0.
    pub(crate) fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener })
    }

    pub(crate) fn serve<F>(self, handle: impl Fn(Incoming) -> F + Clone + Send + Sync + 'static) -> io::Result<Server>
    where
        F: Future<Output = Response> + Send,
    {
        let router = Router::new().fallback(move |request: Request<Body>| async move {
            let (head, body) = request.into_parts();
            match axum::body::to_bytes(body, MAX_REQUEST_BYTES).await {
                Ok(body) => handle(Incoming::from_parts(head, body)).await,
                Err(_) => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
            }
        });
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(self.listener)?.tap_io(|stream| _ = stream.set_nodelay(true))
        };
        runtime.spawn(axum::serve(listener, router.clone()).into_future());
        let (stop, stopped) = oneshot::channel();
        let handle = runtime.handle().clone();
        let thread = std::thread::Builder::new().name("twin".into()).spawn(move || _ = runtime.block_on(stopped))?;
        Ok(Server { router, runtime: handle, running: Some((stop, thread)) })
    }
}

impl Server {
    #[cfg(unix)]
    pub(crate) fn also_listen_at(&self, socket: &std::path::Path) -> io::Result<()> {
        let _inside = self.runtime.enter();
        let listener = tokio::net::UnixListener::bind(socket)?;
        self.runtime.spawn(axum::serve(listener, self.router.clone()).into_future());
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

pub(crate) fn header<'a>(request: &'a Incoming, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

/// A handler that panicked must not hide the state from the test that is about to report it.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
