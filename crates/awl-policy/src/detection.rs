//! How proposals are judged.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Detection {}
