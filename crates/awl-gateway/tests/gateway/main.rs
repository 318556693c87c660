//! The gateway against servers on loopback. Every name is given its address, so no test looks one up.
#![cfg(test)]

mod egress;
mod gate;
mod origin;
