//! Runs git on this machine, in folders that no agent has touched.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::io::AsyncWriteExt;

pub(crate) struct Git {
    folder: PathBuf,
    env: Vec<(String, OsString)>,
}

impl Git {
    /// With the user's settings, so that it sees their checkout as they do. It leaves their index alone.
    pub(crate) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), env: Vec::new() }
            .with_env([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")])
    }

    /// With none of the user's settings, as on a runner.
    pub(crate) fn isolated(folder: &Path) -> Self {
        Self::new(folder).with_env([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")])
    }

    pub(crate) fn with_env(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// What it printed, without the last line break.
    pub(crate) async fn run(&self, arguments: &[&str]) -> io::Result<String> {
        self.feed(arguments, "").await
    }

    pub(crate) async fn feed(&self, arguments: &[&str], input: &str) -> io::Result<String> {
        let mut command = tokio::process::Command::new("git");
        // A hook that runs `awl test` passes on variables that name the user's repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(&self.folder).envs(self.env.iter().cloned());
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| io::Error::other(format!("git could not be started: {error}")))?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes()).await?;
        }
        let output = child.wait_with_output().await?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            let cause = if said.is_empty() { output.status.to_string() } else { said };
            let command = arguments[if arguments[0] == "-c" { 2 } else { 0 }];
            return Err(io::Error::other(format!("git {command}: {cause}")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
    }
}
