//! Engines in a real sandbox, against the scripted model behind the real proxy.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod bench;
mod builtin;
mod programs;
mod tools;

awl_sandbox::enter_before_main!();
