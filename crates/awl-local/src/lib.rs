//! Runs a lock file on this machine, for try and test.
