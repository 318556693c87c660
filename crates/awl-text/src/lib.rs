//! Sanitizing and secret redaction, with no I/O.

mod redact;
mod secret;
mod tokens;

pub use redact::{MASK, Redactor, StreamRedactor};
pub use secret::Secret;
pub use tokens::{Token, find_tokens};
