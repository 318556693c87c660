//! Systems other than Linux: the same interface, on types that have no values.

use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::path::{Path, PathBuf};

use crate::{Child, Command, Error, Exit, Output, RunLimits, Signal, Spec, Way};

pub fn enter_if_asked() {}

#[derive(Debug)]
pub struct Launch;

impl Launch {
    pub fn begin() -> Self {
        Self
    }

    pub fn begin_in_copy() -> Self {
        Self
    }
}

#[derive(Debug)]
pub enum Sandbox {}

impl Sandbox {
    pub fn start(_: &Spec) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub fn start_from(_: Launch, _: Spec) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub fn start_unconfined(_: &Spec) -> Result<Self, Error> {
        Err(Error::Unsupported)
    }

    pub fn way(&self) -> Way {
        match *self {}
    }

    pub fn listen_tcp(&self, _: SocketAddr) -> Result<TcpListener, Error> {
        match *self {}
    }

    pub fn listen_udp(&self, _: SocketAddr) -> Result<UdpSocket, Error> {
        match *self {}
    }

    #[cfg(unix)]
    pub fn listen_unix(&self, _: &Path) -> Result<std::os::unix::net::UnixListener, Error> {
        match *self {}
    }

    pub fn open_folder(&self, _: &Path) -> Result<Folder, Error> {
        match *self {}
    }

    pub fn spawn(&self, _: &Command) -> Result<Child, Error> {
        match *self {}
    }

    pub fn run(&self, _: &Command, _: &[u8], _: RunLimits) -> Result<Output, Error> {
        match *self {}
    }

    pub fn kill_all(&self) -> Result<(), Error> {
        match *self {}
    }

    pub fn stop(&self) {
        match *self {}
    }
}

#[derive(Debug)]
pub enum Folder {}

impl Folder {
    pub fn path(&self) -> PathBuf {
        match *self {}
    }
}

#[derive(Clone, Debug)]
pub enum Process {}

impl Process {
    pub fn wait(&self) -> Result<Exit, Error> {
        match *self {}
    }

    pub fn signal(&self, _: Signal) {
        match *self {}
    }
}
