//! act runs the two examples that change code from their lock files, with their own scenarios and Claude Code.

use anyhow::{Context, Result, ensure};
use awl_twin::world::from_yaml;

use crate::project;
use crate::rig::Rig;
use crate::rig::act::{Hosted, Scenario};

pub(super) const TOOLS: &[&str] = &["act", "claude"];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let doctor = play(rig, "ci-doctor").await.context("ci-doctor")?;
    let issues = doctor.twin.get("/repos/octo/demo/issues")?;
    let is_diagnosis = |issue: &serde_json::Value| issue["title"] == "[ci] The greeting is misspelled";
    ensure!(issues.as_array().is_some_and(|issues| issues.iter().any(is_diagnosis)), "the issues are {issues}");

    let assistant = play(rig, "repository-assistant").await.context("repository-assistant")?;
    let notes = assistant.twin.file("octo/demo", "memory/repository-assistant", "notes.md");
    ensure!(notes.as_deref() == Some(b"Issue 2: answered.\nIssue 3: opened a fix.\n"), "the notes are {notes:?}");
    Ok(())
}

/// Each ends with one draft pull request, which corrects the greeting.
async fn play<'a>(rig: &'a Rig, name: &str) -> Result<Hosted<'a>> {
    let examples = project::root().join("examples");
    let text = std::fs::read_to_string(examples.join(format!("{name}.test.yml")))?;
    let scenario: Scenario = from_yaml(&format!("{text}secrets: {{ANTHROPIC_API_KEY: not-a-real-key}}\n"))?;
    let hosted = Hosted::new(rig, name, &examples, &scenario.github).await?;
    let ran = hosted.run(&scenario).await?;
    ran.expect_jobs(&["activation", "agent", "detection", "safe_outputs"].map(|job| (job, "success")))?;

    let pulls = hosted.twin.get("/repos/octo/demo/pulls")?;
    ensure!(pulls[0]["draft"] == true && pulls[1].is_null(), "the pull requests are {pulls}");
    let greeting = hosted.twin.file("octo/demo", pulls[0]["head"]["ref"].as_str().unwrap_or_default(), "greeting.txt");
    ensure!(greeting.as_deref() == Some(b"hello\n"), "the greeting is {greeting:?}");
    Ok(hosted)
}
