//! The agent program and its model.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct EngineConfig {}
