//! After `awl migrate`, `compile --check` passes for every workflow that compiled before, and no other has changed.
//!
//! It takes the examples, and every repository of the corpus if one was named.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    process::Run,
    project,
    rig::{Rig, git},
};

pub(super) const TOOLS: &[&str] = &[];

const OFFLINE: [&str; 3] = ["--offline", "--allow-action-refs", "--json"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let mut sources = rig.corpus_repositories()?;
    sources.push(project::root().join("examples"));
    let mut migrated = 0;
    for source in &sources {
        migrated += migrate(rig, source).await.with_context(|| format!("in {}", source.display()))?;
    }
    println!("{migrated} workflows migrated in {} repositories", sources.len());
    ensure!(migrated > 0, "nothing compiles");
    Ok(())
}

async fn migrate(rig: &Rig, source: &Path) -> Result<usize> {
    let folder = rig.repository(&source.file_name().unwrap_or_default().to_string_lossy(), source).await?;
    git(&folder, &["remote", "add", "origin", "https://github.com/octo/demo.git"]).await?;
    let awl = async |arguments: &[&str]| {
        let finished = rig.awl(&folder).args(arguments).args(OFFLINE).finish().await?;
        serde_json::from_str::<Value>(&finished.stdout).with_context(|| finished.stderr)
    };
    let with_state = |report: &Value, state: &str| -> Vec<String> {
        let outcomes = report["workflows"].as_array().into_iter().flatten().filter(|outcome| outcome["state"] == state);
        outcomes.filter_map(|outcome| outcome["source"].as_str()).map(str::to_owned).collect()
    };
    let before = awl(&["compile", "--no-emit"]).await?;
    awl(&["migrate"]).await?;
    let after = awl(&["compile", "--check"]).await?;
    let (valid, current) = (with_state(&before, "valid"), with_state(&after, "unchanged"));
    ensure!(valid.iter().all(|path| current.contains(path)), "of {valid:?}, only {current:?} pass the check");
    for path in with_state(&after, "failed") {
        ensure!(
            fs::read(folder.join(&path))? == fs::read(source.join(&path))?,
            "{path} does not compile, but was changed"
        );
    }
    ensure!(awl(&["migrate"]).await?["files"] == serde_json::json!([]), "migrating again changes more");
    Ok(current.len())
}
