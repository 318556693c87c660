use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::time::Duration;

use awl_sandbox::{Command, Error, Exit, RunLimits, Sandbox, Signal, Spec};

use crate::{output, run, shell, start};

#[test]
fn commands_share_one_sandbox_and_report_their_status() {
    let sandbox = start(&Spec::system());
    output(&sandbox, "echo kept > note");
    assert_eq!(output(&sandbox, "cat /tmp/note; echo err > /dev/stderr"), "kept\nerr\n");
    assert_eq!(run(&sandbox, "exit 7").exit, Exit::Code(7));
    assert_eq!(run(&sandbox, "kill -TERM $$").exit, Exit::Signal(15));
}

#[test]
fn a_missing_program_is_named() {
    let Err(Error::Refused(failure)) = start(&Spec::system()).spawn(&Command::new("no-such-program")) else { panic!() };
    assert_eq!((failure.step.as_str(), failure.kind()), ("run no-such-program", ErrorKind::NotFound));
}

#[test]
fn only_the_given_variables_exist() {
    let command = Command::new("/usr/bin/env").env("A", "1").env_remove("PATH");
    let output = start(&Spec::system()).run(&command, b"", RunLimits::default()).unwrap();
    assert_eq!(output.stdout.text(), "A=1\nHOME=/tmp\n");
}

#[test]
fn large_input_and_output_pass_whole() {
    let input: Vec<u8> = (0..3_000_000_u32).map(|number| number as u8).collect();
    let limits = RunLimits { output: input.len(), ..RunLimits::default() };
    let output = start(&Spec::system()).run(&Command::new("cat"), &input, limits).unwrap();
    assert!(output.stdout.into_whole() == Some(input));
}

#[test]
fn output_over_the_limit_keeps_its_start_and_end() {
    let limits = RunLimits { output: 8, ..RunLimits::default() };
    let output = start(&Spec::system()).run(&shell("seq 1 9"), b"", limits).unwrap();
    assert_eq!(output.stdout.text(), "1\n2\n\n[10 bytes left out]\n8\n9\n");
    assert_eq!(output.stdout.into_whole(), None);
}

#[test]
fn a_timeout_ends_a_command_that_never_stops_writing() {
    let limits = RunLimits { time: Duration::from_millis(50), output: 64 };
    let output = start(&Spec::system()).run(&shell("yes & yes"), b"", limits).unwrap();
    assert_eq!((output.timed_out, output.exit), (true, Exit::Signal(9)));
}

#[test]
fn a_background_process_lives_on_until_all_are_killed() {
    for sandbox in [start(&Spec::system()), Sandbox::start_unconfined(&Spec::system()).unwrap()] {
        let pid = output(&sandbox, "setsid sleep 600 & echo $!");
        output(&sandbox, &format!("kill -0 {pid}"));
        sandbox.kill_all().unwrap();
        assert!(!run(&sandbox, &format!("kill -0 {pid}")).exit.success());
    }
}

#[test]
fn signals_reach_the_command() {
    let sandbox = start(&Spec::system());
    let mut child = sandbox.spawn(&shell("trap 'exit 3' TERM; echo ready; while :; do sleep 1 & wait; done")).unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    child.process.signal(Signal::Terminate);
    assert_eq!(child.wait().unwrap(), Exit::Code(3));
}

#[test]
fn a_listener_opened_inside_is_served_from_outside() {
    let sandbox = start(&Spec::system());
    let listener = sandbox.listen_tcp("127.0.0.2:80".parse().unwrap()).unwrap();
    listener.set_nonblocking(false).unwrap();
    let mut child = sandbox.spawn(&Command::new("bash").args(["-c", "cat < /dev/tcp/127.0.0.2/80"])).unwrap();
    listener.accept().unwrap().0.write_all(b"hello").unwrap();
    let mut received = String::new();
    child.stdout.take().unwrap().read_to_string(&mut received).unwrap();
    assert_eq!(received, "hello");
}

#[test]
fn a_stopped_sandbox_says_so() {
    let sandbox = start(&Spec::system());
    sandbox.stop();
    assert!(matches!(sandbox.spawn(&shell("true")), Err(Error::Stopped)));
}

#[test]
fn many_threads_use_one_sandbox_at_once() {
    let sandbox = &start(&Spec::system());
    std::thread::scope(|scope| {
        for number in 0..32 {
            scope.spawn(move || assert_eq!(output(sandbox, &format!("echo {number}")), format!("{number}\n")));
        }
    });
}
