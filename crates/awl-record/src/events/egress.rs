//! Events of egress.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EgressEvent {}

impl EgressEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        match *self {}
    }
}
