//! Namespaces, mounts, seccomp and Landlock.
