//! Running a program to its end.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

/// What a program left when it ended.
#[derive(Debug)]
pub(crate) struct Finished {
    /// `None` if a signal ended it.
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) trait Run {
    /// Runs with no input and collects the output, whatever the status.
    async fn finish(&mut self) -> Result<Finished>;

    /// Gives standard output, or an error that holds all output if the status is not 0.
    async fn succeed(&mut self) -> Result<String>;
}

impl Run for Command {
    async fn finish(&mut self) -> Result<Finished> {
        let output = self.stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.with_context(|| format!("cannot start {}", self.as_std().get_program().display()))?;
        Ok(Finished {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }

    async fn succeed(&mut self) -> Result<String> {
        let Finished { code, stdout, stderr } = self.finish().await?;
        ensure!(code == Some(0), "{:?} ended with {code:?}\n{stdout}{stderr}", self.as_std());
        Ok(stdout)
    }
}
