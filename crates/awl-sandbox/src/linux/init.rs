//! The first process at work: it starts commands, passes on signals and reaps whatever ends.

use std::io;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, WaitOptions, WaitStatus, kill_process, kill_process_group};

use super::watchdog::{Excess, Watchdog};
use super::wire::{self, Request};
use super::{Step, sys};
use crate::{Command, Exit, Failure, Signal, Spec};

const LISTEN_BACKLOG: i32 = 4096;

struct Init {
    spec: Spec,
    running: Vec<Running>,
    /// `None` when there are no namespaces.
    watchdog: Option<Watchdog>,
}

struct Running {
    pid: Pid,
    channel: UnixStream,
    /// What to report instead of a plain kill.
    killed_for: Option<Exit>,
}

/// Serves until the host hangs up, and tells it when no process is left. If this process ends in any other way, the
/// kernel kills all others in its namespace.
pub(super) fn serve(control: &UnixStream, spec: Spec, watchdog: Option<Watchdog>) -> io::Result<()> {
    let mut init = Init { spec, running: Vec::new(), watchdog };
    let result = init.serve(control);
    init.kill_all();
    result.and_then(|()| wire::send(control, &(), &[]))
}

impl Init {
    fn serve(&mut self, control: &UnixStream) -> io::Result<()> {
        let child_signals = sys::child_signals()?;
        loop {
            let channels = self.running.iter().map(|command| command.channel.as_fd());
            let watched = [control.as_fd(), child_signals.as_fd()].into_iter().chain(channels);
            let mut watched: Vec<_> = watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
            let timeout = self.watchdog.as_ref().and_then(|watchdog| Timespec::try_from(watchdog.time_left()).ok());
            retry_on_intr(|| poll(&mut watched, timeout.as_ref()))?;
            let ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();

            let mut has_message = ready[2..].iter();
            self.running.retain(|command| has_message.next() != Some(&true) || command.pass_on_signal());
            if ready[1] {
                rustix::io::read(&child_signals, &mut [0; size_of::<libc::signalfd_siginfo>()])?;
                self.reap(WaitOptions::NOHANG);
            }
            if ready[0] {
                let Ok(((), mut attached)) = wire::receive(control) else { return Ok(()) };
                // A caller that has gone away needs no answer.
                let _ = attached.pop().map(|channel| self.answer(channel.into()));
            }
            self.enforce_limits();
        }
    }

    fn answer(&mut self, channel: UnixStream) -> io::Result<()> {
        let (request, streams) = wire::receive(&channel)?;
        let outcome = match request {
            Request::Spawn(command) => self.spawn(&command, streams, &channel).map(|()| None),
            Request::ListenTcp(address) => TcpListener::bind(address)
                .and_then(
                    |listener| Ok(rustix::net::listen(&listener, LISTEN_BACKLOG).map(|()| Some(listener.into()))?),
                )
                .step(format_args!("listen on {address}")),
            Request::ListenUdp(address) => {
                UdpSocket::bind(address).map(|socket| Some(socket.into())).step(format_args!("listen on {address}"))
            }
            Request::ListenUnix(path) => UnixListener::bind(&path)
                .map(|listener| Some(listener.into()))
                .step(format_args!("listen on {}", path.display())),
            Request::OpenFolder(path) => open(&path, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
                .map(Some)
                .step(format_args!("open {}", path.display())),
            Request::KillAll => {
                self.kill_all();
                Ok(None::<OwnedFd>)
            }
        };
        let attached: Vec<_> = outcome.iter().flatten().map(AsFd::as_fd).collect();
        wire::send(&channel, &outcome.as_ref().map(drop), &attached)
    }

    fn spawn(&mut self, command: &Command, streams: Vec<OwnedFd>, channel: &UnixStream) -> Result<(), Failure> {
        let step = format!("run {}", command.program.display());
        let [stdin, stdout, stderr] = streams.try_into().map_err(|_| rustix::io::Errno::MFILE).step(&step)?;
        let channel = channel.try_clone().step(&step)?;
        let mut process = std::process::Command::new(&command.program);
        process.args(&command.args).stdin(stdin).stdout(stdout).stderr(stderr).env_clear();
        if !command.clears_env {
            process.envs(&self.spec.env);
        }
        for (name, value) in &command.env {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        if let Some(dir) = &command.dir {
            std::fs::metadata(dir).step(format_args!("enter {}", dir.display()))?;
            process.current_dir(dir);
        }
        sys::in_new_session(&mut process);
        let pid = Pid::from_child(&process.spawn().step(&step)?);
        self.running.push(Running { pid, channel, killed_for: None });
        Ok(())
    }

    fn reap(&mut self, options: WaitOptions) {
        while let Ok(Some((pid, status))) = retry_on_intr(|| process::wait(options)) {
            if let Some(index) = self.running.iter().position(|command| command.pid == pid) {
                self.running.swap_remove(index).report(status);
            }
        }
    }

    fn kill_all(&mut self) {
        if self.watchdog.is_some() {
            sys::kill_namespace();
            return self.reap(WaitOptions::empty());
        }
        // With no namespace to sweep, orphans come to this process as their parents die, one generation at a time.
        let children = || std::fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
        loop {
            let own = self.running.iter().map(|command| command.pid);
            let adopted = children();
            let adopted = adopted.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?));
            if own.chain(adopted).filter(|&pid| kill_process(pid, process::Signal::KILL).is_ok()).count() == 0 {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
            self.reap(WaitOptions::NOHANG);
        }
    }

    fn enforce_limits(&mut self) {
        match self.watchdog.as_mut().and_then(Watchdog::check_if_due) {
            None => {}
            Some(Excess::Memory { largest }) => {
                let session = process::getsid(Some(largest)).ok();
                for command in self.running.iter_mut().filter(|command| Some(command.pid) == session) {
                    command.killed_for = Some(Exit::OutOfMemory);
                }
                let _ = kill_process(largest, process::Signal::KILL);
            }
            Some(Excess::Processes) => {
                self.running.iter_mut().for_each(|command| command.killed_for = Some(Exit::TooManyProcesses));
                self.kill_all();
            }
        }
    }
}

impl Running {
    /// Returns whether the host still cares about the command. If not, the command is killed.
    fn pass_on_signal(&self) -> bool {
        let message = wire::receive(&self.channel);
        let signal = match message {
            Ok((Signal::Hangup, _)) => process::Signal::HUP,
            Ok((Signal::Interrupt, _)) => process::Signal::INT,
            Ok((Signal::Terminate, _)) => process::Signal::TERM,
            Ok((Signal::Kill, _)) | Err(_) => process::Signal::KILL,
        };
        let _ = kill_process_group(self.pid, signal);
        message.is_ok()
    }

    fn report(self, status: WaitStatus) {
        let exit = match status.terminating_signal() {
            Some(signal) => Exit::Signal(signal),
            None => Exit::Code(status.exit_status().unwrap_or_default()),
        };
        // A shell whose child was killed ends with the same code as one that was killed itself.
        let exit = self.killed_for.filter(|reason| reason.code() == exit.code()).unwrap_or(exit);
        let _ = wire::send(&self.channel, &exit, &[]);
    }
}
