//! The Model Context Protocol. No other module names `rmcp`, which changes often.

mod client;
mod endpoint;

pub use self::client::{McpClient, McpError};
pub use self::endpoint::{mcp_endpoint, serve_mcp_stdio};
