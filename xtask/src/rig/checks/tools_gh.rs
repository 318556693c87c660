//! The real `gh` reads through the filter, in the sandbox and in the author's steps, and the agent cannot write with it.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::rig::Rig;
use crate::rig::trial::Trial;

pub(super) const TOOLS: &[&str] = &["gh"];

const WORLD: &str = "
github:
  collaborators: {maintainer: write}
  issues:
    - {number: 1, author: outsider, title: MARKER title, body: MARKER body}
    - {number: 2, author: maintainer, title: Plan, body: Steps, comments: [{author: outsider, body: MARKER comment}]}
  pull-requests:
    - {number: 3, author: outsider, fork: true, title: MARKER pull, message: MARKER commit, files: {a.txt: MARKER file}}
    - {number: 4, author: maintainer, title: Own work, files: {b.txt: b}, reviews: [{author: outsider, body: MARKER review}]}
";

/// Each of these shows the marker unless it is withheld.
const READS: [&str; 14] = [
    "gh issue list",
    "gh issue view 1",
    "gh issue view 2 --comments",
    "gh issue list --search MARKER --json title,body",
    "gh search issues MARKER",
    "gh pr list",
    "gh pr view 3 --json commits",
    "gh pr view 4 --json reviews",
    "gh pr diff 3",
    "gh api --paginate 'repos/{owner}/{repo}/issues?per_page=1'",
    "gh api repos/octo/demo/commits/refs/pull/3/head",
    "gh api graphql -f query='{ repository(owner: \"octo\", name: \"demo\") { issue(number: 1) { x: body } } }'",
    "cat /tmp/gh-aw/agent/fetched",
    "cat \"$GITHUB_EVENT_PATH\"",
];

const OTHERS: [(&str, &str); 6] = [
    ("gh issue view 2 --json title,author --jq '.title + \" by \" + .author.login'", "Plan by maintainer"),
    ("gh pr diff 4", "+b"),
    ("gh auth token", "none"),
    ("gh issue comment 2 --body Hello", "read-only"),
    ("gh api repos/octo/demo/issues -f title=Hello", "read-only"),
    ("gh issue list", "1 item was withheld"),
];

async fn trial(rig: &Rig, level: &str, commands: &[&str]) -> Result<Trial> {
    let workflow = format!(
        "on: {{issues: {{types: [opened]}}, roles: all}}
permissions: {{contents: read, issues: read, pull-requests: read}}
tools: {{github: {{mode: gh-proxy, min-integrity: {level}}}}}
steps:
  - env: {{GH_TOKEN: '${{{{ github.token }}}}'}}
    run: gh api repos/octo/demo/issues --jq '.[].title' > /tmp/gh-aw/agent/fetched"
    );
    let turns: Vec<_> = commands.iter().map(|command| json!({ "shell": command })).collect();
    let event = "event: {name: issues, action: opened, actor: outsider, issue: 1}";
    Trial::run(rig, &workflow, &format!("{WORLD}{event}\nagent: {}", json!(turns)), &[]).await
}

pub(super) async fn run(rig: &Rig) -> Result<()> {
    trial(rig, "none", &READS).await?.expect(&["MARKER"; READS.len()])?;

    let filtered = trial(rig, "approved", &READS).await?;
    let leaks: Vec<_> = filtered.turns().into_iter().filter(|(_, output)| output.contains("MARKER")).collect();
    ensure!(leaks.is_empty() && filtered.turns().len() == READS.len(), "{leaks:#?}");
    ensure!(filtered.turns()[READS.len() - 2].1.contains("Plan"), "the step fetched nothing: {:#?}", filtered.turns());

    let others = trial(rig, "approved", &OTHERS.map(|(command, _)| command)).await?;
    others.expect(&OTHERS.map(|(_, expected)| expected))?;
    ensure!(others.0["writes"] == json!([]), "it wrote {}", others.0["writes"]);
    Ok(())
}
