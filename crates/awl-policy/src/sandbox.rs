//! What the agent sees of its machine.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct SandboxConfig {}
