//! `awl compile` beside `gh-aw compile` (`--peer gh-aw=BINARY`), on generated workflows and on the corpus.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use tokio::process::Command;

use crate::{
    process::Run,
    project,
    rig::{
        Rig, git,
        measure::{Sample, measure, row},
    },
};

pub(super) const TOOLS: &[&str] = &[];

const OURS: [&str; 3] = ["compile", "--offline", "--allow-action-refs"];
const THEIRS: [&str; 3] = ["compile", "--no-check-update", "--allow-action-refs"];
const WORKFLOWS: &str = ".github/workflows";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    for (count, runs) in [(1, 30), (200, 5), (2000, 3)] {
        let folder = rig.folder(&format!("generated-{count}"))?;
        generate(&folder.join(WORKFLOWS), count)?;
        compare(rig, &format!("Compile {count} generated"), &[folder], runs).await?;
    }
    if rig.corpus.is_none() {
        return Ok(());
    }
    let (mut repositories, mut count) = (Vec::new(), 0);
    for source in rig.corpus_repositories()? {
        let folder =
            rig.repository(&format!("corpus/{}", source.file_name().unwrap_or_default().display()), &source).await?;
        let kept = keep_what_both_accept(rig, &folder).await?;
        count += kept;
        repositories.extend((kept > 0).then_some(folder));
    }
    compare(rig, &format!("Compile {count} real, in {} repositories", repositories.len()), &repositories, 3).await
}

/// Workflows that differ in their triggers, outputs and prompts, written in the language that both compilers read.
fn generate(folder: &Path, count: usize) -> Result<()> {
    let triage = fs::read_to_string(project::root().join("examples").join(WORKFLOWS).join("issue-triage.md"))?;
    let prompt = triage.rsplit("\n---\n").next().unwrap_or_default();
    let triggers =
        ["issues: {types: [opened]}", "schedule: daily", "pull_request: {types: [opened]}", "slash_command: go"];
    let outputs = ["add-labels: {allowed: [bug]}", "create-issue: {max: 2}", "create-pull-request: {draft: true}"];
    fs::create_dir_all(folder)?;
    for index in 0..count {
        let (on, output) = (triggers[index % triggers.len()], outputs[index % outputs.len()]);
        let text = format!(
            "---\non:\n  {on}\nengine: claude\npermissions: {{contents: read, issues: read, pull-requests: read}}\n\
             network: {{allowed: [defaults]}}\ntools: {{bash: [git log], github: {{toolsets: [default]}}}}\n\
             safe-outputs:\n  add-comment: {{max: 1}}\n  {output}\n---\n{prompt}\nThis is job {index}.\n"
        );
        fs::write(folder.join(format!("job-{index}.md")), text)?;
    }
    Ok(())
}

/// Each compiler has a copy of its own, so that neither reads the other's lock files.
async fn copies(rig: &Rig, folder: &Path, label: &str) -> Result<[PathBuf; 2]> {
    let name = folder.strip_prefix(&rig.work)?.display().to_string();
    let mut copies = [PathBuf::new(), PathBuf::new()];
    for (copy, compiler) in copies.iter_mut().zip(["awl", "peer"]) {
        *copy = rig.repository(&format!("{label}-{compiler}/{name}"), folder).await?;
        git(copy, &["remote", "add", "origin", "https://github.com/octo/demo.git"]).await?;
    }
    Ok(copies)
}

fn peer(binary: &Path, folder: &Path) -> Command {
    let mut command = Command::new(binary);
    command.args(THEIRS).current_dir(folder);
    command
}

/// Removes the workflows that either compiler refuses, and counts the rest.
async fn keep_what_both_accept(rig: &Rig, folder: &Path) -> Result<usize> {
    let [ours, theirs] = copies(rig, folder, "trial").await?;
    rig.awl(&ours).args(OURS).finish().await?;
    if let Some(binary) = rig.peer("gh-aw") {
        peer(binary, &theirs).finish().await?;
    }
    let mut kept = 0;
    for entry in fs::read_dir(folder.join(WORKFLOWS))? {
        let source = Path::new(WORKFLOWS).join(entry?.file_name());
        let made = |copy: &Path| copy.join(source.with_extension("lock.yml")).exists();
        if made(&ours) && (rig.peer("gh-aw").is_none() || made(&theirs)) {
            kept += 1;
        } else if fs::read_to_string(folder.join(&source)).is_ok_and(|text| text.contains("\non:")) {
            fs::remove_file(folder.join(source))?;
        }
    }
    let [ours, theirs] = copies(rig, folder, "again").await?;
    let mut clean = rig.awl(&ours).args(OURS).finish().await?.code == Some(0);
    if let Some(binary) = rig.peer("gh-aw") {
        clean &= peer(binary, &theirs).finish().await?.code == Some(0);
    }
    Ok(if clean { kept } else { 0 })
}

/// Adds up the times of one process for each folder, and takes the largest memory. Lock files exist from the first run on.
async fn compare(rig: &Rig, work: &str, folders: &[PathBuf], runs: usize) -> Result<()> {
    ensure!(!folders.is_empty(), "there is nothing that both compile");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for folder in folders {
        let [our_copy, their_copy] = copies(rig, folder, "timed").await?;
        let command = || {
            let mut command = rig.awl(&our_copy);
            command.args(OURS);
            command
        };
        ours.push(measure(runs, command).await?);
        if let Some(binary) = rig.peer("gh-aw") {
            theirs.push(measure(runs.div_ceil(3), || peer(binary, &their_copy)).await?);
        }
    }
    let show = |what: &str, unit, total: fn(&[Sample]) -> f64| {
        row(&format!("{work}: {what}"), unit, total(&ours), (!theirs.is_empty()).then(|| ("gh-aw", total(&theirs))));
    };
    show("time", "ms", |samples| samples.iter().map(|sample| sample.milliseconds).sum());
    show("memory", "MB", |samples| samples.iter().map(|sample| sample.megabytes).fold(0.0, f64::max));
    if ours.iter().any(|sample| sample.cpu_milliseconds >= 100.0) {
        show("CPU", "ms", |samples| samples.iter().map(|sample| sample.cpu_milliseconds).sum());
    }
    Ok(())
}
