//! A benchmark has the shape and the isolation of a check: a file in this folder, and its `mod` line below.
//!
//! It prints its figures with [`row`](super::measure::row). Its peers come from `--peer NAME=PATH`, through
//! [`Rig::peer`](super::Rig::peer); without one, it gives awl's figure alone.

mod audit;
mod compile;
mod egress;
mod fleet;
mod local_runs;
mod logs;
mod lsp;
mod model_proxy;
mod outputs;
mod sandbox;
mod tools;

use super::checks::Check;

pub(super) const ALL: &[Check] = include!(concat!(env!("OUT_DIR"), "/benches.rs"));
