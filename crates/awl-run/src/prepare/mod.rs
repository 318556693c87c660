//! What the agent's job does for the author's steps, before and after the agent stage.

mod git;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use awl_policy::Env;
use awl_policy::wire::{self, prepare};

use self::git::Git;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Folders,
    Fetch,
    Clone,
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
    #[error("`{0}` is not a repository that `checkout.allowed-repos` allows")]
    NotAllowed(String),
    #[error("`checkout.max-repos` allows only {0} repositories")]
    TooMany(usize),
}

/// Takes the task's name, or the whole command that a lock file runs.
impl FromStr for Task {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let tasks = [
            (prepare::FOLDERS, Self::Folders),
            (prepare::FETCH, Self::Fetch),
            (prepare::CLONE, Self::Clone),
            (prepare::BRANCH, Self::Branch),
            (prepare::MASKING, Self::Masking),
        ];
        let known = tasks.into_iter().find(|(command, _)| *command == text || command.rsplit(' ').next() == Some(text));
        known.map(|(_, task)| task).ok_or("the tasks are folders, fetch, clone, branch and masking")
    }
}

impl Task {
    /// `folder` is the step's working directory.
    pub fn run(self, env: &Env, folder: &Path) -> Result<(), Error> {
        let variable = |name| env.get(name).ok_or(Error::Unset(name));
        let shared = PathBuf::from(env.get(wire::SHARED).unwrap_or(wire::SHARED_FOLDER));
        let git = || variable("GITHUB_SERVER_URL").map(|server| Git { server, token: env.get(wire::TOKEN) });
        match self {
            Self::Folders => folders(&shared, Path::new(variable("RUNNER_TEMP")?), variable("GITHUB_ENV")?)?,
            Self::Fetch => git()?.fetch(folder, variable(prepare::REFS)?)?,
            Self::Clone => git()?.clone_list(folder, env)?,
            Self::Branch => env.get(prepare::BRANCH_NAME).map_or(Ok(()), |name| git()?.name_branch(folder, name))?,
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
