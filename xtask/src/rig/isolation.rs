//! Runs one check with loopback as its only network, an empty environment, a fresh home and its own `/tmp`.
//!
//! act and the agent CLIs look for logins, sockets and update services when they start. Here they find none.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::{process::Command, time::timeout};

use super::{Rig, checks::Check};
use crate::{process::Run, project};

const SYSTEM_COMMANDS: [&str; 4] = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"];
const TIME_LIMIT: Duration = Duration::from_secs(900);

/// Says whether the check passed, and what it printed.
pub(super) async fn run(check: &Check, rig: &Rig, commands: Vec<PathBuf>) -> Result<(bool, String)> {
    let log_path = rig.work.join("log");
    let log = File::create(&log_path)?;
    let mut unshare = Command::new("unshare");
    if Command::new("id").arg("-u").succeed().await?.trim() != "0" {
        unshare.arg("--map-root-user");
    }
    // The shell stays as process 1 to collect orphans. When it ends, so does every server that the check left.
    unshare
        .args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", r#""$@"; exit $?"#, "sh"])
        .arg(env::current_exe()?)
        .args(["isolated", check.name, &serde_json::to_string(rig)?])
        .env_clear()
        .env("PATH", env::join_paths(commands.into_iter().chain(SYSTEM_COMMANDS.map(PathBuf::from)))?)
        .env("HOME", rig.folder("home")?)
        .env("LANG", "C.UTF-8")
        .current_dir(&rig.work)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .kill_on_drop(true);
    let status = timeout(TIME_LIMIT, unshare.status()).await;
    let output = String::from_utf8_lossy(&fs::read(log_path)?).into_owned();
    Ok(match status {
        Ok(status) => (status.context("cannot start unshare")?.success(), output),
        Err(_) => (false, format!("{output}stopped after {TIME_LIMIT:?}\n")),
    })
}

/// The half that runs inside the namespaces.
#[derive(clap::Args)]
pub(crate) struct Isolated {
    check: String,
    rig: String,
}

impl Isolated {
    pub(crate) async fn enter(self) -> Result<()> {
        let rig: Rig = serde_json::from_str(&self.rig)?;
        let check = rig.suite.all().iter().find(|check| check.name == self.check).context("no such check")?;
        Command::new("ip").args(["link", "set", "lo", "up"]).succeed().await?;
        replace_tmp(&rig).await?;
        (check.run)(&rig).await
    }
}

/// Workflows use fixed paths under `/tmp`. Of the real folder, only what the check itself needs stays in view.
async fn replace_tmp(rig: &Rig) -> Result<()> {
    let fresh = rig.folder("tmp")?;
    Command::new("chmod").arg("1777").arg(&fresh).succeed().await?;
    let needed =
        [Some(project::root()), rig.awl.parent(), Some(&rig.cache), rig.corpus.as_deref(), rig.traffic.as_deref()];
    let peers = rig.peers.values().map(|peer| if peer.is_dir() { Some(&**peer) } else { peer.parent() });
    let kept: BTreeSet<_> =
        needed.into_iter().chain(peers).filter_map(|path| path?.strip_prefix("/tmp").ok()).collect();
    for path in kept {
        fs::create_dir_all(fresh.join(path))?;
        Command::new("mount").arg("--bind").arg(Path::new("/tmp").join(path)).arg(fresh.join(path)).succeed().await?;
    }
    Command::new("mount").arg("--rbind").arg(&fresh).arg("/tmp").succeed().await.map(drop)
}
