//! Messages between the host and the sandbox's first process: length-prefixed JSON, with descriptors attached.
//!
//! After [`Entry`] and the spec, the control socket carries only the ends of new sockets. Each of those carries one [`Request`] and
//! its answers, so that callers never wait for each other.

use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Command;

/// The only argument on the first process's command line. All else travels on the socket, where nobody can list it.
pub(super) const ENTER_ARGUMENT: &str = "--enter-awl-sandbox";
const MAX_MESSAGE: usize = 64 << 20;
const MAX_DESCRIPTORS: usize = 3;

/// The first message. A `Spec` follows it, and `Result<Way, Failure>` answers both.
#[derive(Deserialize, Serialize)]
pub(super) enum Entry {
    Direct,
    /// With whom to become.
    Sudo(User),
    Unconfined,
}

#[derive(Deserialize, Serialize)]
pub(super) struct User {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

/// Answered by `Result<(), Failure>`.
#[derive(Deserialize, Serialize)]
pub(super) enum Request {
    /// Comes with the three streams. Then `Signal`s go in, and one `Exit` comes back.
    Spawn(Command),
    ListenTcp(SocketAddr),
    ListenUdp(SocketAddr),
    ListenUnix(PathBuf),
    OpenFolder(PathBuf),
    KillAll,
}

pub(super) fn send(socket: &UnixStream, message: &impl Serialize, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    if json.len() > MAX_MESSAGE {
        return Err(too_large());
    }
    let frame = [&json.len().to_ne_bytes()[..], &json].concat();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    let mut rest = &frame[..];
    while !rest.is_empty() {
        let sent = retry_on_intr(|| sendmsg(socket, &[IoSlice::new(rest)], &mut attached, SendFlags::NOSIGNAL))?;
        rest = &rest[sent..];
        attached.clear();
    }
    Ok(())
}

pub(super) fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let mut length = [0; size_of::<usize>()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let read =
        retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::CMSG_CLOEXEC))?;
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    socket.read_exact(&mut length[read.bytes..])?;
    let length = usize::from_ne_bytes(length);
    if length > MAX_MESSAGE {
        return Err(too_large());
    }
    let mut json = vec![0; length];
    socket.read_exact(&mut json)?;
    Ok((serde_json::from_slice(&json)?, descriptors))
}

fn too_large() -> io::Error {
    io::Error::other(format!("a message is larger than {} MiB", MAX_MESSAGE >> 20))
}
