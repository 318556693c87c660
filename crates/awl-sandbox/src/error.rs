//! What can go wrong, with the step at which it did.

use std::io;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no sandbox on this system: it needs Linux (a virtual machine or WSL 2 will do)")]
    Unsupported,
    #[error(
        "the sandbox needs unprivileged user namespaces or `sudo` without a password, and neither works here \
         (without sudo: {direct}; with sudo: {sudo}); `awl doctor` gives the remedy"
    )]
    NoWayIn { direct: Failure, sudo: Failure },
    #[error("the sandbox could not start: {0}")]
    Start(Failure),
    /// The sandbox is up, but could not do what was asked, such as starting a program that does not exist.
    #[error("{0}")]
    Refused(Failure),
    #[error("the sandbox has stopped")]
    Stopped,
    #[error("lost touch with the sandbox: {0}")]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => Self::Stopped,
            _ => Self::Io(error),
        }
    }
}

/// One failed step.
#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
#[error("cannot {step}: {cause}")]
pub struct Failure {
    pub step: String,
    pub cause: String,
    pub errno: Option<i32>,
}

impl Failure {
    pub fn kind(&self) -> io::ErrorKind {
        self.errno.map_or(io::ErrorKind::Other, |errno| io::Error::from_raw_os_error(errno).kind())
    }
}
