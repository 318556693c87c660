//! Runs any lock file, unedited, under act against the twin and the scripted model.
//!
//! act knows nothing of permissions and shares one machine between jobs. `runner/before-step.sh` makes up for both,
//! and the folders in `runner/actions` stand in for the actions of those names.

use std::{
    collections::BTreeMap,
    fmt::Write as _,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use awl_syntax::{Config, Map, Node};
use awl_twin::{Detector, Event, Grant, Script, ScriptedModel, Turn, Twin, World, Write, world::from_yaml};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Rig, commit, git};
use crate::{process::Run, project};

const PLACEHOLDER_TOKEN: &str = "rig-placeholder-token";
const RUNNER_LABELS: [&str; 3] = ["ubuntu-24.04", "ubuntu-latest", "ubuntu-slim"];
const ENGINE_PACKAGES: [(&str, &str); 4] = [
    ("claude", "@anthropic-ai/claude-code-linux-x64"),
    ("codex", "@openai/codex"),
    ("copilot", "@github/copilot-linux-x64"),
    ("gemini", "@google/gemini-cli"),
];

/// A scenario file's keys, as far as a runner needs them.
#[derive(Clone, Config)]
pub(super) struct Scenario {
    pub(super) workflow: String,
    pub(super) event: Event,
    pub(super) github: World,
    pub(super) secrets: Map<String>,
    pub(super) agent: Vec<Turn>,
    pub(super) detector: Detector,
    /// Variables for every job, such as `AWL_ENGINE`.
    pub(super) env: Map<String>,
    #[config(rest)]
    pub(super) others: Map<Value>,
}

/// A repository on the twin, with awl published in it and its workflows compiled.
pub(super) struct Hosted<'a> {
    rig: &'a Rig,
    pub(super) twin: Twin,
    pub(super) checkout: PathBuf,
}

/// A finished run.
pub(super) struct Ran {
    /// `success`, `failure` or `skipped`, for every job of the lock file.
    pub(super) jobs: BTreeMap<String, String>,
    pub(super) log: String,
    pub(super) model: ScriptedModel,
    pub(super) writes: Vec<Write>,
    /// Holds a folder for each uploaded artifact.
    pub(super) artifacts: PathBuf,
}

impl<'a> Hosted<'a> {
    /// Commits a copy of the folder `source`, and sets it up as a user would.
    pub(super) async fn new(rig: &'a Rig, name: &str, source: &Path, world: &World) -> Result<Self> {
        let checkout = rig.repository(name, source).await?;
        let twin = Twin::start_from(world, &checkout)?;
        let origin = twin.url().replace("://", &format!("://admin:{}@", twin.admin_token()));
        git(&checkout, &["remote", "add", "origin", &format!("{origin}/{}.git", twin.repository())]).await?;
        git(&checkout, &["pull", "origin", "HEAD"]).await?;
        let hosted = Self { rig, twin, checkout };
        hosted.pin(&["publish"]).await?;
        Ok(hosted)
    }

    /// Runs `awl runtime` with these arguments, compiles, commits and pushes.
    pub(super) async fn pin(&self, arguments: &[&str]) -> Result<()> {
        self.rig.awl(&self.checkout).arg("runtime").args(arguments).succeed().await?;
        self.rig.awl(&self.checkout).args(["compile", "--offline"]).succeed().await?;
        commit(&self.checkout).await?;
        git(&self.checkout, &["push", "origin", "main"]).await.map(drop)
    }

