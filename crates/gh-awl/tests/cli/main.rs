//! Runs the real binary.
#![cfg(test)]

mod author;
mod editor;
mod fleet;
pub mod harness;
mod insight;
mod local;
mod outputs;
mod engines;
mod activation;
mod sandbox;
mod tools;
