//! Files and commits that go with a proposal. They are fetched through the sandbox, so that nothing which the agent
//! left behind is followed or run outside it.

use awl_policy::BoxFuture;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::change::Claim;
use crate::failure::{Refusal, refuse};
use crate::handover::Parts;
use crate::ledger::Envelope;
use crate::live::Live;

/// The agent's sandbox, with the checkout as its working folder.
pub trait Workspace: Send + Sync {
    /// Runs a program there. Writing more than `limit` bytes is an error.
    fn run<'a>(&'a self, command: &'a [&'a str], input: Vec<u8>, limit: usize) -> BoxFuture<'a, Result<Ran, String>>;
}

#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Attachment {
    Change { claim: Claim, objects: String },
    Files(Vec<AttachedFile>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AttachedFile {
    pub(crate) path: String,
    pub(crate) part: String,
}

/// Gathers one proposal's attachment.
pub(crate) struct Collector<'a> {
    pub(crate) workspace: &'a dyn Workspace,
    /// Its `promised` facts are those of the proposals before this one.
    pub(crate) live: Live<'a>,
    pub(crate) envelope: &'a Envelope,
    pub(crate) parts: Parts,
    pub(crate) notes: Vec<String>,
}

impl Collector<'_> {
    /// Reads a file of at most `limit` bytes, to be known as `name`.
    pub(crate) async fn file(&mut self, path: &str, name: &str, limit: usize) -> Result<AttachedFile, Refusal> {
        let script = r#"test -f "$1" || { echo "it is not a file" >&2; exit 1; }; cat < "$1""#;
        let content = output(self.workspace, &["sh", "-c", script, "sh", path], Vec::new(), limit).await;
        let content = content.map_err(|why| Refusal(format!("{path:?} cannot be read: {why}")))?;
        Ok(AttachedFile { path: name.to_owned(), part: self.keep("file", content) })
    }

    /// The files at or under a path, each with its name in an archive. gh-aw's prompts also stage files in a folder.
    pub(crate) async fn list(&self, path: &str) -> Result<Vec<(String, String)>, Refusal> {
        let script = r#"case $1 in /*) at=$1;; *) at=./$1; test -e "$at" || at=$RUNNER_TEMP/gh-aw/safeoutputs/upload-artifacts/$1;; esac
            printf '%s\0' "$at"; test ! -e "$at" || find "$at" -name .git -prune -o -type f -print0"#;
        let listed = output(self.workspace, &["sh", "-c", script, "sh", path], Vec::new(), 16 << 20).await?;
        let listed = String::from_utf8_lossy(&listed);
        let mut paths = listed.split_terminator('\0');
        let root = paths.next().unwrap_or_default().trim_end_matches('/');
        let outside = if root.starts_with('/') { root.rfind('/').unwrap_or(0) + 1 } else { 0 };
        let mut files: Vec<_> = paths
            .map(|path| (path.to_owned(), path.get(outside..).unwrap_or(path).trim_start_matches("./").to_owned()))
            .collect();
        files.sort();
        Ok(files)
    }

    /// Keeps bytes to hand over, and returns their name.
    pub(crate) fn keep(&mut self, kind: &str, bytes: Vec<u8>) -> String {
        let name = format!("{kind}-{}", hex::encode(Sha256::digest(&bytes)));
        self.parts.insert(name.clone(), bytes);
        name
    }
}

/// The output of a command that must succeed.
pub(crate) async fn output(
    workspace: &dyn Workspace,
    command: &[&str],
    input: Vec<u8>,
    limit: usize,
) -> Result<Vec<u8>, Refusal> {
    let ran = workspace.run(command, input, limit).await.map_err(Refusal)?;
    if !ran.succeeded {
        refuse!("{}", ran.stderr.trim().chars().take(500).collect::<String>());
    }
    Ok(ran.stdout)
}
