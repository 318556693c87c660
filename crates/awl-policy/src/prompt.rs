//! Where the prompt comes from.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Prompt {}
