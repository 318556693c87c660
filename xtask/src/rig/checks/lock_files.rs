//! GitHub's parser accepts every lock file, and neither actionlint nor zizmor finds anything real in what awl wrote.
//!
//! It takes the examples, and every repository of the corpus if one was named.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use awl_syntax::Node;
use awl_twin::world::from_yaml;
use serde_json::json;
use tokio::process::Command;

use crate::{
    process::Run,
    project,
    rig::{
        Rig,
        validators::{self, Finding},
    },
};

pub(super) const TOOLS: &[&str] = validators::TOOLS;

const SHORT: [&str; 2] = ["daily-status.lock.yml", "issue-triage.lock.yml"];
const MOST_LINES: usize = 199;

/// zizmor's rules that do not apply to what awl writes, and why.
const NOT_REAL: [(&str, &str); 4] = [
    ("anonymous-definition", "a job's id is its name"),
    ("concurrency-limits", "cancelling a run would lose the agent's work"),
    ("dangerous-triggers", "the author chooses the events; activation checks the actor, and a rule the steps"),
    ("self-repository", "a workflow called by `./` comes from the caller's own commit"),
];

/// GitHub documents this key of a job, but its published parser predates it.
const NEWER_THAN_THE_VALIDATORS: &str = "\n    cache-mode:";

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
    planted_mistakes_are_caught(rig).await?;

    let examples = compile(rig, "examples", &project::root().join("examples")).await?;
    for name in SHORT {
        let text = fs::read_to_string(examples.join(".github/workflows").join(name))?;
        ensure!(text.lines().count() <= MOST_LINES, "{name} has {} lines", text.lines().count());
        install_script_passes_shellcheck(rig, &text).await?;
    }
    let mut findings = validators::validate(rig, &files(&examples, ".lock.yml").await?).await?;
    findings.retain(is_real);
    if let Some(corpus) = &rig.corpus {
        findings.extend(in_generated_parts(rig, corpus).await?);
    }
    findings.iter().for_each(|finding| println!("{finding}"));
    ensure!(findings.is_empty(), "{} findings", findings.len());
    Ok(())
}

fn is_real(finding: &Finding) -> bool {
    NOT_REAL.iter().all(|(rule, _)| finding.rule != *rule)
}

async fn planted_mistakes_are_caught(rig: &Rig) -> Result<()> {
    let planted = rig.folder("planted")?.join("planted.yml");
    fs::write(&planted, PLANTED)?;
    let found = validators::validate(rig, &[planted]).await?;
    for expected in [("parser", "", 5), ("actionlint", "shellcheck", 11), ("zizmor", "template-injection", 7)] {
        let caught = found.iter().any(|finding| (finding.validator, &*finding.rule, finding.line) == expected);
        ensure!(caught, "the planted mistake {expected:?} is not among {found:#?}");
    }
    Ok(())
}

/// The script stands in a variable, where actionlint does not look.
async fn install_script_passes_shellcheck(rig: &Rig, lock: &str) -> Result<()> {
    let (lock, script): (Node, _) = (from_yaml(lock)?, rig.work.join("install.sh"));
    fs::write(&script, lock.find("env.AWL_INSTALL").and_then(Node::as_str).context("no install script")?)?;
    Command::new("shellcheck").arg("--shell=bash").arg(script).succeed().await.map(drop)
}

/// Compiles a copy with a pin, since the install step depends on one. Workflows that do not compile have no lock file.
async fn compile(rig: &Rig, name: &str, source: &Path) -> Result<PathBuf> {
    let repository = rig.repository(name, source).await?;
    pin(&repository, json!({"blob": "b2".repeat(20)}))?;
    rig.awl(&repository).args(["compile", "--offline", "--allow-action-refs"]).finish().await?;
    for lock in files(&repository, ".lock.yml").await? {
        let text = fs::read_to_string(&lock)?;
        if text.contains(NEWER_THAN_THE_VALIDATORS) {
            println!("validated without its `cache-mode`: {}", lock.display());
            fs::write(&lock, text.replace(NEWER_THAN_THE_VALIDATORS, "\n    # cache-mode:"))?;
        }
    }
    Ok(repository)
}

/// Pins a binary that does not exist, for checks that start no job.
pub(in crate::rig) fn pin(repository: &Path, mut binary: serde_json::Value) -> Result<()> {
    binary["sha256"] = "a1".repeat(32).into();
    let runtime = json!({"version": env!("CARGO_PKG_VERSION"), "binaries": {"x86_64": binary}});
    fs::create_dir_all(repository.join(".github/aw"))?;
    Ok(fs::write(repository.join(".github/aw/awl.json"), json!({"version": 1, "runtime": runtime}).to_string())?)
}

async fn files(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let found = Command::new("find").arg(folder).args(["-type", "f", "-name", &format!("*{ending}")]).succeed().await?;
    Ok(found.lines().map(PathBuf::from).collect())
}

/// The parser must accept whole files. The linters also object to the authors' own steps, which are not ours to mend.
async fn in_generated_parts(rig: &Rig, corpus: &Path) -> Result<Vec<Finding>> {
    let (mut locks, mut written) = (Vec::new(), BTreeMap::new());
    for source in rig.corpus_repositories()? {
        let repository =
            compile(rig, &format!("corpus/{}", source.file_name().unwrap_or_default().display()), &source).await?;
        locks.extend(files(&repository, ".lock.yml").await?);
        let sources = files(&repository, ".md").await?.into_iter().map(fs::read_to_string);
        written.insert(repository, bare(&sources.collect::<Result<String, _>>()?));
    }
    ensure!(!locks.is_empty(), "nothing in {} compiles", corpus.display());
    let mut findings = validators::validate(rig, &locks).await?;
    findings.retain(is_real);
    let total = findings.len();
    let mut ours = Vec::new();
    for finding in findings {
        let lock = fs::read_to_string(&finding.file)?;
        let line = lock.lines().nth(finding.line - 1).unwrap_or_default();
        let sources = finding.file.ancestors().find_map(|folder| written.get(folder)).context("a stray file")?;
        if finding.validator == "parser" || !is_authored(line, sources) {
            ours.push(Finding { message: format!("{} | {}", finding.message, line.trim()), ..finding });
        }
    }
    println!("{} lock files; {} findings in the authors' own lines", locks.len(), total - ours.len());
    Ok(ours)
}

/// Whether the line's value is in the repository's Markdown. awl only requotes such lines, and pins their actions.
fn is_authored(line: &str, sources: &str) -> bool {
    let line = line.split(" # ").next().unwrap_or(line);
    let line = if line.contains("uses:") || line.contains("image:") { line.split('@').next() } else { Some(line) };
    let line = line.unwrap_or_default().trim_start_matches([' ', '-']);
    let value = line.split_once(": ").map_or(line, |(_, value)| value);
    // A list may have been written an item to a line.
    match value.strip_prefix('[').and_then(|list| list.strip_suffix(']')) {
        Some(list) => list.split(',').all(|item| sources.contains(&bare(item))),
        None => sources.contains(&bare(value)),
    }
}

fn bare(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "'\"\\".contains(c), "")
}
