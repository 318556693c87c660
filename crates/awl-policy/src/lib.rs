//! The contract between the compiler and a run, and pure checks on it.
