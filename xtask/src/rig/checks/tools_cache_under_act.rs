//! Under act, the lock file's cache steps carry memory and experiments from run to run, and a dropped save is red.

use std::fs;

use anyhow::{Result, ensure};
use awl_twin::world::from_yaml;

use crate::rig::act::{Hosted, Scenario};
use crate::rig::{Rig, validators};

pub(super) const TOOLS: &[&str] = &["act", "actionlint", "node", "workflow-parser", "zizmor"];

const WORKFLOW: &str = "---
on: workflow_dispatch
engine: builtin
permissions: {contents: read, issues: read, pull-requests: read}
tools: {cache-memory: true}
experiments: {storage: cache, style: [terse, chatty]}
---
Be ${{ experiments.style }}.
";
const SCENARIO: &str = "
workflow: job
agent: [shell: 'cd /tmp/gh-aw/cache-memory; echo run >> log; wc -l < log']
";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let workflows = rig.folder("source/.github/workflows")?;
    fs::write(workflows.join("job.md"), WORKFLOW)?;
    fs::write(workflows.join("low-trust.md"), WORKFLOW.replace("workflow_dispatch", "issues"))?;
    let scenario: Scenario = from_yaml(SCENARIO)?;
    let hosted = Hosted::new(rig, "demo", &rig.folder("source")?, &scenario.github).await?;
    let locks = ["job", "low-trust"].map(|name| hosted.checkout.join(format!(".github/workflows/{name}.lock.yml")));
    let mut findings = validators::validate(rig, &locks).await?;
    // The pinned validators are older than `cache-mode`.
    findings.retain(|finding| finding.validator != "zizmor" && !finding.message.contains("cache-mode"));
    ensure!(findings.is_empty(), "{findings:#?}");

    let mut styles = Vec::new();
    for count in ["1", "2"] {
        let ran = hosted.run(&scenario).await?;
        ran.expect_jobs(&["activation", "agent", "detection", "safe_outputs"].map(|job| (job, "success")))?;
        ensure!(ran.model.results()[0].text.trim() == count, "the agent saw {:?}", ran.model.results());
        styles.push(ran.model.requests()[0].prompt.contains("Be terse."));
    }
    ensure!(styles[0] != styles[1], "both runs had one variant");

    let read_only = Scenario { env: [("RIG_CACHE_READ_ONLY".into(), "1".into())].into(), ..scenario };
    let ran = hosted.run(&read_only).await?;
    ensure!(ran.jobs["safe_outputs"] == "failure" && ran.log.contains("cache-memory was not saved"), "{}", ran.log);
    Ok(())
}
