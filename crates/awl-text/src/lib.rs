//! Sanitizing and secret redaction, with no I/O.

mod redact;
mod sanitize;
mod secret;
mod tokens;

pub use redact::{MASK, Redactor, StreamRedactor};
pub use sanitize::{
    Audience, HostRule, MAX_BYTES, MAX_LINES, Mentions, References, Removal, RemovalKind, Rules, Sanitized, Sanitizer,
    close_open_blocks, fenced, without_invisible,
};
pub use secret::Secret;
pub use tokens::{Token, find_tokens};
