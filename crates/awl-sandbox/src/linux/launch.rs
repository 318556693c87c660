//! Finding a way in: directly, or through sudo.

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{getegid, geteuid, getgroups};
use rustix::stdio::{stderr, stdin, stdout};

use super::wire::{self, ENTER_ARGUMENT, Entry, User};
use super::{Step, enter, sys};
use crate::{Error, Failure, Spec, Way};

const START: &str = "start the first process";

/// The part of a start that needs no spec: a new process making its namespaces. It goes on while the caller works out
/// the rest.
#[derive(Debug)]
pub struct Launch(Result<Helper, Failure>);

#[derive(Debug)]
pub(super) struct Helper {
    pub control: UnixStream,
    /// The process that waits outside for the first process, and so ends after all that was inside.
    pub keeper: Child,
}

impl Launch {
    pub fn begin() -> Self {
        Self(Helper::direct(&Entry::Direct))
    }

    /// Saves loading the program again, by going on in a copy of this process with its variables wiped. The copy keeps
    /// all other memory, so call this before anything secret is read.
    pub fn begin_in_copy() -> Self {
        let mut program = own_program();
        sys::in_wiped_copy(&mut program, enter::enter_and_exit);
        Self(Helper::spawn(program, &Entry::Direct))
    }

    pub(super) fn finish(self, spec: &Spec) -> Result<(Helper, Way), Error> {
        let direct = match self.0.and_then(|helper| helper.set_up(spec)) {
            Ok(started) => return Ok(started),
            Err(failure) if !geteuid().is_root() && may_want_privilege(&failure) => failure,
            Err(failure) => return Err(Error::Start(failure)),
        };
        match Helper::through_sudo().map(|helper| helper.set_up(spec)) {
            Ok(Ok(started)) => Ok(started),
            Ok(Err(inside)) if inside.step != START && !may_want_privilege(&inside) => Err(Error::Start(inside)),
            Ok(Err(sudo)) | Err(sudo) => Err(Error::NoWayIn { direct, sudo }),
        }
    }
}

fn own_program() -> Command {
    let mut program = Command::new("/proc/self/exe");
    // In a group of its own, a Ctrl-C reaches only the host, which then decides how the sandbox ends.
    program.arg0("awl").env_clear().process_group(0);
    program
}

/// Systems refuse user namespaces in many ways, and some only at a later step.
fn may_want_privilege(failure: &Failure) -> bool {
    use libc::{EACCES, EINVAL, ENOSPC, ENOSYS, EPERM, EUSERS};
    matches!(failure.errno, Some(EPERM | EACCES | ENOSPC | EUSERS | EINVAL | ENOSYS))
}

impl Helper {
    pub(super) fn direct(entry: &Entry) -> Result<Self, Failure> {
        Self::spawn(own_program(), entry)
    }

    fn through_sudo() -> Result<Self, Failure> {
        let groups = getgroups().step("list this user's groups")?.iter().map(|group| group.as_raw()).collect();
        let user = User { uid: geteuid().as_raw(), gid: getegid().as_raw(), groups };
        // It is looked for in the system's folders, never in one that an agent could write to.
        let mut sudo = Command::new("sudo");
        sudo.env_clear().env("PATH", "/usr/bin:/bin:/run/wrappers/bin");
        sudo.args(["-n", "--"]).arg(std::env::current_exe().step("find this program")?);
        Self::spawn(sudo, &Entry::Sudo(user))
    }

    fn spawn(mut program: Command, entry: &Entry) -> Result<Self, Failure> {
        // The socket goes as standard input, because sudo closes every descriptor above standard error.
        let (control, theirs) = UnixStream::pair().step("make a socket")?;
        wire::send(&control, entry, &[]).step("write to a socket")?;
        program.arg(ENTER_ARGUMENT).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        let keeper = program.spawn().step(format_args!("run {}", program.get_program().display()))?;
        Ok(Self { control, keeper })
    }

    pub(super) fn set_up(mut self, spec: &Spec) -> Result<(Self, Way), Failure> {
        let stdio = [stdin(), stdout(), stderr()];
        let sent = wire::send(&self.control, spec, if spec.shares_stdio { &stdio } else { &[] });
        if sent.is_err() {
            // It may have failed already, and said why. If it is still waiting, this ends it.
            let _ = self.control.shutdown(Shutdown::Write);
        }
        let failure = match wire::receive::<Result<Way, Failure>>(&self.control) {
            Ok((Ok(way), _)) => {
                self.keeper.stderr = None;
                return Ok((self, way));
            }
            Ok((Err(failure), _)) => Err(failure),
            Err(error) => Err(self.last_words().map(io::Error::other).or(sent.err()).unwrap_or(error)).step(START),
        };
        drop(self.control);
        self.keeper.wait().step(START)?;
        failure
    }

    fn last_words(&mut self) -> Option<String> {
        let mut words = String::new();
        self.control.shutdown(Shutdown::Both).ok();
        self.keeper.stderr.take()?.take(4096).read_to_string(&mut words).ok()?;
        Some(words.trim().to_owned()).filter(|words| !words.is_empty())
    }
}
