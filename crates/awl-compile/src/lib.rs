//! Compiles a Markdown workflow to a GitHub Actions lock file.

pub mod files;
pub mod settings;
