//! The sandbox on Linux.
//!
//! The host ([`host`]) starts this program again, which makes the namespaces ([`enter`]) and forks their first
//! process. That one builds the view of the files ([`mounts`]), gives up every privilege ([`confine`], [`seccomp`]) and
//! then serves the host's requests ([`init`]) until their socket ([`wire`]) closes.

mod confine;
mod enter;
mod host;
mod init;
mod launch;
mod layout;
mod mounts;
mod run;
mod seccomp;
mod sys;
mod watchdog;
mod wire;

use std::{fmt, io};

pub use enter::enter_if_asked;
pub use host::{Folder, Process, Sandbox};
pub use launch::Launch;

use crate::Failure;

/// Names the step at which a call failed.
trait Step<T> {
    fn step(self, step: impl fmt::Display) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: impl fmt::Display) -> Result<T, Failure> {
        self.map_err(|error| {
            let error = error.into();
            Failure { step: step.to_string(), cause: error.to_string(), errno: error.raw_os_error() }
        })
    }
}
