//! Help with writing workflows: a language server for people, and tools for coding agents.
//!
//! Neither knows the language. Diagnostics come from the compiler, and keys from its schema.

pub mod lsp;
mod schema;
mod toolset;

pub use crate::toolset::Authoring;

/// A short guide for a coding agent that writes workflows, as a skill. `awl init` installs it.
pub const GUIDE: &str = include_str!("guide.md");
