//! Runs other people's checkers, as installed, on lock files.

use std::process::Command;
use std::{fs, io};

use crate::WORKFLOWS_FOLDER;
use crate::files::{Disk, Files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scanner {
    Actionlint,
    Zizmor,
    Poutine,
    Shellcheck,
}

#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    #[error("{0} is not installed, or not on PATH")]
    Missing(&'static str),
    #[error("cannot run {0}")]
    Io(&'static str, #[source] io::Error),
}

#[derive(serde::Serialize)]
pub struct Scan {
    pub scanner: Scanner,
    pub passed: bool,
    pub output: String,
}

const SETTINGS: [&str; 6] = [
    ".github/actionlint.yaml",
    ".github/actionlint.yml",
    ".github/zizmor.yml",
    "zizmor.yml",
    ".poutine.yml",
    ".github/poutine.yml",
];

/// actionlint does not yet know these, which GitHub accepts.
const NEWER_SYNTAX: [&str; 4] = [
    r#"unexpected key "cache-mode" for "job""#,
    r#"unknown permission scope "(copilot-requests|vulnerability-alerts|code-quality)""#,
    r#"unexpected key "queue" for "concurrency""#,
    r#"property "workflow_(sha|ref|repository|file_path)" is not defined"#,
];

impl Scanner {
    pub fn program(self) -> &'static str {
        match self {
            Self::Actionlint => "actionlint",
            Self::Zizmor => "zizmor",
            Self::Poutine => "poutine",
            Self::Shellcheck => "shellcheck",
        }
    }

    /// Checks lock files, given as path and text. It works on a copy, so they need not have been written.
    pub fn run(self, repository: &std::path::Path, locks: &[(&str, &str)]) -> Result<Scan, ScanError> {
        let failed = |error| ScanError::Io(self.program(), error);
        let scratch = tempfile::tempdir().map_err(failed)?;
        let copy = Disk::new(scratch.path());
        let files = match self {
            Self::Shellcheck => locks.iter().flat_map(|(path, text)| scripts(path, text)).collect(),
            _ => locks.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect::<Vec<_>>(),
        };
        let original = Disk::new(repository);
        // actionlint also opens each workflow that a lock file calls.
        let siblings =
            if self == Self::Actionlint { original.list(WORKFLOWS_FOLDER).map_err(failed)? } else { Vec::new() };
        let callable = siblings.iter().filter(|name| name.ends_with(".yml") || name.ends_with(".yaml"));
        for path in callable.map(|name| format!("{WORKFLOWS_FOLDER}/{name}")).chain(SETTINGS.map(String::from)) {
            original.read(&path).ok().flatten().map_or(Ok(()), |text| copy.write(&path, &text)).map_err(failed)?;
        }
        files.iter().try_for_each(|(path, text)| copy.write(path, text)).map_err(failed)?;
        // These programs look for their settings at the top of a repository.
        fs::create_dir(scratch.path().join(".git")).map_err(failed)?;
        let paths = files.iter().map(|(path, _)| path);
        let mut command = Command::new(self.program());
        match self {
            _ if files.is_empty() => return Ok(Scan { scanner: self, passed: true, output: String::new() }),
            Self::Actionlint => {
                command.args(NEWER_SYNTAX.iter().flat_map(|pattern| ["-ignore", pattern])).arg("--").args(paths)
            }
            Self::Zizmor => command.args(["--offline", "--strict-collection", "--quiet", "--"]).args(paths),
            Self::Poutine => command.args(["analyze_local", ".", "--quiet", "--fail-on-violation"]),
            Self::Shellcheck => {
                command.args(["--shell=bash", "--format=gcc", "--exclude=SC1091,SC2153,SC2154", "--"]).args(paths)
            }
        };
        let ran = command.current_dir(scratch.path()).output().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => ScanError::Missing(self.program()),
            _ => failed(error),
        })?;
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).trim().to_owned();
        Ok(Scan { scanner: self, passed: ran.status.success(), output })
    }
}

/// Each shell script of a lock file, named by its job and step, with a plain word in place of each expression.
fn scripts(path: &str, text: &str) -> Vec<(String, String)> {
    let tree = awl_syntax::tree_of(text).unwrap_or_default();
    let mut found = Vec::new();
    for job in tree.get("jobs").into_iter().flat_map(awl_syntax::Node::entries) {
        for (number, step) in (1..).zip(job.value.get("steps").into_iter().flat_map(awl_syntax::Node::items)) {
            let shell =
                step.get("shell").or_else(|| job.value.find("defaults.run.shell")).and_then(|shell| shell.text());
            let is_shell = shell.is_none_or(|shell| shell.starts_with("bash") || shell.starts_with("sh"));
            let Some(source) = step.get("run").and_then(|run| run.text()).filter(|_| is_shell) else { continue };
            let script = awl_syntax::expr::replace(source, |_| "${EXPRESSION}".into());
            found.push((format!("{path}/{}/step-{number}", job.key), script));
        }
    }
    found
}
