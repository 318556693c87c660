//! Real processes in real sandboxes. These tests fail, and never skip, where no sandbox can start.

#![cfg(target_os = "linux")]

mod commands;
mod confinement;
mod files;

use awl_sandbox::{Command, Output, RunLimits, Sandbox, Spec, Stdio};

awl_sandbox::enter_before_main!();

#[cfg(test)]
fn start(spec: &Spec) -> Sandbox {
    Sandbox::start(spec).unwrap_or_else(|error| panic!("{error}"))
}

fn shell(script: &str) -> Command {
    Command::new("sh").args(["-c", script])
}

#[cfg(test)]
fn run(sandbox: &Sandbox, script: &str) -> Output {
    sandbox.run(&shell(script).stderr(Stdio::Stdout), b"", RunLimits::default()).unwrap()
}

/// What a script that must succeed prints.
#[track_caller]
fn output(sandbox: &Sandbox, script: &str) -> String {
    let Output { exit, stdout, .. } = run(sandbox, script);
    assert!(exit.success(), "`{script}` ended with {exit}: {}", stdout.text());
    stdout.text()
}
