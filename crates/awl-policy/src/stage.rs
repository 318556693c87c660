//! The four stages of a run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Activation,
    Agent,
    Detection,
    SafeOutputs,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Activation, Self::Agent, Self::Detection, Self::SafeOutputs];

    /// The id of its job, which is gh-aw's.
    pub fn job(self) -> &'static str {
        match self {
            Self::Activation => "activation",
            Self::Agent => "agent",
            Self::Detection => "detection",
            Self::SafeOutputs => "safe_outputs",
        }
    }

    /// What the lock file runs for it.
    pub fn command(self) -> String {
        format!("awl stage {}", self.job().replace('_', "-"))
    }
}

impl std::fmt::Display for Stage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.job())
    }
}

impl std::str::FromStr for Stage {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let stage = Self::ALL.into_iter().find(|stage| stage.job() == name.replace('-', "_"));
        stage.ok_or("the stages are activation, agent, detection and safe-outputs")
    }
}
