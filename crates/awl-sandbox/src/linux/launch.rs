//! Finding a way in: directly, or through sudo.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{getegid, geteuid, getgroups};
use rustix::stdio::{stderr, stdin, stdout};

use super::Step;
use super::wire::{self, ENTER_ARGUMENT, Setup, User};
use crate::{Error, Failure, Spec, Way};

const RUN_SUDO: &str = "run sudo";
const START: &str = "start the first process";

pub(super) struct Launched {
    pub control: UnixStream,
    /// The process that waits outside for the first process, and so ends after all that was inside.
    pub keeper: Child,
    pub way: Way,
}

pub(super) fn launch(spec: Spec, confined: bool) -> Result<Launched, Error> {
    let mut setup = Setup { spec, confined, user: None };
    let mut program = Command::new("/proc/self/exe");
    // In a group of its own, a Ctrl-C reaches only the host, which then decides how the sandbox ends.
    program.arg0("awl").env_clear().process_group(0);
    let direct = match attempt(program, &setup) {
        Ok(launched) => return Ok(launched),
        Err(failure) if confined && !geteuid().is_root() && may_want_privilege(&failure) => failure,
        Err(failure) => return Err(Error::Start(failure)),
    };
    through_sudo(&mut setup).map_err(|sudo| {
        let got_in = ![RUN_SUDO, START].contains(&sudo.step.as_str()) && !may_want_privilege(&sudo);
        if got_in { Error::Start(sudo) } else { Error::NoWayIn { direct, sudo } }
    })
}

/// Systems refuse user namespaces in many ways, and some only at a later step.
fn may_want_privilege(failure: &Failure) -> bool {
    use libc::{EACCES, EINVAL, ENOSPC, ENOSYS, EPERM, EUSERS};
    matches!(failure.errno, Some(EPERM | EACCES | ENOSPC | EUSERS | EINVAL | ENOSYS))
}

fn through_sudo(setup: &mut Setup) -> Result<Launched, Failure> {
    let groups = getgroups().step("list this user's groups")?.iter().map(|group| group.as_raw()).collect();
    setup.user = Some(User { uid: geteuid().as_raw(), gid: getegid().as_raw(), groups });
    // With no PATH of its own it is looked for in the system's folders, never in one that an agent could write to.
    let mut sudo = Command::new("sudo");
    sudo.env_clear().env("PATH", "/usr/bin:/bin:/run/wrappers/bin");
    sudo.args(["-n", "--"]).arg(std::env::current_exe().step("find this program")?);
    attempt(sudo, setup)
}

fn attempt(mut program: Command, setup: &Setup) -> Result<Launched, Failure> {
    let name = program.get_program().display().to_string();
    // The socket goes as standard input, because sudo closes every descriptor above standard error.
    let (control, theirs) = UnixStream::pair().step("make a socket")?;
    program.arg(ENTER_ARGUMENT).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut keeper = program.spawn().step(format_args!("run {name}"))?;
    drop(program);

    let stdio = [stdin(), stdout(), stderr()];
    let shared = if setup.spec.shares_stdio { &stdio[..] } else { &[] };
    let answer = wire::send(&control, setup, shared).and_then(|()| wire::receive::<Result<Way, Failure>>(&control));
    let failure = match answer {
        Ok((Ok(way), _)) => {
            keeper.stderr = None;
            return Ok(Launched { control, keeper, way });
        }
        Ok((Err(failure), _)) => Err(failure),
        Err(error) => {
            let _ = rustix::net::shutdown(control.as_fd(), rustix::net::Shutdown::Both);
            Err(last_words(&mut keeper).map_or(error, io::Error::other)).step(START)
        }
    };
    drop(control);
    keeper.wait().step(format_args!("wait for {name}"))?;
    failure
}

fn last_words(keeper: &mut Child) -> Option<String> {
    let mut words = String::new();
    keeper.stderr.take()?.take(4096).read_to_string(&mut words).ok()?;
    Some(words.trim().to_owned()).filter(|words| !words.is_empty())
}
