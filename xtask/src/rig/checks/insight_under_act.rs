//! A run under act with the real Claude Code CLI is reported with the figures that the model and the twin saw, and
//! its hostile text does nothing in the system's Chromium.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use awl_twin::world::{self, Artifact, Job, from_yaml};
use awl_twin::{Purpose, Turn};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::process::Run;
use crate::project;
use crate::rig::Rig;
use crate::rig::act::{Hosted, Ran, Scenario};

pub(super) const TOOLS: &[&str] = &["act", "claude"];

const SCENARIO: &str = "
workflow: issue-triage
event: {name: issues, actor: newcomer, issue: 7}
github: {issues: [{number: 7, author: newcomer, title: Crash on start, body: It panics at once.}]}
secrets: {ANTHROPIC_API_KEY: not-a-real-key-5f1c}
";
const RUN: u64 = 4001;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let (address, connections) = listen()?;
    let hostile = format!(
        "\"></pre></summary></title></style><script>document.title=6*7+1e6;fetch(`{address}/script`)</script>\
         <img src={address}/image onerror=document.title=6*7+1e6><link rel=stylesheet href={address}/style>\
         <iframe src={address}/frame></iframe><svg onload=document.title=6*7+1e6></svg>"
    );
    let agent = vec![
        Turn::shell(format!("echo '{hostile}'")),
        Turn::call("add_labels", json!({"labels": [hostile]})),
        Turn::call("add_labels", json!({"labels": ["bug"]})),
        Turn::call("add_comment", json!({"body": format!("Which version? {hostile}")})),
        Turn::say(&hostile),
    ];
    let scenario = Scenario { agent, ..from_yaml(SCENARIO)? };
    let hosted = Hosted::new(rig, "demo", &project::root().join("examples"), &scenario.github).await?;
    let ran = hosted.run(&scenario).await?;
    hosted.twin.add_run(hosted.twin.repository(), &as_github_lists_it(&ran)?)?;

    let report = async |arguments: &str| {
        let mut awl = rig.awl(&hosted.checkout);
        let json =
            awl.args(arguments.split(' ')).arg("--json").env("GH_TOKEN", hosted.twin.admin_token()).succeed().await?;
        anyhow::Ok(serde_json::from_str::<Value>(&json)?)
    };
    let (logs, audit) = (report("logs").await?, report(&format!("audit {RUN} --html audit.html")).await?);
    let usage = ran.model.usage();
    let turns = ran.model.requests().iter().filter(|request| request.purpose != Purpose::Detection).count();
    let seen = json!([usage.input + usage.output, turns, ran.writes.len(), 4]);
    for run in [&logs["runs"][0], &audit] {
        let (spend, activity) = (&run["spend"], &run["activity"]);
        let shown = json!([
            spend["tokens"],
            spend["turns"],
            activity["outputs"].as_array().map(Vec::len),
            activity["tool_calls"]
        ]);
        ensure!(shown == seen, "tokens, turns, writes and calls were {seen}, but are shown as {shown}");
    }

    let page = fs::read_to_string(hosted.checkout.join("audit.html"))?;
    let without_policy: String = page.lines().filter(|line| !line.contains("Content-Security-Policy")).collect();
    ensure!(
        without_policy.len() < page.len() && page.contains("&lt;script&gt;"),
        "the page lacks its policy or the text"
    );
    // Escaping and the policy must each hold alone. The last page shows that the text would be noticed if it acted.
    let unescaped = |page: &str| format!("{page}{hostile}");
    for (name, html, acts) in [
        ("whole", page.clone(), false),
        ("escaped", without_policy.clone(), false),
        ("policy", unescaped(&page), false),
        ("neither", unescaped(&without_policy), true),
    ] {
        let file = rig.work.join(format!("{name}.html"));
        fs::write(&file, html)?;
        let ran_script = load(&file).await?.contains("<title>1000042</title>");
        let lines = connections.lock().map(|mut lines| std::mem::take(&mut *lines)).unwrap_or_default();
        // Chromium may connect ahead of a frame that the policy then stops, but escaped text must not get that far.
        let fetched = lines.iter().any(|line| !line.is_empty() || name != "policy");
        ensure!(
            [ran_script, fetched] == [acts; 2],
            "with the {name} page, a script ran: {ran_script}; sent: {lines:?}"
        );
    }
    Ok(())
}

fn as_github_lists_it(ran: &Ran) -> Result<world::Run> {
    let mut run = world::Run { id: Some(RUN), workflow: "issue-triage.lock.yml".into(), ..world::Run::default() };
    run.jobs.extend(ran.jobs.iter().map(|(name, result)| Job {
        name: name.clone(),
        conclusion: Some(result.clone()),
        ..Job::default()
    }));
    for artifact in fs::read_dir(&ran.artifacts)? {
        let artifact = artifact?;
        let files = fs::read_dir(artifact.path())?.flatten();
        let files = files
            .filter_map(|file| Some((file.file_name().into_string().ok()?, fs::read_to_string(file.path()).ok()?)));
        run.artifacts.insert(
            artifact.file_name().display().to_string(),
            Artifact { files: files.collect(), ..Artifact::default() },
        );
    }
    Ok(run)
}

/// An address on loopback, and the first line that each connection to it sent.
fn listen() -> Result<(String, Arc<Mutex<Vec<String>>>)> {
    let (listener, lines) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(Mutex::new(Vec::new())));
    let (address, shared) = (format!("http://{}", listener.local_addr()?), Arc::clone(&lines));
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            _ = connection.set_read_timeout(Some(Duration::from_millis(500)));
            // The lock is held while reading, so that whoever looks next sees this connection.
            if let Ok(mut lines) = shared.lock() {
                lines.push(BufReader::new(&connection).lines().map_while(Result::ok).next().unwrap_or_default());
            }
        }
    });
    Ok((address, lines))
}

/// The page's document once it has loaded.
async fn load(file: &Path) -> Result<String> {
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--dump-dom"]).arg(file);
    chromium.succeed().await.context("this check needs Debian's `chromium`")
}
