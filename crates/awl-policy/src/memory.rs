//! What is kept between runs.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Memory {}
