//! Builds the agent's tools.
