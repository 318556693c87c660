//! Events of activation.

use awl_text::Removal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ActivationEvent {
    /// The person or app that caused the run may do so.
    Admitted {
        actor: String,
        because: String,
    },
    /// A gate stopped the run. It is named by its key in the frontmatter.
    Refused {
        gate: String,
        reason: String,
    },
    /// The event's text was changed before the agent saw it.
    Sanitized {
        removal: Removal,
    },
    Prompt {
        bytes: usize,
        files: Vec<String>,
    },
}

impl ActivationEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        match self {
            Self::Admitted { actor, because } => Some(format!("{actor} may start this run: {because}")),
            // The stage's conclusion gives the reason.
            Self::Refused { .. } => None,
            Self::Sanitized { removal } => Some(format!("in the event's text, {removal}")),
            Self::Prompt { bytes, files } => Some(format!("prompt of {bytes} bytes from {}", files.join(", "))),
        }
    }
}
