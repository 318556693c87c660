//! Files and commits that go with a proposal. They are fetched through the sandbox, so that nothing which the agent
//! left behind is followed or run outside it.

use awl_policy::BoxFuture;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::change::Claim;
use crate::common::Common;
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
    pub(crate) common: &'a Common,
    pub(crate) envelope: &'a Envelope,
    pub(crate) parts: Parts,
    pub(crate) notes: Vec<String>,
}

impl Collector<'_> {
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
