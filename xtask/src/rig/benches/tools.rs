//! What tools and memory add to a whole `awl try`, against the twin.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::rig::Rig;
use crate::rig::measure::{median, row};
use crate::rig::trial::Trial;

pub(super) const TOOLS: &[&str] = &[];

const RUNS: usize = 5;
const CALLS: usize = 20;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let issue = |number| json!({ "author": if number % 2 == 0 { "octo".into() } else { format!("outsider{number}") }, "body": "word ".repeat(100) });
    let world = json!({ "issues": (0..100).map(issue).collect::<Vec<_>>() });
    let listing = |calls| {
        let turns = vec![json!({ "call": "list_issues", "with": { "perPage": 100 } }); calls];
        format!("github: {world}\nagent: {}", json!(turns))
    };
    let (once, often) = (time(rig, "{}", &listing(1)).await?, time(rig, "{}", &listing(1 + CALLS)).await?);
    row("A further model turn that lists 100 issues, half of them withheld", "ms", (often - once) / CALLS as f64, None);

    let change = |path: &str| format!("agent: [shell: 'echo new >> /tmp/gh-aw/{path}']");
    let bare = time(rig, "{}", &change("agent/a.md")).await?;
    for count in [1, 1000] {
        let files: serde_json::Map<_, _> =
            (0..count).map(|index| (format!("{index}.md"), json!(format!("{index}\n").repeat(200)))).collect();
        let world = json!({ "branches": { "memory/job": { "orphan": true, "files": files } } });
        let scenario = format!("github: {world}\n{}", change("repo-memory/default/0.md"));
        row(
            &format!("Restore, judge and save a branch (files: {count})"),
            "ms",
            time(rig, "{repo-memory: }", &scenario).await? - bare,
            None,
        );
    }
    Ok(())
}

async fn time(rig: &Rig, tools: &str, scenario: &str) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        Trial::run(rig, &format!("on: workflow_dispatch\ntools: {tools}"), scenario, &[]).await?;
        times.push(start.elapsed());
    }
    Ok(median(times))
}
