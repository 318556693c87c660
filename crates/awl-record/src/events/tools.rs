//! Events of tools, memory and experiments.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToolsEvent {
    /// A group of tools is ready for the agent.
    Offered {
        server: String,
        tools: Vec<String>,
    },
    /// The gateway served a call. The engine's events hold its arguments and its reply.
    Called {
        server: String,
        tool: String,
        ok: bool,
        millis: u64,
        reply_bytes: usize,
    },
    /// Something on GitHub was kept from the agent.
    Withheld {
        tool: String,
        item: String,
        author: Option<String>,
        reason: String,
    },
    MemoryRestored {
        memory: String,
        files: usize,
    },
    MemorySaved {
        memory: String,
        files: Vec<String>,
    },
    /// This run has that variant. Outside the experiment's dates it is not `counted`.
    Assigned {
        experiment: String,
        variant: String,
        counted: bool,
    },
    /// A model answered an eval: `yes`, `no` or `unknown`.
    Evaluated {
        id: String,
        question: String,
        answer: String,
        reason: String,
    },
}

impl ToolsEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        Some(match self {
            Self::Offered { .. } | Self::Called { .. } => return None,
            Self::Withheld { tool, item, reason, .. } => format!("withheld {item} from {tool}: {reason}"),
            Self::MemoryRestored { memory, files } => format!("restored {memory} (files: {files})"),
            Self::MemorySaved { memory, files } => format!("saved {memory}: {}", files.join(", ")),
            Self::Assigned { experiment, variant, .. } => format!("experiment {experiment}: {variant}"),
            Self::Evaluated { id, answer, .. } => format!("eval {id}: {answer}"),
        })
    }
}
