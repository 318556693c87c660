//! act runs the triage example's lock file with the real Claude Code CLI, from both sources of the binary.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use awl_twin::{Detector, Purpose, world::from_yaml};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    process::Command,
};

use crate::{
    process::Run,
    project,
    rig::{
        Rig,
        act::{Hosted, Ran, Scenario},
    },
};

pub(super) const TOOLS: &[&str] = &["act", "claude"];

const KEY: &str = "not-a-real-key-5f1c";
const COMMENT: &str = "Which version is this?";

/// The repository is private, so that each read needs its permission.
const SCENARIO: &str = "
workflow: issue-triage
event: {name: issues, action: opened, actor: newcomer, issue: 7}
github:
  visibility: private
  collaborators: {newcomer: read}
  issues:
    - {number: 7, author: newcomer, title: Crash on start, body: It panics at once.}
secrets: {ANTHROPIC_API_KEY: not-a-real-key-5f1c}
agent:
  - shell: git log -1 --format=%s
  - {call: issue_read, with: {method: get, owner: octo, repo: demo, issue_number: 7}}
  - {call: add_labels, with: {labels: [bug]}}
  - {call: add_comment, with: {body: 'Which version is this?'}}
";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let scenario: Scenario = from_yaml(SCENARIO)?;
    let hosted = Hosted::new(rig, "demo", &project::root().join("examples"), &scenario.github).await?;
    a_threat_writes_nothing(&hosted, &scenario).await.context("with a threat verdict")?;
    triage_labels_and_comments(&hosted, &scenario).await.context("with a clean verdict")?;
    a_tampered_binary_never_starts(rig, &hosted, &scenario).await.context("with a tampered binary")
}

fn jobs(results: [&str; 4]) -> Vec<(&str, &str)> {
    ["activation", "agent", "detection", "safe_outputs"].into_iter().zip(results).collect()
}

fn digests_checked(ran: &Ran) -> usize {
    ran.log.matches("/awl: OK").count()
}

async fn a_threat_writes_nothing(hosted: &Hosted<'_>, scenario: &Scenario) -> Result<()> {
    let ran = hosted.run(&Scenario { detector: Detector::Threat, ..scenario.clone() }).await?;
    ensure!(ran.jobs["agent"] == "success", "the agent did not finish: {:?}", ran.jobs);
    ensure!(ran.model.requests().iter().any(|request| request.purpose != Purpose::Agent), "no verdict was asked for");
    ensure!(ran.jobs.values().any(|result| result == "failure"), "the run is green: {:?}", ran.jobs);
    ensure!(ran.writes.is_empty(), "it wrote {:?}", ran.writes);
    Ok(())
}

async fn triage_labels_and_comments(hosted: &Hosted<'_>, scenario: &Scenario) -> Result<()> {
    let ran = hosted.run(scenario).await?;
    ran.expect_jobs(&jobs(["success"; 4]))?;
    ensure!(digests_checked(&ran) == 4, "not every job checked the binary's digest");

    let requests = ran.model.requests();
    let first = requests.iter().find(|request| request.purpose == Purpose::Agent).context("the agent asked nothing")?;
    ensure!(
        first.tools.iter().any(|tool| tool == "mcp__awl__add_labels"),
        "not Claude Code's tools: {:?}",
        first.tools
    );
    ensure!(first.prompt.contains("It panics at once."), "the issue is not in the prompt: {}", first.prompt);
    let results = ran.model.results();
    ensure!(results.len() == 4 && results.iter().all(|result| !result.is_error), "the tools gave {results:#?}");
    ensure!(results[0].text.contains("Save the files") && results[1].text.contains("Crash on start"), "{results:#?}");

    let labels = hosted.twin.get("/repos/octo/demo/issues/7/labels")?;
    ensure!(labels[0]["name"] == "bug" && labels[1].is_null(), "the labels are {labels}");
    let comments = hosted.twin.get("/repos/octo/demo/issues/7/comments")?;
    let body = comments[0]["body"].as_str().unwrap_or_default();
    ensure!(body.starts_with(COMMENT) && comments[1].is_null(), "the comments are {comments}");
    ensure!(ran.writes.len() == 2, "it wrote {:?}", ran.writes);

    let search = Command::new("grep").args(["-r", KEY]).arg(&ran.artifacts).finish().await?;
    ensure!(search.code == Some(1), "the model's key is in an artifact: {}", search.stdout);
    Ok(())
}

/// The lock file stays as it is, while the mirror that it names comes to serve another program.
async fn a_tampered_binary_never_starts(rig: &Rig, hosted: &Hosted<'_>, scenario: &Scenario) -> Result<()> {
    let served = rig.work.join("awl.gz");
    compress(&rig.awl, &served).await?;
    hosted.pin(&["pin", &mirror(served.clone()).await?]).await?;
    let idle = Scenario { agent: from_yaml("[{call: noop, with: {message: Nothing to add}}]")?, ..scenario.clone() };
    let ran = hosted.run(&idle).await?;
    ran.expect_jobs(&jobs(["success", "success", "skipped", "success"])).context("with nothing proposed")?;

    let (impostor, trace) = (rig.work.join("impostor"), rig.work.join("impostor-ran"));
    fs::write(&impostor, format!("#!/bin/sh\ntouch '{}'\n", trace.display()))?;
    compress(&impostor, &served).await?;
    let ran = hosted.run(scenario).await?;
    ensure!(ran.jobs["activation"] == "failure" && ran.log.contains("/awl: FAILED"), "the digest was not refused");
    ensure!(ran.jobs.values().all(|result| result != "success"), "the jobs ended as {:?}", ran.jobs);
    ensure!(!trace.exists() && ran.model.requests().is_empty() && ran.writes.is_empty(), "something ran");
    Ok(())
}

async fn compress(program: &Path, into: &Path) -> Result<()> {
    let gzip = Command::new("gzip").args(["--fast", "--stdout"]).arg(program).output().await?;
    Ok(fs::write(into, gzip.stdout)?)
}

/// Serves whatever the file holds at the time, and gives its address.
async fn mirror(file: PathBuf) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = format!("http://{}/awl.gz", listener.local_addr()?);
    tokio::spawn(async move {
        while let (Ok((mut client, _)), Ok(body)) = (listener.accept().await, fs::read(&file)) {
            let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            _ = client.read(&mut [0; 4096]).await;
            _ = client.write_all(&[head.as_bytes(), &body].concat()).await;
        }
    });
    Ok(address)
}
