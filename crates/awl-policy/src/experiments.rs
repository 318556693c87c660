//! Experiments and evals.

use awl_syntax::Config;

#[derive(Clone, Debug, Config)]
pub struct Experiments {}
