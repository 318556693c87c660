//! The run record: what each stage saw, decided and spent.
//!
//! A record is a folder. Each stage adds `STAGE.json`, a [`StageRecord`], and `STAGE.jsonl`, an [`Entry`] a line.
//! The prompt, the proposals and patches lie beside them.

pub mod events;
mod read;
mod recorder;
mod stage;

pub use crate::events::{Entry, Event, Note};
pub use crate::read::{ReadError, Record};
pub use crate::recorder::{Listener, Recorder};
pub use crate::stage::{Conclusion, Outcome, Run, StageRecord, VERSION};
