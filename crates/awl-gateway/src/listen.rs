//! The accept loop behind every listener.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// Connections served at once on one listener. Further ones wait in the kernel's queue, so a flood cannot use up the
/// descriptors that the rest of the run needs.
const MAX_CONNECTIONS: usize = 2048;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

/// A TCP port or a Unix socket.
pub trait Listener {
    type Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static;

    fn poll_next(&self, cx: &mut Context<'_>) -> Poll<io::Result<Self::Stream>>;
}

impl Listener for TcpListener {
    type Stream = TcpStream;

    fn poll_next(&self, cx: &mut Context<'_>) -> Poll<io::Result<TcpStream>> {
        self.poll_accept(cx).map_ok(|(stream, _)| {
            // Only latency depends on this option.
            let _ = stream.set_nodelay(true);
            stream
        })
    }
}

#[cfg(unix)]
impl Listener for tokio::net::UnixListener {
    type Stream = tokio::net::UnixStream;

    fn poll_next(&self, cx: &mut Context<'_>) -> Poll<io::Result<Self::Stream>> {
        self.poll_accept(cx).map_ok(|(stream, _)| stream)
    }
}

/// Hands each connection to `serve`. Dropping the future closes the listener and every connection.
pub(crate) async fn accept_all<L: Listener, F>(listener: L, serve: impl Fn(L::Stream) -> F) -> Infallible
where
    F: Future<Output = ()> + Send + 'static,
{
    #[cfg(target_os = "linux")]
    raise_descriptor_limit();
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = poll_fn(|cx| listener.poll_next(cx)), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok(stream) => drop(connections.spawn(serve(stream))),
                // A peer that gave up, or a passing shortage of descriptors.
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            },
        }
    }
}

/// A tunnel takes two descriptors, and the usual soft limit of 1024 is less than one `npm install` may need.
#[cfg(target_os = "linux")]
fn raise_descriptor_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const WANTED: u64 = 16 * MAX_CONNECTIONS as u64;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        // If it stays lower, connections wait their turn.
        let _ =
            setrlimit(Resource::Nofile, Rlimit { current: Some(limit.maximum.unwrap_or(WANTED).min(WANTED)), ..limit });
    }
}