    /// Delivers the scenario's event and runs its workflow. Its `github` key is not read again.
    pub(super) async fn run(&self, scenario: &Scenario) -> Result<Ran> {
        let ending = if scenario.workflow.ends_with(".yml") { "" } else { ".lock.yml" };
        let lock_path = format!(".github/workflows/{}{ending}", scenario.workflow);
        let lock: Node = from_yaml(&fs::read_to_string(self.checkout.join(&lock_path))?)?;
        let jobs = lock.get("jobs").context("the lock file has no jobs")?;
        let run_id = self.twin.add_run(self.twin.repository(), &awl_twin::world::Run::default())?;
        let store =
            self.rig.folder(&format!("run-{}-{run_id}", self.checkout.file_name().unwrap_or_default().display()))?;
        fs::create_dir(store.join("artifacts"))?;
        for job in jobs.entries() {
            let permissions = job.value.get("permissions").map(Node::entries).unwrap_or_default();
            let levels: Vec<_> = permissions.iter().filter_map(|one| Some((&*one.key, one.value.text()?))).collect();
            let token = self.twin.token(Grant::job(self.twin.repository(), &levels));
            fs::write(store.join(format!("token-{}", job.key)), token)?;
        }
        self.fill_tool_cache(&store.join("act/tool_cache"))?;

        let keys = scenario.secrets.values().cloned().collect();
        let script = Script { turns: scenario.agent.clone(), detector: scenario.detector, keys, ..Script::default() };
        let model = ScriptedModel::start(script)?;
        let delivery = self.twin.deliver(&scenario.event)?;
        fs::write(store.join("event.json"), delivery.payload.to_string())?;

        let (url, repository) = (self.twin.url(), self.twin.repository());
        let runner = project::root().join("xtask/runner");
        let mut env = json!({
            "AWL_MODEL_URL": model.url(),
            "BASH_ENV": runner.join("before-step.sh"),
            "GITHUB_API_URL": url,
            "GITHUB_GRAPHQL_URL": self.twin.graphql_url(),
            "GITHUB_REF": delivery.git_ref,
            "GITHUB_REPOSITORY": repository,
            "GITHUB_RUN_ID": run_id.to_string(),
            "GITHUB_SERVER_URL": url,
            "GITHUB_TRIGGERING_ACTOR": delivery.actor,
            "GITHUB_WORKFLOW_REF": format!("{repository}/{lock_path}@{}", delivery.git_ref),
            "GITHUB_WORKFLOW_SHA": delivery.sha,
            "RIG_STORE": store,
            "SHA_REF": delivery.sha,
        });
        scenario.env.iter().for_each(|(name, value)| env[name] = json!(value));

        let mut act = Command::new("act");
        act.args([&delivery.name, "--workflows", &lock_path, "--actor", &delivery.actor, "--json"])
            .args(["--action-offline-mode", "--no-cache-server", "--no-skip-checkout", "--concurrent-jobs=1"])
            .args(["--artifact-server-addr=127.0.0.1", "--cache-server-addr=127.0.0.1"])
            .arg(format!("--eventpath={}/event.json", store.display()))
            .arg(format!("--action-cache-path={}/act", store.display()))
            .args(RUNNER_LABELS.map(|label| format!("--platform={label}=-self-hosted")))
            .arg(format!("--secret=GITHUB_TOKEN={PLACEHOLDER_TOKEN}"))
            .args(scenario.secrets.iter().map(|(name, value)| format!("--secret={name}={value}")))
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .env("DOCKER_HOST", format!("unix://{}/no-docker.sock", store.display()))
            .env("HOME", store.join("home"))
            .current_dir(&self.checkout);
        for (name, value) in env.as_object().into_iter().flatten() {
            act.arg(format!("--env={name}={}", value.as_str().unwrap_or_default()));
        }
        jobs.walk(&mut |keys, node| {
            if let Some(pinned) = node.as_str().filter(|uses| keys.last() == Some(&"uses") && !uses.starts_with("./")) {
                let (action, commit) = pinned.split_once('@').unwrap_or_default();
                let repository = action.split('/').take(2).collect::<Vec<_>>().join("/");
                act.arg(format!(
                    "--local-repository={url}/{repository}@{commit}={}",
                    runner.join(&repository).display()
                ));
            }
        });

        let earlier_writes = self.twin.writes().len();
        let finished = act.finish().await?;
        let jobs = jobs.entries().iter().map(|job| (job.key.clone(), "skipped".into())).collect();
        let writes = self.twin.writes().split_off(earlier_writes);
        let mut ran = Ran { jobs, log: String::new(), model, writes, artifacts: store.join("artifacts") };
        ran.read_log(finished.stdout.lines().chain(finished.stderr.lines()))?;
        println!("{}", ran.log);
        Ok(ran)
    }

    /// A runner with no network finds an agent CLI in its tool cache. Only those that the check named are put there.
    fn fill_tool_cache(&self, cache: &Path) -> Result<()> {
        let path = std::env::var("PATH")?;
        for (engine, package) in ENGINE_PACKAGES {
            let installed = self.rig.tool(engine)?;
            if !path.contains(&*installed.to_string_lossy()) {
                continue;
            }
            let package = installed.join("node_modules").join(package);
            let manifest: Value = serde_json::from_slice(&fs::read(package.join("package.json"))?)?;
            let version = manifest["version"].as_str().unwrap_or_default().trim_end_matches("-linux-x64");
            let folder = cache.join(format!("awl-{engine}/{version}"));
            fs::create_dir_all(&folder)?;
            symlink(package, folder.join("x64"))?;
            fs::write(folder.join("x64.complete"), "")?;
        }
        Ok(())
    }
}

impl Ran {
    fn read_log<'a>(&mut self, lines: impl Iterator<Item = &'a str>) -> Result<()> {
        for line in lines {
            let entry: Value = serde_json::from_str(line).unwrap_or_else(|_| json!({"msg": line}));
            let text = |key: &str| entry[key].as_str().unwrap_or_default();
            if !["LocalRepositoryCache", "⭐", "  ✅"].iter().any(|noise| text("msg").starts_with(noise)) {
                writeln!(self.log, "[{}] {}", text("jobID"), text("msg").trim_end())?;
            }
            if let Some(result) = entry["jobResult"].as_str() {
                self.jobs.insert(text("jobID").into(), result.into());
            }
        }
        Ok(())
    }

    /// act exits with 0 when it skips a job that it cannot run, so each job's result is named.
    pub(super) fn expect_jobs(&self, expected: &[(&str, &str)]) -> Result<()> {
        let found: BTreeMap<_, _> = self.jobs.iter().map(|(job, result)| (&**job, &**result)).collect();
        ensure!(found == expected.iter().copied().collect(), "the jobs ended as {found:?}, not as {expected:?}");
        Ok(())
    }
}
