//! The tools that an agent may call.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Tools {}
