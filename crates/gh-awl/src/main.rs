//! Compiles Markdown workflows to GitHub Actions and runs their agents in a sandbox.

fn main() {}
