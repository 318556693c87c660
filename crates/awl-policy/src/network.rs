//! The hosts that an agent may reach.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Network {}
