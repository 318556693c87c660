//! Moves bytes between two connections, in both directions, until both are done.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::dial::Dialled;
use super::ledger::Tally;

const SMALL_BUFFER: usize = 8 << 10;
const LARGE_BUFFER: usize = 256 << 10;

/// The socket under an upgraded connection, and the bytes that were read past the HTTP head.
pub(super) fn into_socket(upgraded: Upgraded) -> io::Result<(TcpStream, Vec<u8>)> {
    let parts = upgraded.downcast::<TokioIo<TcpStream>>().map_err(|_| io::Error::other("not a plain socket"))?;
    Ok((parts.io.into_inner(), parts.read_buf.into()))
}

/// `seen` is what was read from the client already.
pub(super) async fn sockets(
    mut client: TcpStream,
    seen: Vec<u8>,
    mut server: Dialled,
    tally: &Tally,
) -> io::Result<()> {
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.stream.split());
    let up = one_way(seen, from_client, to_server, &tally.sent);
    let down = one_way(server.greeting, from_server, to_client, &tally.received);
    tokio::try_join!(up, down).map(drop)
}

pub(super) async fn streams(
    client: impl AsyncRead + AsyncWrite,
    server: impl AsyncRead + AsyncWrite,
    tally: &Tally,
) -> io::Result<()> {
    let ((from_client, to_client), (from_server, to_server)) = (tokio::io::split(client), tokio::io::split(server));
    let up = one_way(Vec::new(), from_client, to_server, &tally.sent);
    let down = one_way(Vec::new(), from_server, to_client, &tally.received);
    tokio::try_join!(up, down).map(drop)
}

/// The buffer grows only for a stream that fills it, so that idle connections cost little.
async fn one_way(
    mut buffer: Vec<u8>,
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    count: &AtomicU64,
) -> io::Result<()> {
    loop {
        to.write_all(&buffer).await?;
        to.flush().await?;
        count.fetch_add(buffer.len() as u64, Relaxed);
        let wanted = (buffer.len() * 2).clamp(SMALL_BUFFER, LARGE_BUFFER);
        buffer.clear();
        buffer.reserve_exact(wanted);
        if from.read_buf(&mut buffer).await? == 0 {
            // The other direction may still have bytes to deliver, whatever becomes of this one.
            let _ = to.shutdown().await;
            return Ok(());
        }
    }
}
