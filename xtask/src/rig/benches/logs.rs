//! `awl logs` over runs that it has read before.

use std::fs;

use anyhow::{Context, Result, ensure};
use awl_twin::world::{Artifact, Job, Run};
use awl_twin::{Twin, World};
use serde_json::Value;

use crate::process::Run as _;
use crate::project;
use crate::rig::Rig;
use crate::rig::measure::{measure, row};

pub(super) const TOOLS: &[&str] = &[];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    over(rig, 1000).await?;
    over(rig, 10_000).await
}

async fn over(rig: &Rig, runs: u32) -> Result<()> {
    let (folder, twin) = (rig.folder(&format!("cache-{runs}"))?, Twin::start(&World::default())?);
    let mut trial = rig.awl(project::root());
    let report: Value = serde_json::from_str(
        &trial.args(["try", "--json", "--scenario=examples/issue-triage.test.yml"]).succeed().await?,
    )?;
    let files = fs::read_dir(report["record"].as_str().context("there is no record")?)?.flatten();
    let files =
        files.filter_map(|file| Some((file.file_name().into_string().ok()?, fs::read_to_string(file.path()).ok()?)));
    let one = Run {
        jobs: ["activation", "agent", "detection", "safe_outputs"]
            .map(|name| Job { name: name.into(), ..Job::default() })
            .into(),
        artifacts: [("awl-record-safe_outputs-1".into(), Artifact { files: files.collect(), ..Artifact::default() })]
            .into(),
        ..Run::default()
    };
    let now = jiff::Timestamp::now().as_second();
    for age in (0..runs).rev() {
        let started = Some(jiff::Timestamp::from_second(now - 600 * i64::from(age))?);
        twin.add_run(
            twin.repository(),
            &Run { workflow: format!("job-{}.lock.yml", age % 10), started, ..one.clone() },
        )?;
    }

    let token = twin.admin_token();
    let logs = |form: &str| {
        let mut awl = rig.awl(&folder);
        awl.args(["logs", "--output=.", "--repo", twin.repository(), "--count", &runs.to_string(), form]);
        awl.env("GITHUB_API_URL", twin.url()).env("GH_TOKEN", &token);
        awl
    };
    let first: Value = serde_json::from_str(&logs("--json").succeed().await?)?;
    ensure!(first["totals"]["runs"] == runs && first["totals"]["unknown"] == 0, "it read {}", first["totals"]);
    for form in ["--format=pretty", "--json", "--csv"] {
        let (sample, work) = (measure(5, || logs(form)).await?, format!("`logs {form}` over {runs} cached runs"));
        row(&work, "ms", sample.milliseconds, None);
        row(&work, "MB", sample.megabytes, None);
    }
    Ok(())
}
