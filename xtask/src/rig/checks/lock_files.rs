//! GitHub's parser, actionlint and zizmor accept the examples' lock files, which are short enough to review.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use crate::{
    process::Run,
    project,
    rig::{Rig, validators},
};

pub(super) const TOOLS: &[&str] = validators::TOOLS;

const SHORT: [&str; 2] = ["daily-status.lock.yml", "issue-triage.lock.yml"];
const MOST_LINES: usize = 199;

/// One mistake for each validator, and one for shellcheck.
const PLANTED: &str = r#"on: issues
jobs:
  build:
    runs-on: ubuntu-24.04
    needs: missing
    steps:
      - run: echo "${{ github.event.issue.title }}"
  test:
    runs-on: ubuntu-24.04
    steps:
      - run: rm $FILE
"#;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let planted = rig.folder("planted")?.join("planted.yml");
    fs::write(&planted, PLANTED)?;
    let found = validators::validate(rig, &[planted]).await?;
    for expected in [("parser", "", 5), ("actionlint", "shellcheck", 11), ("zizmor", "template-injection", 7)] {
        let caught = found.iter().any(|finding| (finding.validator, &*finding.rule, finding.line) == expected);
        ensure!(caught, "the planted mistake {expected:?} is not among {found:#?}");
    }

    let examples = rig.repository("examples", &project::root().join("examples")).await?;
    rig.awl(&examples).args(["compile", "--offline"]).succeed().await?;
    for name in SHORT {
        let lines = fs::read_to_string(examples.join(".github/workflows").join(name))?.lines().count();
        ensure!(lines <= MOST_LINES, "{name} has {lines} lines");
    }
    let findings = validators::validate(rig, &lock_files(&examples)?).await?;
    findings.iter().for_each(|finding| println!("{finding}"));
    ensure!(findings.is_empty(), "{} findings", findings.len());
    Ok(())
}

fn lock_files(repository: &Path) -> Result<Vec<PathBuf>> {
    let files = fs::read_dir(repository.join(".github/workflows"))?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.to_string_lossy().ends_with(".lock.yml"));
    Ok(files)
}
