//! The tools that the gateway serves to an agent over MCP.
