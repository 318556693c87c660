//! How a stage ended.

use std::collections::BTreeMap;

use awl_policy::{Stage, Subject};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The version of the record's format.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRecord {
    pub version: u32,
    pub stage: Stage,
    pub run: Run,
    pub started: Timestamp,
    pub finished: Timestamp,
    #[serde(flatten)]
    pub conclusion: Conclusion,
    /// The step's outputs.
    pub outputs: BTreeMap<String, String>,
}

/// Which run a record belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The version of awl that made it.
    pub awl: String,
    pub workflow: String,
    pub name: String,
    pub repository: String,
    pub id: u64,
    pub attempt: u32,
    pub url: String,
    pub event: String,
    pub actor: String,
    #[serde(rename = "ref")]
    pub git_ref: String,
    pub sha: String,
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, awl_syntax::Config)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Applied,
    Staged,
    NothingToDo,
    Skipped,
    Blocked,
    Failed,
}

impl Outcome {
    /// Whether the run is red.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Blocked | Self::Failed)
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(awl_syntax::Word::word(self))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conclusion {
    /// `None` leaves the outcome to a later stage.
    pub outcome: Option<Outcome>,
    pub reason: String,
}

impl Conclusion {
    pub fn proceed(reason: impl Into<String>) -> Self {
        Self { outcome: None, reason: reason.into() }
    }

    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome: Some(outcome), reason: reason.into() }
    }

    /// Whether the stage's step fails.
    pub fn is_failure(&self) -> bool {
        self.outcome.is_some_and(Outcome::is_failure)
    }
}
