//! What the agent's job does for the author's steps, before and after the agent stage.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use awl_policy::Env;
use awl_policy::wire::{self, prepare};
use base64::Engine as _;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Folders,
    Fetch,
    Branch,
    Masking,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not set; `awl prepare` runs in a compiled workflow")]
    Unset(&'static str),
    #[error("cannot prepare the job")]
    Io(#[from] io::Error),
    #[error("git could not {task}: {message}")]
    Git { task: String, message: String },
}

/// Takes the task's name, or the whole command that a lock file runs.
impl FromStr for Task {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let tasks = [
            (prepare::FOLDERS, Self::Folders),
            (prepare::FETCH, Self::Fetch),
            (prepare::BRANCH, Self::Branch),
            (prepare::MASKING, Self::Masking),
        ];
        let known = tasks.into_iter().find(|(command, _)| *command == text || command.rsplit(' ').next() == Some(text));
        known.map(|(_, task)| task).ok_or("the tasks are folders, fetch, branch and masking")
    }
}

impl Task {
    /// `folder` is the step's working directory.
    pub fn run(self, env: &Env, folder: &Path) -> Result<(), Error> {
        let variable = |name| env.get(name).ok_or(Error::Unset(name));
        let shared = PathBuf::from(env.get(wire::SHARED).unwrap_or(wire::SHARED_FOLDER));
        match self {
            Self::Folders => folders(&shared, Path::new(variable("RUNNER_TEMP")?), variable("GITHUB_ENV")?)?,
            Self::Fetch => {
                fetch(folder, variable(prepare::REFS)?, variable("GITHUB_SERVER_URL")?, variable(wire::TOKEN)?)?
            }
            Self::Branch => env.get(prepare::BRANCH_NAME).map_or(Ok(()), |name| name_branch(folder, name))?,
            Self::Masking => {
                let record = Path::new(variable("RUNNER_TEMP")?).join(wire::RECORD_FOLDER);
                copy_afresh(&record, &shared.join(prepare::MASKED_RECORD))?;
            }
        }
        Ok(())
    }
}

fn folders(shared: &Path, temp: &Path, exported: &str) -> io::Result<()> {
    let requests = temp.join("gh-aw/safeoutputs");
    fs::create_dir_all(shared.join("agent"))?;
    fs::create_dir_all(&requests)?;
    let mut variables = OpenOptions::new().append(true).create(true).open(exported)?;
    writeln!(variables, "GH_AW_SAFE_OUTPUTS={}", requests.join("outputs.jsonl").display())?;
    writeln!(variables, "GH_AW_AGENT_OUTPUT={}", shared.join("agent_output.json").display())
}

/// The token reaches git through its environment, so it is in no file and no command line.
fn fetch(repository: &Path, refs: &str, server: &str, token: &str) -> Result<(), Error> {
    let login = base64::prelude::BASE64_STANDARD.encode(format!("x-access-token:{token}"));
    let mut git = Command::new("git");
    git.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin", "--"])
        .args(refs.split_whitespace().map(refspec))
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", format!("http.{server}/.extraheader"))
        .env("GIT_CONFIG_VALUE_0", format!("Authorization: basic {login}"))
        .current_dir(repository);
    succeed(&mut git, format!("fetch `{refs}`"))
}

/// No file changes and no hook runs, since the pull request may have brought its own.
fn name_branch(repository: &Path, name: &str) -> Result<(), Error> {
    let branch = format!("refs/heads/{name}");
    [["update-ref", &branch, "HEAD"], ["symbolic-ref", "HEAD", &branch]].iter().try_for_each(|arguments| {
        let mut git = Command::new("git");
        git.args(["-c", "core.hooksPath=/dev/null"]).args(arguments).current_dir(repository);
        succeed(&mut git, format!("make the branch `{name}`"))
    })
}

fn succeed(git: &mut Command, task: String) -> Result<(), Error> {
    let ran = git.output()?;
    let message = String::from_utf8_lossy(&ran.stderr).trim().to_owned();
    if ran.status.success() { Ok(()) } else { Err(Error::Git { task, message }) }
}

fn refspec(pattern: &str) -> String {
    match pattern {
        "refs/pulls/open/*" => "+refs/pull/*/head:refs/remotes/origin/pull/*/head".to_owned(),
        _ if pattern.starts_with("refs/") && !pattern.starts_with("refs/heads/") => format!("+{pattern}:{pattern}"),
        _ => format!("+refs/heads/{0}:refs/remotes/origin/{0}", pattern.trim_start_matches("refs/heads/")),
    }
}

/// Whatever stood at `to` goes first, so that nothing the agent left there is followed or uploaded.
fn copy_afresh(from: &Path, to: &Path) -> io::Result<()> {
    _ = fs::remove_file(to).or_else(|_| fs::remove_dir_all(to));
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_afresh(&entry.path(), &target)?
        } else {
            _ = fs::copy(entry.path(), target)?
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(folder: &Path, arguments: &str) -> String {
        let identity = ["-c", "user.name=awl", "-c", "user.email=awl@example.com"];
        let ran = Command::new("git").args(identity).args(arguments.split(' ')).current_dir(folder).output().unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    #[test]
    fn a_detached_head_gets_its_branch() {
        let scratch = tempfile::tempdir().unwrap();
        let clone = scratch.path();
        for command in ["init -q -b main", "commit -q --allow-empty -m one", "checkout -q --detach"] {
            git(clone, command);
        }
        name_branch(clone, "-topic/a").unwrap();
        assert_eq!(git(clone, "log --format=%D"), "HEAD -> -topic/a, main\n");
    }

    #[test]
    fn fetches_branches_and_pull_requests_and_stores_no_token() {
        let scratch = tempfile::tempdir().unwrap();
        let (origin, clone) = (scratch.path().join("origin"), scratch.path().join("clone"));
        git(scratch.path(), "init -q -b main origin");
        for command in
            ["commit -q --allow-empty -m one", "branch topic/a", "branch other", "update-ref refs/pull/7/head HEAD"]
        {
            git(&origin, command);
        }
        git(scratch.path(), "clone -q --single-branch origin clone");
        fetch(&clone, "topic/* refs/pulls/open/*", "https://example.com", "hush").unwrap();
        let fetched = git(&clone, "for-each-ref --format=%(refname:lstrip=3) refs/remotes");
        assert_eq!(fetched, "HEAD\nmain\npull/7/head\ntopic/a\n");
        assert!(!fs::read_to_string(clone.join(".git/config")).unwrap().contains("extraheader"));
    }
}
