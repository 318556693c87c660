//! The rig: checks of awl against programs that we did not write, each in namespaces of its own.

mod act;
mod benches;
mod checks;
mod engines;
mod isolation;
mod measure;
mod schemas;
mod trial;
mod validators;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

pub(crate) use self::isolation::Isolated;
use crate::{process::Run, project, tools::Cache};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only the checks whose name contains this
    filter: Option<String>,
    /// The binary to check; built with cargo if left out
    #[arg(long, env = "AWL_BINARY")]
    awl: Option<PathBuf>,
    /// Also use this folder of repositories with real workflows
    #[arg(long)]
    corpus: Option<PathBuf>,
    /// Also check the requests that twins logged in this folder, when `AWL_TWIN_LOG` named it
    #[arg(long)]
    traffic: Option<PathBuf>,
    /// A program to measure beside awl, or another build of awl to check
    #[arg(long, value_name = "NAME=PATH")]
    peer: Vec<String>,
    /// Show the output of checks that pass too, and keep their folders
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Suite {
    Checks,
    Benches,
}

impl Suite {
    fn all(self) -> &'static [checks::Check] {
        if self == Self::Checks { checks::ALL } else { benches::ALL }
    }
}

pub(crate) async fn run(suite: Suite, args: Args) -> Result<()> {
    let filter = args.filter.unwrap_or_default();
    let chosen: Vec<_> = suite.all().iter().filter(|check| check.name.contains(&filter)).collect();
    let names: Vec<_> = suite.all().iter().map(|check| check.name).collect();
    ensure!(!chosen.is_empty(), "no check matches `{filter}`; there are {}", names.join(", "));

    let existing = |path: PathBuf| path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
    let corpus = args.corpus.map(existing).transpose()?;
    let traffic = args.traffic.map(existing).transpose()?;
    let awl = match args.awl {
        Some(path) => existing(path)?,
        None => project::build_awl("build", if suite == Suite::Benches { &["--release"] } else { &[] }).await?,
    };
    let mut peers = BTreeMap::new();
    for peer in &args.peer {
        let (name, path) = peer.split_once('=').context("write --peer NAME=PATH")?;
        peers.insert(name.to_owned(), existing(path.into())?);
    }
    let cache = Cache::locate()?;
    let runs = cache.0.join("runs");
    fs::create_dir_all(&runs)?;

    if suite == Suite::Benches {
        println!("{}", measure::HEADING);
    }
    let mut failed = Vec::new();
    for check in chosen {
        let mut commands = Vec::new();
        for tool in check.tools {
            commands.push(cache.install(tool).await?);
        }
        let work = tempfile::Builder::new().prefix(&format!("{}-", check.name)).tempdir_in(&runs)?;
        let rig = Rig {
            suite,
            awl: awl.clone(),
            peers: peers.clone(),
            corpus: corpus.clone(),
            traffic: traffic.clone(),
            cache: cache.0.clone(),
            work: work.path().into(),
        };
        let start = Instant::now();
        let (passed, output) = isolation::run(check, &rig, commands).await?;
        if suite == Suite::Checks || !passed {
            println!("{} {} ({:.1?})", if passed { "ok    " } else { "FAILED" }, check.name, start.elapsed());
        }
        if args.keep || !passed {
            println!("{output}its files are in {}", work.keep().display());
        } else if suite == Suite::Benches {
            print!("{output}");
        }
        if !passed {
            failed.push(check.name);
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// What a check is given. Its process is already isolated, so whatever it starts is too.
#[derive(Serialize, Deserialize)]
struct Rig {
    suite: Suite,
    peers: BTreeMap<String, PathBuf>,
    /// The binary under test.
    awl: PathBuf,
    /// A folder of repositories with real workflows, if one was named.
    corpus: Option<PathBuf>,
    /// A folder of requests that twins served, if one was named.
    traffic: Option<PathBuf>,
    cache: PathBuf,
    work: PathBuf,
}

impl Rig {
    /// The binary under test, to be run in `folder`.
    fn awl(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.awl);
        command.current_dir(folder);
        command
    }

    /// What `--peer NAME=PATH` gave for this name.
    fn peer(&self, name: &str) -> Option<&Path> {
        self.peers.get(name).map(PathBuf::as_path)
    }

    /// Each repository of the corpus, in order; none if no corpus was named.
    fn corpus_repositories(&self) -> Result<Vec<PathBuf>> {
        let entries = self.corpus.iter().map(fs::read_dir).collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        folders.retain(|folder| folder.is_dir());
        folders.sort();
        Ok(folders)
    }

    /// Where a tool that the check named is installed. Its commands are on `PATH`.
    fn tool(&self, name: &str) -> Result<PathBuf> {
        Cache(self.cache.clone()).folder(name)
    }

    /// A scratch folder, made if it is missing.
    fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.work.join(name);
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// A scratch repository whose one commit, on `main`, holds a copy of the folder `source`.
    async fn repository(&self, name: &str, source: &Path) -> Result<PathBuf> {
        let folder = self.folder(name)?;
        Command::new("cp").arg("-R").arg(source.join(".")).arg(&folder).succeed().await?;
        git(&folder, &["init", "--initial-branch=main"]).await?;
        commit(&folder).await?;
        Ok(folder)
    }
}

/// Runs git in `folder`, and gives its output without the last line end.
async fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=rig", "-c", "user.email=rig@example.com"]).args(arguments).current_dir(folder);
    Ok(git.succeed().await?.trim_end().to_owned())
}

/// Commits everything in `folder`.
async fn commit(folder: &Path) -> Result<()> {
    git(folder, &["add", "--all", "--force"]).await?;
    git(folder, &["commit", "--allow-empty", "--message=Save the files"]).await.map(drop)
}
