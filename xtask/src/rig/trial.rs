//! One `awl try` of a workflow and a scenario that a check gives as text.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Rig;
use crate::process::Run;

pub(super) struct Trial(pub(super) Value);

impl Trial {
    /// Files in the check's folder `project` are in the repository.
    pub(super) async fn run(rig: &Rig, frontmatter: &str, scenario: &str, env: &[(&str, &str)]) -> Result<Self> {
        let project = rig.folder("project")?;
        fs::write(
            rig.folder("project/.github/workflows")?.join("job.md"),
            format!("---\n{frontmatter}\n---\nWork.\n"),
        )?;
        fs::write(project.join("job.test.yml"), format!("workflow: job\n{scenario}"))?;
        let mut awl = rig.awl(&project);
        let ran = awl.args(["try", "--json", "--scenario=job.test.yml"]).envs(env.iter().copied()).finish().await?;
        let report: Value = serde_json::from_str(&ran.stdout).with_context(|| format!("{ran:?}"))?;
        ensure!(report["outcome"] != "failed", "the run failed: {}\n{}", report["reason"], ran.stderr);
        Ok(Self(report))
    }

    /// Each call as its arguments and what it gave.
    pub(super) fn turns(&self) -> Vec<(String, &str)> {
        let turns = self.0["turns"].as_array().into_iter().flatten();
        turns.map(|turn| (turn["arguments"].to_string(), turn["output"].as_str().unwrap_or_default())).collect()
    }

    /// Checks that each call's reply holds the text in its place.
    pub(super) fn expect(&self, expected: &[&str]) -> Result<()> {
        let turns = self.turns();
        ensure!(turns.len() == expected.len(), "the calls were {turns:#?}");
        let wrong: Vec<_> = turns.iter().zip(expected).filter(|((_, output), text)| !output.contains(**text)).collect();
        ensure!(wrong.is_empty(), "{wrong:#?}");
        Ok(())
    }
}
