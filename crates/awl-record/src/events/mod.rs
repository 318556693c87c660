//! What happens during a stage, by area.

pub mod activation;
pub mod egress;
pub mod engine;
pub mod outputs;
pub mod tools;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

macro_rules! areas {
    ($($area:ident($event:ty),)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "area", rename_all = "snake_case")]
        pub enum Event {
            $($area($event),)*
        }

        impl Event {
            /// Its line in the live log, if it deserves one. The text is untrusted.
            pub fn line(&self) -> Option<String> {
                match self {
                    $(Self::$area(event) => event.line(),)*
                }
            }
        }

        $(impl From<$event> for Event {
            fn from(event: $event) -> Self {
                Self::$area(event)
            }
        })*
    };
}

areas! {
    Activation(activation::ActivationEvent),
    Egress(egress::EgressEvent),
    Engine(engine::EngineEvent),
    Note(Note),
    Outputs(outputs::OutputsEvent),
    Tools(tools::ToolsEvent),
}

/// Words for people, which no report counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Note {
    Info { text: String },
    Warning { text: String },
}

impl Note {
    fn line(&self) -> Option<String> {
        Some(match self {
            Self::Info { text } => text.clone(),
            Self::Warning { text } => format!("warning: {text}"),
        })
    }
}
