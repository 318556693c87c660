//! Moves bytes between two connections, in both directions, until both are done.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};

use super::dial::Dialled;
use super::ledger::Tally;

const BUFFER: usize = 16 << 10;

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
    let up = between_sockets(seen, from_client, to_server, &tally.sent);
    let down = between_sockets(server.greeting, from_server, to_client, &tally.received);
    tokio::try_join!(up, down).map(drop)
}

pub(super) async fn streams(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    mut server: impl AsyncRead + AsyncWrite + Unpin,
    tally: &Tally,
) -> io::Result<()> {
    let (sent, received) = tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    tally.sent.fetch_add(sent, Relaxed);
    tally.received.fetch_add(received, Relaxed);
    Ok(())
}

/// Starts by copying, which costs a short connection least. A stream that fills the buffer is left to the kernel.
async fn between_sockets(
    mut buffer: Vec<u8>,
    mut from: ReadHalf<'_>,
    mut to: WriteHalf<'_>,
    count: &AtomicU64,
) -> io::Result<()> {
    loop {
        to.write_all(&buffer).await?;
        count.fetch_add(buffer.len() as u64, Relaxed);
        #[cfg(target_os = "linux")]
        if buffer.len() >= BUFFER
            && let Ok(pipe) = rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC)
        {
            splice(from.as_ref(), pipe, to.as_ref(), count).await?;
            break;
        }
        buffer.clear();
        buffer.reserve_exact(BUFFER);
        if from.read_buf(&mut buffer).await? == 0 {
            break;
        }
    }
    // The other direction may still have bytes to deliver, whatever becomes of this one.
    let _ = to.shutdown().await;
    Ok(())
}

/// Moves the rest of a stream through a pipe, without bringing it into this process.
#[cfg(target_os = "linux")]
async fn splice(
    from: &TcpStream,
    (pipe_out, pipe_in): (std::os::fd::OwnedFd, std::os::fd::OwnedFd),
    to: &TcpStream,
    count: &AtomicU64,
) -> io::Result<()> {
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};
    use tokio::io::Interest;
    const PIPE: usize = 1 << 20;
    let mut is_large = false;
    loop {
        // The pipe is empty at each read and not at each write, so only the socket can be what would block.
        let read = || Ok(splice(from, None, &pipe_in, None, PIPE, SpliceFlags::NONBLOCK)?);
        let mut held = from.async_io(Interest::READABLE, read).await?;
        if held == 0 {
            return Ok(());
        }
        // All of a user's pipes share an allowance, so only a long stream gets a large one. A small one is only slower.
        if count.fetch_add(held as u64, Relaxed) > 2 * PIPE as u64 && !is_large {
            let _ = fcntl_setpipe_size(&pipe_in, PIPE);
            is_large = true;
        }
        while held > 0 {
            held -= to
                .async_io(Interest::WRITABLE, || Ok(splice(&pipe_out, None, to, None, held, SpliceFlags::NONBLOCK)?))
                .await?;
        }
    }
}
