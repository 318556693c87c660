//! A check is a file in this folder and its `mod` line below. The file has
//!
//! - `pub(super) const TOOLS: &[&str]`, the outside programs that it wants on `PATH`, and
//! - `pub(super) async fn run(rig: &Rig) -> Result<()>`.
//!
//! What it prints is shown if it fails. It cannot skip: whatever it lacks is an error.

mod activation_under_act;
mod api_schemas;
mod builds_in_sandbox;
mod copilot_under_act;
mod engine_claude;
mod engine_codex;
mod engine_copilot;
mod engine_defined;
mod engine_gemini;
mod engine_pi;
mod expressions;
mod gallery_under_act;
mod gh_against_twin;
mod hostile_agent;
mod insight_under_act;
mod installed;
mod isolation;
mod lock_files;
mod lsp_in_neovim;
mod migration;
mod outputs_against_emulate;
mod own_outputs_under_act;
mod rollout;
mod scripts;
mod tools_browser;
mod tools_cache_under_act;
mod tools_conformance;
mod tools_gh;
mod tools_scripts;
mod tools_servers;
mod triage_under_act;
mod webhook_examples;
mod wizard;

use std::pin::Pin;

use anyhow::Result;

pub(super) use self::lock_files::pin;
use super::Rig;

type Running<'a> = Pin<Box<dyn Future<Output = Result<()>> + 'a>>;

pub(super) struct Check {
    pub(super) name: &'static str,
    pub(super) tools: &'static [&'static str],
    pub(super) run: fn(&Rig) -> Running<'_>,
}

pub(super) const ALL: &[Check] = include!(concat!(env!("OUT_DIR"), "/checks.rs"));
