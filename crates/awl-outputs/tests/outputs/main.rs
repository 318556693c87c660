//! Outputs from the agent's call to the write, against the twin and under the permissions that they ask for.

mod bench;
mod code;
mod each_type;
mod faults;
mod forgery;
mod fuzz;
mod section;
mod shared;
