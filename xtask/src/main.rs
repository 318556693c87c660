//! Development tasks: the rig, release archives and benchmarks.

fn main() {}
