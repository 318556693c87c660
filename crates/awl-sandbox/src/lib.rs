//! Namespaces, mounts, seccomp and Landlock.
//!
//! A [`Sandbox`] is one set of namespaces that stays up and runs any number of commands. It sees only what its
//! [`Spec`] lists, and its network is a loopback interface on which the host can open listeners.
//!
//! The running program is also the sandbox's first process, so its `main` must begin with [`enter_if_asked`]. Every
//! call here blocks; asynchronous callers use a blocking thread for [`Child::wait`] and [`Sandbox::run`].

mod command;
mod error;
mod spec;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;

use std::process::{ChildStderr, ChildStdin, ChildStdout};

pub use command::{Captured, Command, Exit, Output, RunLimits, Signal, Stdio};
pub use error::{Error, Failure};
pub use platform::{Folder, Launch, Process, Sandbox, enter_if_asked};
pub use spec::{Limits, Mount, Spec, Way};

/// A running command. The pipes convert to tokio's with `from_std`.
#[derive(Debug)]
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    /// Cloneable, so that one thread can wait while another signals. Dropping the last clone kills the command.
    pub process: Process,
}

impl Child {
    /// Closes standard input and waits for the command to end.
    pub fn wait(&mut self) -> Result<Exit, Error> {
        self.stdin = None;
        self.process.wait()
    }

    pub fn kill(&self) {
        self.process.signal(Signal::Kill);
    }
}

/// Stands in for [`enter_if_asked`] in a test binary, whose `main` belongs to the test harness. Write it once, at
/// module level.
#[macro_export]
macro_rules! enter_before_main {
    () => {
        #[cfg(target_os = "linux")]
        const _: () = {
            extern "C" fn enter() {
                $crate::enter_if_asked();
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static ENTER: extern "C" fn() = enter;
        };
    };
}
