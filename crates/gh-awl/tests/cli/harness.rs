//! A scratch repository, and `awl` run in it with a clean environment.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value as Json;

pub struct Project {
    scratch: tempfile::TempDir,
    pub root: PathBuf,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("repository");
        fs::create_dir_all(root.join(".github/workflows")).unwrap();
        fs::create_dir(scratch.path().join("home")).unwrap();
        Self { scratch, root }
    }

    /// A project with one workflow, named `job`.
    pub fn with_workflow(text: &str) -> Self {
        let project = Self::empty();
        project.write(".github/workflows/job.md", text);
        project
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.scratch.path().join("home"));
        // Lets the rig hold all that the tests send to the twin against GitHub's schemas.
        command.envs(std::env::var_os("AWL_TWIN_LOG").map(|folder| ("AWL_TWIN_LOG", folder)));
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_awl"));
        command.args(arguments);
        if arguments.first() == Some(&"try") {
            // It leaves its run record there.
            command.env("TMPDIR", self.scratch.path());
        }
        command
    }

    pub fn awl(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(arguments), "")
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=awl", "-c", "user.email=awl@example.com", "-c", "init.defaultBranch=main"];
        run(self.program("git").args(identity).args(arguments), "").success().stdout
    }

    /// The report of `awl try --json` on a scenario for the workflow `job`.
    pub fn try_scenario(&self, scenario: &str) -> Json {
        self.write("scenario.test.yml", format!("workflow: job\n{scenario}"));
        self.awl(&["try", "--json", "--scenario", "scenario.test.yml"]).json()
    }
}

pub fn run(command: &mut Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.status, 0, "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{}\n{}", self.stdout, self.stderr))
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}
