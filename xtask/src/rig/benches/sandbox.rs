//! `awl sandbox -- true` beside bare bubblewrap (`--peer bwrap=BINARY`), which has no gateway, filter or overlay.

use std::fs;

use anyhow::Result;
use tokio::process::Command;

use crate::rig::{
    Rig, commit, git,
    measure::{measure, row},
};

pub(super) const TOOLS: &[&str] = &[];

const RUNS: usize = 200;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let temp = rig.folder("runner/_temp")?;
    for (place, files, is_job) in
        [("a small repository", 10, false), ("a job", 10, true), ("a job with 100,000 files", 100_000, true)]
    {
        let workspace = rig.folder(&format!("runner/{files}-{is_job}"))?;
        for number in 0..files {
            let folder = workspace.join(format!("{}/{}", number / 1000, number / 50 % 20));
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(number.to_string()), ""))?;
        }
        git(&workspace, &["init"]).await?;
        commit(&workspace).await?;
        let awl = || {
            let mut awl = rig.awl(&workspace);
            awl.args(["sandbox", "--allow", "defaults", "--", "true"]);
            if is_job {
                awl.env("GITHUB_ACTIONS", "true").env("RUNNER_TEMP", &temp).env("GITHUB_WORKSPACE", &workspace);
            }
            awl
        };
        let ours = measure(RUNS, awl).await?.milliseconds;
        let mut theirs = None;
        if let Some(program) = rig.peer("bwrap") {
            let bwrap = || {
                let mut bwrap = Command::new(program);
                bwrap.args(["--unshare-all", "--ro-bind", "/", "/", "true"]);
                bwrap
            };
            theirs = Some(("bubblewrap", measure(RUNS, bwrap).await?.milliseconds));
        }
        row(&format!("Start and stop sandbox and gateway in {place}"), "ms", ours, theirs);
    }
    Ok(())
}
