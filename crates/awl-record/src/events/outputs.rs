//! What was proposed, how it was judged, and what became of it.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OutputsEvent {
    /// The agent made a call that the Policy allows.
    Proposed {
        id: String,
        tool: String,
        summary: String,
    },
    /// The agent made one that it does not, and was told why.
    Refused {
        tool: String,
        reason: String,
    },
    Verdict(Verdict),
    Receipt(Receipt),
}

/// What detection made of all that was proposed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub judgement: Judgement,
    /// Of the bytes that were judged.
    pub digest: String,
    pub prompt_injection: bool,
    pub secret_leak: bool,
    pub malicious_patch: bool,
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judgement {
    Clean,
    /// The model found a threat.
    Threat,
    /// A fixed check failed. That blocks in warn mode too.
    Forbidden,
    /// The detector gave no usable answer.
    Broken,
}

impl Judgement {
    /// Its spelling as a job output.
    pub fn word(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Threat => "threat",
            Self::Forbidden => "forbidden",
            Self::Broken => "broken",
        }
    }

    pub fn from_word(word: &str) -> Option<Self> {
        [Self::Clean, Self::Threat, Self::Forbidden, Self::Broken].into_iter().find(|known| known.word() == word)
    }
}

/// What became of one proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub id: String,
    pub tool: String,
    pub status: Status,
    pub summary: String,
    /// The proposal as an entry of `items` in `agent_output.json`: its `type` and its sanitized arguments.
    pub item: Json,
    /// The text that was, or would be, published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What it made or changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Why it was not applied, and anything else that a reader should know.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Applied,
    /// It was so already, by an earlier attempt or otherwise.
    InPlace,
    Staged,
    /// A report, which writes nothing.
    Noted,
    /// The workflow's own settings say to leave it out.
    Skipped,
    Blocked,
    Failed,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::InPlace => "already in place",
            Self::Staged => "staged",
            Self::Noted => "noted",
            Self::Skipped => "skipped",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
        }
    }
}

impl OutputsEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        let with = |head: String, details: &[String]| [&[head], details].concat().join("; ");
        match self {
            // The log already shows each tool call with its answer.
            Self::Proposed { .. } | Self::Refused { .. } => None,
            Self::Verdict(verdict) => Some(with(format!("verdict: {}", verdict.judgement.word()), &verdict.reasons)),
            Self::Receipt(receipt) => {
                let url = receipt.url.as_ref().map(|url| format!(" ({url})")).unwrap_or_default();
                Some(with(format!("{}: {}{url}", receipt.status.word(), receipt.summary), &receipt.notes))
            }
        }
    }
}
