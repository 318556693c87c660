//! The accept loop behind every listener.

use std::convert::Infallible;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// Connections served at once on one listener. Further ones wait in the kernel's queue, so a flood cannot use up the
/// descriptors that the rest of the run needs.
const MAX_CONNECTIONS: usize = 2048;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(20);

/// Hands each connection to `serve`. Dropping the future closes the listener and every connection.
pub(crate) async fn accept_all<F>(listener: TcpListener, serve: impl Fn(TcpStream) -> F) -> Infallible
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    // Only latency depends on this option.
                    let _ = stream.set_nodelay(true);
                    connections.spawn(serve(stream));
                }
                // A peer that gave up, or a passing shortage of descriptors.
                Err(_) => tokio::time::sleep(PAUSE_AFTER_ERROR).await,
            },
        }
    }
}
