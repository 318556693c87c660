//! What a machine or a repository lacks for running an agent, and the remedy.

mod machine;
mod repository;

use serde::Serialize;

pub use self::machine::examine_machine;
pub use self::repository::{examine_checkout, examine_repository};

#[derive(Debug, Serialize)]
pub struct Finding {
    pub subject: String,
    pub state: State,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<String>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    /// Only some workflows need it.
    Absent,
    Failed,
}

fn finding(subject: &str, state: State, detail: impl ToString, remedies: &[&str]) -> Finding {
    let remedies = remedies.iter().filter(|_| state != State::Ok).map(ToString::to_string).collect();
    Finding { subject: subject.into(), state, detail: detail.to_string(), remedies }
}
