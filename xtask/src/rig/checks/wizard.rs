//! `awl add-wizard`, answered key by key in a real terminal, from an empty repository to a dispatched run.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use awl_twin::{Twin, World, world};
use tokio::process::Command;

use crate::{
    process::Run,
    project,
    rig::{Rig, git},
};

pub(super) const TOOLS: &[&str] = &[];

const KEY: &str = "not-a-real-key-90d2";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let twin = Twin::start(&World::default())?;
    twin.add_repository(&world::from_yaml("octo/kit")?, Some(&project::root().join("examples")))?;
    git(&rig.work, &["clone", &format!("{}/octo/demo.git", twin.url()), "demo"]).await?;
    let wizard = r#""$0" add-wizard octo/kit/daily-status; echo "ended with $?"; exec cat"#;
    let mut tmux = Command::new("tmux");
    tmux.args(["new-session", "-d", "-x", "160", "-y", "200", "sh", "-c", wizard]).arg(&rig.awl);
    tmux.current_dir(rig.work.join("demo")).env("GH_TOKEN", twin.admin_token()).succeed().await?;

    let screen = wait_for("Which engine should run it?").await?;
    let selected = screen.lines().position(|line| line.starts_with('>')).unwrap_or_default();
    let wanted = screen.lines().position(|line| line.trim_start_matches(['>', ' ']) == "codex").unwrap_or_default();
    press(&vec![if wanted < selected { "Up" } else { "Down" }; wanted.abs_diff(selected)]).await?;
    press(&["Enter"]).await?;
    let screen = wait_for("Install it?").await?;
    ensure!(screen.contains("create-issue"), "it did not say what the workflow may write:\n{screen}");
    ensure!(twin.writes().is_empty(), "it wrote before it asked: {:?}", twin.writes());
    press(&["Enter"]).await?;
    wait_for("OPENAI_API_KEY for octo/demo").await?;
    press(&[KEY, "Enter"]).await?;
    for question in ["Open a pull request?", "Merge it now?", "Run daily-status now?"] {
        wait_for(question).await?;
        press(&["Enter"]).await?;
    }
    wait_for("Started http").await?;

    let runs = twin.get("/repos/octo/demo/actions/workflows/daily-status.lock.yml/runs")?;
    let run = &runs["workflow_runs"][0];
    ensure!(runs["total_count"] == 1 && run["event"] == "workflow_dispatch", "the runs are {runs}");
    twin.advance_run("octo/demo", run["id"].as_u64().unwrap_or_default(), &world::Run::default())?;
    let screen = wait_for("ended with").await?;
    println!("{}", screen.trim_end());
    ensure!(screen.contains("ended with 0") && !screen.contains(KEY), "it failed, or showed the key");
    ensure!(twin.secret(Some("octo/demo"), "OPENAI_API_KEY").as_deref() == Some(KEY), "the secret was not set");

    git(&rig.work.join("demo"), &["pull"]).await?;
    rig.awl(&rig.work.join("demo")).args(["compile", "--check", "--offline"]).succeed().await.map(drop)
}

async fn press(keys: &[&str]) -> Result<()> {
    // A prompt shows its question just before it takes the terminal over.
    tokio::time::sleep(Duration::from_millis(300)).await;
    Command::new("tmux").arg("send-keys").args(keys).succeed().await.map(drop)
}

async fn wait_for(text: &str) -> Result<String> {
    let start = Instant::now();
    loop {
        let screen = Command::new("tmux").args(["capture-pane", "-p", "-J"]).succeed().await?;
        if screen.contains(text) {
            return Ok(screen);
        }
        if screen.contains("ended with") || start.elapsed() > Duration::from_secs(120) {
            bail!("{text:?} never came:\n{}", screen.trim_end());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
