//! The user's clone, and git in it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use awl_compile::files::Disk;

use crate::Error;

/// A git working tree.
#[derive(Debug, Clone)]
pub struct Checkout {
    root: PathBuf,
}

impl Checkout {
    /// The working tree that holds `folder`.
    pub fn find(folder: &Path) -> Result<Self, Error> {
        match (Self { root: folder.into() }).git(&["rev-parse", "--show-toplevel"]) {
            Ok(root) => Ok(Self { root: root.into() }),
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => Err(Error::NoCheckout),
            Err(error) => Err(error),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn files(&self) -> Disk {
        Disk::new(&self.root)
    }

    pub(crate) fn remote_url(&self, remote: &str) -> Result<String, Error> {
        self.git(&["config", "--get", &format!("remote.{remote}.url")]).map_err(|_| Error::NoRemote(remote.into()))
    }

    /// Runs git and gives its output, less the last line end.
    pub(crate) fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        self.git_with(arguments, &[], &[])
    }

    pub(crate) fn git_with(&self, arguments: &[&str], env: &[(&str, &str)], input: &[u8]) -> Result<String, Error> {
        let mut git = Command::new("git");
        git.args(arguments).env("LC_ALL", "C").envs(env.iter().copied()).current_dir(&self.root);
        let mut git =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(Error::NoGit)?;
        let written = git.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input));
        let output = git.wait_with_output().map_err(Error::NoGit)?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(Error::Git { command: arguments.first().copied().unwrap_or_default().into(), message });
        }
        written.map_err(Error::NoGit)?;
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\n', '\r']).to_owned())
    }
}
