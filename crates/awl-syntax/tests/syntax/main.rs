//! Tests of the public interface.
#![cfg(test)]

mod config;
mod yaml;
