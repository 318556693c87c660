//! Who and what may start a run.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Start {}
