//! Outputs and detection, under the compiled lock file.

mod each_type;
mod kills;
mod options;
mod verdicts;
mod workflow;
