//! Whole runs around an instant model, and the commands that an author repeats, at a usual size and at ten times that.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::Run;
use crate::project;
use crate::rig::measure::{Sample, measure, row};
use crate::rig::{Rig, commit, git};

pub(super) const TOOLS: &[&str] = &[];

const PULL_REQUEST: &str = "---\non: workflow_dispatch\npermissions: {contents: read}\ntools: {bash: true}\n\
    safe-outputs: {create-pull-request: }\n---\nChange something.\n";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let examples = rig.repository("examples", &project::root().join("examples")).await?;
    let triage = time(rig, &examples, 20, &["try", "--json", "--scenario", "issue-triage.test.yml"]).await?;
    row("All four stages (triage, with a shell command), elapsed", "ms", triage.milliseconds, None);
    row("All four stages, CPU", "ms", triage.cpu_milliseconds, None);
    row("All four stages, memory", "MB", triage.megabytes, None);

    for count in [10, 100] {
        let folder = rig.folder(&format!("authored-{count}"))?;
        for index in 0..count {
            rig.awl(&folder).args(["new", &format!("job-{index}"), "--from", "daily-status"]).succeed().await?;
        }
        rig.awl(&folder).args(["compile", "--offline"]).succeed().await?;
        git(&folder, &["init", "--quiet"]).await?;
        commit(&folder).await?;
        for command in [&["test"][..], &["diff", "--offline"], &["fix"]] {
            row(
                &format!("`{}`, {count} workflows", command[0]),
                "ms",
                time(rig, &folder, 5, command).await?.milliseconds,
                None,
            );
        }
    }
    row("`explain`", "ms", time(rig, &examples, 20, &["explain", "ci-doctor", "--offline"]).await?.milliseconds, None);

    for files in [10_000, 100_000] {
        let folder = workspace(rig, files).await?;
        row(
            &format!("A one-line pull request, {files} files in the workspace"),
            "ms",
            propose(rig, &folder, "echo new > 0/0").await?,
            None,
        );
    }
    let folder = workspace(rig, 1).await?;
    for kilobytes in [350, 3500] {
        let change = format!("seq 1000000 | head -c {kilobytes}000 > 0/0");
        row(&format!("A pull request of {kilobytes} KB"), "ms", propose(rig, &folder, &change).await?, None);
    }
    Ok(())
}

async fn time(rig: &Rig, folder: &Path, runs: usize, arguments: &[&str]) -> Result<Sample> {
    let command = || {
        let mut command = rig.awl(folder);
        command.args(arguments);
        command
    };
    measure(runs, command).await
}

async fn workspace(rig: &Rig, files: usize) -> Result<PathBuf> {
    let folder = rig.folder(&format!("workspace-{files}"))?;
    fs::create_dir_all(folder.join(".github/workflows"))?;
    fs::write(folder.join(".github/workflows/job.md"), PULL_REQUEST)?;
    for index in 0..files {
        fs::create_dir_all(folder.join((index / 100).to_string()))?;
        fs::write(folder.join(format!("{}/{index}", index / 100)), format!("File {index}\n"))?;
    }
    git(&folder, &["init", "--quiet"]).await?;
    commit(&folder).await?;
    git(&folder, &["repack", "-qad"]).await?;
    Ok(folder)
}

/// `awl test` fails unless the pull request is opened, so a refusal cannot pass for speed.
async fn propose(rig: &Rig, folder: &Path, change: &str) -> Result<f64> {
    let scenario = rig.work.join("propose.test.yml");
    let turns = format!(
        "[{{shell: '{change} && git commit -qam Change'}}, {{call: create_pull_request, with: {{title: A change, body: It changes a file.}}}}]"
    );
    fs::write(&scenario, format!("workflow: job\nagent: {turns}\ndetector: clean\nexpect: {{outcome: applied}}\n"))?;
    Ok(time(rig, folder, 1, &["test", &scenario.to_string_lossy()]).await?.milliseconds)
}
