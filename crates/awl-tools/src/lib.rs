//! The tools that the gateway serves to an agent.
//!
//! Every source of tools is a [`Toolset`](awl_policy::Toolset). A [`Toolbox`] joins them, and [`mcp_endpoint`] serves
//! one over MCP. Whatever comes from GitHub, by a tool or by `gh`, passes one [`Filter`].

mod commands;
mod filter;
mod gh;
mod github;
mod mcp;
pub mod registry;
mod toolbox;
mod web;

pub use crate::commands::{command_endpoint, command_script, describe_arguments};
pub use crate::filter::{Filter, ReadError, Withheld, is_public_repository};
pub use crate::gh::{Caller, gh_proxy};
pub use crate::github::GithubReads;

pub use crate::mcp::{McpClient, McpError, mcp_endpoint, serve_mcp_stdio};
pub use crate::toolbox::{Group, Toolbox};
pub use crate::web::WebFetch;

/// The most text in one reply. Agent CLIs drop or cut replies that are much longer.
const REPLY_LIMIT: usize = 60_000;

/// A client for `url`. Loading the system's certificates is slow, and plain HTTP needs none.
fn http_client(url: &str) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder();
    if url.starts_with("http:") { client.tls_certs_only([]) } else { client }
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
