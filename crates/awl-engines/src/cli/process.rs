//! Starts an engine in the sandbox, and follows it to its end.

use std::collections::VecDeque;
use std::time::Duration;

use awl_sandbox::{Exit, Signal};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;

use super::{Launch, Reader, Verdict};
use crate::{Failure, Session};

/// A longer line is read in pieces, none of which is an event.
const LINE_LIMIT: u64 = 16 << 20;

/// How many of the last lines of standard error explain a failure.
const COMPLAINT_LINES: usize = 5;

/// How long the pipes are still read once the engine has gone. What it left running may hold them open.
const DRAINING_TIME: Duration = Duration::from_secs(2);

/// How long an engine may stay silent after its closing event.
const LINGERING_TIME: Duration = Duration::from_secs(120);

pub(crate) async fn run(session: &Session<'_>, launch: Launch, reader: &mut dyn Reader) -> Result<(), Failure> {
    let (id, transcript) = (session.config.id(), &session.transcript);
    let cannot_start = |error: &dyn std::fmt::Display| Failure::new(format!("cannot start {id}: {error}"));
    let (command, input) = launch.prepare(session).await.map_err(|error| cannot_start(&error))?;
    let sandbox = session.sandbox.get().await.map_err(Failure::new)?;
    let child = sandbox.spawn(&command).map_err(|error| cannot_start(&error))?;
    let _ender = Ender(child.process.clone());
    let stdin = child.stdin.map(ChildStdin::from_std).transpose().map_err(|error| cannot_start(&error))?;
    let stdout = child.stdout.map(ChildStdout::from_std).transpose().map_err(|error| cannot_start(&error))?;
    let stderr = child.stderr.map(ChildStderr::from_std).transpose().map_err(|error| cannot_start(&error))?;

    let (mut verdict, mut complaints, closed) = (Verdict::default(), VecDeque::new(), watch::Sender::new(false));
    let exit = {
        let prompt = async {
            if let Some(mut stdin) = stdin {
                // An engine that ends before it has read its prompt says why by itself.
                let _ = stdin.write_all(input.as_bytes()).await;
            }
        };
        let events = each_line(stdout, |line| {
            match serde_json::from_str(line) {
                Ok(event @ Value::Object(_)) => reader.event(&event, transcript, &mut verdict),
                _ => reader.text(line, transcript),
            }
            closed.send_replace(verdict.finished);
        });
        let errors = each_line(stderr, |line| {
            transcript.log(line);
            complaints.push_back(line.chars().take(500).collect::<String>());
            complaints.drain(..complaints.len().saturating_sub(COMPLAINT_LINES));
        });
        let pipes = futures_util::future::maybe_done(async { tokio::join!(prompt, events, errors) });
        let process = child.process;
        let mut waiting = tokio::task::spawn_blocking(move || process.wait());
        tokio::pin!(pipes);
        let lingering = async {
            let mut lines = closed.subscribe();
            // An engine that has finished can start again when a task that it left in the background ends.
            while tokio::time::timeout(LINGERING_TIME, lines.changed()).await.is_ok() || !*lines.borrow() {}
        };
        let exit = tokio::select! {
            exit = &mut waiting => exit.map_err(Failure::new)?.map_err(Failure::new)?,
            () = lingering => Exit::Code(0),
            () = async { pipes.as_mut().await; std::future::pending().await } => Exit::Code(0),
        };
        let _ = tokio::time::timeout(DRAINING_TIME, pipes).await;
        exit
    };
    reader.end(transcript, &mut verdict);

    let complaints = complaints.into_iter().collect::<Vec<_>>().join("\n");
    let ending = match verdict {
        Verdict { failure: Some(reason), .. } => return Err(Failure(format!("{id} failed: {reason}"))),
        Verdict { finished: true, .. } if exit.success() => return Ok(()),
        _ if exit.success() => "ended before it had finished".into(),
        _ => format!("ended with {exit}"),
    };
    Err(Failure::new(format!("{id} {ending}: {complaints}").trim_end_matches([':', ' '])))
}

/// Kills the engine when its run is dropped, as at a limit. The thread that waits for it holds a handle of its own.
struct Ender(awl_sandbox::Process);

impl Drop for Ender {
    fn drop(&mut self) {
        self.0.signal(Signal::Kill);
    }
}

async fn each_line(pipe: Option<impl AsyncRead + Unpin>, mut each: impl FnMut(&str)) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while let Ok(1..) = (&mut pipe).take(LINE_LIMIT).read_until(b'\n', &mut line).await {
        each(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
}
