//! Running a command to its end, within limits.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, ioctl_fionread, retry_on_intr};

use super::Sandbox;
use crate::{Captured, Command, Error, Output, RunLimits, Signal};

impl Sandbox {
    /// Feeds `input` to a command and collects what it writes. It returns when the command itself ends: a server that
    /// the command left running stays up, and is not waited for.
    pub fn run(&self, command: &Command, mut input: &[u8], limits: RunLimits) -> Result<Output, Error> {
        let child = self.spawn(command)?;
        let mut stdin = child.stdin.map(non_blocking).transpose()?;
        let mut streams = [Stream::new(child.stdout, limits.output)?, Stream::new(child.stderr, limits.output)?];
        let mut deadline = Instant::now().checked_add(limits.time);
        let mut timed_out = false;
        loop {
            feed(&mut stdin, &mut input);
            let mut watched = vec![PollFd::from_borrowed_fd(child.process.ended(), PollFlags::IN)];
            watched.extend(stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
            watched.extend(streams.iter().flat_map(|stream| &stream.pipe).map(|pipe| PollFd::new(pipe, PollFlags::IN)));
            let left = deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
            retry_on_intr(|| poll(&mut watched, left.as_ref())).map_err(io::Error::from)?;
            let ended = !watched[0].revents().is_empty();
            for stream in &mut streams {
                stream.read_waiting()?;
            }
            if ended {
                break;
            }
            if deadline.take_if(|at| *at <= Instant::now()).is_some() {
                timed_out = true;
                child.process.signal(Signal::Kill);
            }
        }
        let [stdout, stderr] = streams.map(Stream::finish);
        Ok(Output { exit: child.process.wait()?, timed_out, stdout, stderr })
    }
}

fn non_blocking(pipe: impl Into<OwnedFd>) -> io::Result<File> {
    let pipe = pipe.into();
    ioctl_fionbio(&pipe, true)?;
    Ok(pipe.into())
}

fn feed(stdin: &mut Option<File>, input: &mut &[u8]) {
    let Some(pipe) = stdin else { return };
    match pipe.write(input) {
        Ok(written) => *input = &input[written..],
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
        // The command is free not to read its input.
        Err(_) => *input = &[],
    }
    if input.is_empty() {
        *stdin = None;
    }
}

struct Stream {
    pipe: Option<File>,
    captured: Captured,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>, limit: usize) -> io::Result<Self> {
        Ok(Self { pipe: pipe.map(non_blocking).transpose()?, captured: Captured::new(limit) })
    }

    /// Reads what is in the pipe now and no more, so that an endless writer cannot hold the caller here.
    fn read_waiting(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut waiting = vec![0; ioctl_fionread(pipe.as_fd())?.max(1) as usize];
        match pipe.read(&mut waiting) {
            Ok(0) => self.pipe = None,
            Ok(read) => self.captured.push(&waiting[..read]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn finish(mut self) -> Captured {
        let _ = self.read_waiting();
        if let Some(mut pipe) = self.pipe
            && ioctl_fionbio(&pipe, false).is_ok()
        {
            // A process left in the background still has the pipe, and would die at its next write if we closed it.
            let _ = std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()));
        }
        self.captured
    }
}
