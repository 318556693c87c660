//! The compiler, from text to text.

#![expect(clippy::unwrap_used, reason = "a helper's failure fails its test")]

mod build;
mod diff;
mod explain;
mod fix;
mod harness;
mod imports;
mod input;
mod jobs;
mod pins;
mod reference;
mod rules;
mod triggers;
