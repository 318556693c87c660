//! What a run may spend.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Budget {}
