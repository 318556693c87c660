//! Sanitizing and secret redaction, with no I/O.
