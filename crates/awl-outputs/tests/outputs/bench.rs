//! One workflow's outputs, a twin, and a checkout for the agent.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use awl_github::{Client, Host, Patience};
use awl_outputs::{
    Applied, Cause, Clearance, Desk, Handover, Outputs, Policy, Ran, Reach, Refusal, Run, Session, Workspace,
};
use awl_policy::{BoxFuture, Identity, Level, Permissions, Reply, RunContext, Toolset};
use awl_record::Recorder;
use awl_text::Redactor;
use awl_twin::world::from_yaml;
use awl_twin::{Twin, World};
use serde_json::{Value as Json, json};
use tokio::io::AsyncWriteExt;

pub(crate) const REPO: &str = "octo/demo";
pub(crate) const ON_ISSUE: &str = "{name: issues, action: opened, issue: 7}";
pub(crate) const ON_PULL: &str = "{name: pull_request, action: opened, pull-request: 9}";
pub(crate) const ON_DISCUSSION: &str = "{name: discussion, action: created, discussion: 11}";
pub(crate) const ON_DEMAND: &str = "workflow_dispatch";
/// A person's token, which the twin knows.
pub(crate) const PERSONAL: &str = "personal-token";

pub(crate) const WORLD: &str = include_str!("world.yml");

pub(crate) struct Bench {
    pub(crate) twin: Twin,
    pub(crate) run: Run,
    pub(crate) desk: Desk,
    scratch: tempfile::TempDir,
    permissions: Permissions,
    /// How many writes the twin had seen when they were last listed.
    listed: std::cell::Cell<usize>,
    /// What the latest writing job printed.
    pub(crate) log: std::cell::RefCell<String>,
}

/// Runs programs in the test's own checkout.
struct Folder(PathBuf);

impl Workspace for Folder {
    fn run<'a>(&'a self, command: &'a [&'a str], input: Vec<u8>, limit: usize) -> BoxFuture<'a, Result<Ran, String>> {
        Box::pin(async move {
            let mut program = tokio::process::Command::from(program(command[0], &self.0));
            program.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = program.spawn().map_err(|error| error.to_string())?;
            let mut stdin = child.stdin.take().expect("it is piped");
            let (_, output) = tokio::join!(async move { stdin.write_all(&input).await }, child.wait_with_output());
            let output = output.expect("the program ends");
            if output.stdout.len() > limit {
                return Err(format!("it is over the limit of {limit} bytes"));
            }
            let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
            Ok(Ran { succeeded: output.status.success(), stdout: output.stdout, stderr })
        })
    }
}

fn program(name: &str, folder: &std::path::Path) -> std::process::Command {
    let mut command = std::process::Command::new(name);
    command
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("HOME", folder);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Agent").env(format!("GIT_{role}_EMAIL"), "agent@example.com");
        command.env(format!("GIT_{role}_DATE"), "2026-01-01T00:00:00Z");
    }
    command
}

impl Bench {
    pub(crate) fn new(outputs: &str, event: &str) -> Self {
        Self::with_world(outputs, event, WORLD)
    }

    pub(crate) fn with_world(outputs: &str, event: &str, world: &str) -> Self {
        let twin = Twin::start(&World::parse(world).expect("a valid world")).expect("the twin starts");
        twin.accept_token(PERSONAL, awl_twin::Grant::admin("maintainer"));
        let delivery = twin.deliver(&from_yaml(event).expect("a valid event")).expect("the event happens");
        let outputs: Outputs = from_yaml(outputs).expect("valid outputs");
        let permissions = outputs.permissions(&Reach::of_events([delivery.name.as_str()]));
        let workflow = Identity { id: "job".into(), name: "Job".into(), ..Identity::default() };
        let context = RunContext {
            repository: REPO.parse().expect("a name"),
            run_id: 100,
            attempt: 1,
            actor: delivery.actor,
            event_name: delivery.name,
            event: delivery.payload,
            sha: delivery.sha,
            git_ref: delivery.git_ref,
            server_url: twin.url().into(),
            ..RunContext::default()
        };
        let run = Run::new(&Policy { workflow, outputs, ..Policy::default() }, context, Redactor::default());
        let scratch = tempfile::tempdir().expect("a scratch folder");
        std::fs::create_dir(scratch.path().join("work")).expect("a workspace");
        let desk = Self::desk(&twin, &run, &scratch);
        let listed = twin.writes().len().into();
        Self { twin, run, desk, scratch, permissions, listed, log: <_>::default() }
    }

    fn desk(twin: &Twin, run: &Run, scratch: &tempfile::TempDir) -> Desk {
        let workspace = Arc::new(Folder(scratch.path().join("work")));
        Desk::new(run.clone(), client(twin, &Permissions::all(Level::Read)), workspace, Recorder::default())
    }

    /// Starts the agent afresh, in a later attempt or another run.
    pub(crate) fn restart(&mut self, run_id: u64, attempt: u32) {
        (self.run.context.run_id, self.run.context.attempt) = (run_id, attempt);
        self.desk = Self::desk(&self.twin, &self.run, &self.scratch);
    }

    /// Ends the first attempt of the run, and starts the agent afresh in a second.
    pub(crate) fn rerun_all_jobs(&mut self) {
        let job =
            json!({ "name": "safe_outputs", "attempt": 1, "steps": { "Write": "success" }, "log": *self.log.borrow() });
        let run =
            awl_syntax::Config::from_json(&json!({ "id": 100, "attempt": 2, "jobs": [job] })).expect("a valid run");
        self.twin.add_run(REPO, &run).expect("the run is new");
        self.restart(100, 2);
    }

    /// Clones the twin's repository into the workspace, with these options.
    pub(crate) fn checkout(&self, options: &str) -> &Self {
        let source = self.twin.git_dir(REPO).expect("the repository is on disk");
        self.shell(&format!("git clone -q {options} 'file://{}' .", source.display()));
        self
    }

    pub(crate) fn shell(&self, script: &str) -> String {
        let output =
            program("sh", &self.scratch.path().join("work")).args(["-ec", script]).output().expect("sh starts");
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// `arguments` is YAML.
    pub(crate) async fn call(&self, tool: &str, arguments: &str) -> Reply {
        self.desk.call(tool, from_yaml(arguments).expect("valid arguments")).await
    }

    pub(crate) async fn propose(&self, tool: &str, arguments: &str) -> String {
        let reply = self.call(tool, arguments).await;
        assert!(reply.ok, "{tool} {arguments}: {}", reply.text);
        reply.text
    }

    pub(crate) async fn refusal(&self, tool: &str, arguments: &str) -> String {
        let reply = self.call(tool, arguments).await;
        assert!(!reply.ok, "{tool} {arguments}: {}", reply.text);
        self.plain(reply.text.trim_start_matches("Not recorded: "))
    }

    pub(crate) fn record(&self) -> PathBuf {
        self.scratch.path().join("record")
    }

    pub(crate) fn handover(&self) -> Handover {
        self.desk.finish(&self.record(), None).expect("the proposals are saved")
    }

    pub(crate) async fn write(&self, handover: &Handover, clearance: &Clearance) -> Result<Applied, Refusal> {
        let (mut run, recorder, record) = (self.run.clone(), Recorder::default(), self.record());
        let github = self.job_client();
        run.allow_mentions(handover, github.clone(), &recorder).await;
        let mut session = Session::new(&run, github, &recorder, &record);
        (session.settle, session.keeps_tally) = (Duration::ZERO, true);
        let applied = session.apply(handover, clearance).await;
        session.close().await;
        self.log.replace(recorder.events().iter().filter_map(|event| Some(event.line()? + "\n")).collect());
        applied
    }

    /// Reports a failed run, as the last job does.
    pub(crate) async fn report_failure(&self, cause: Cause) {
        let (recorder, record) = (Recorder::default(), self.record());
        let session = Session::new(&self.run, self.job_client(), &recorder, &record);
        session.report_failure(cause, "It failed.").await.expect("the report is written");
    }

    pub(crate) fn job_client(&self) -> Client {
        client(&self.twin, &self.permissions)
    }

    /// Applies the proposals, and says what became of each and what GitHub was sent.
    pub(crate) async fn apply(&self) -> String {
        self.apply_under(&Clearance::Clean).await
    }

    pub(crate) async fn apply_under(&self, clearance: &Clearance) -> String {
        let applied = self.write(&self.handover(), clearance).await.expect("the proposals keep to the Policy");
        let mut report = String::new();
        for receipt in &applied.receipts {
            let notes: String = receipt.notes.iter().map(|note| format!("\n  ({note})")).collect();
            writeln!(report, "{}: {}{notes}", receipt.status.word(), receipt.summary.trim()).expect("a string");
        }
        self.plain(&(report + &self.new_writes().iter().map(|write| format!("  {write}\n")).collect::<String>()))
    }

    /// The writes since this was last called. Storing a git object changes nothing, and is left out.
    pub(crate) fn new_writes(&self) -> Vec<String> {
        let all = self.twin.writes();
        let new = all[self.listed.replace(all.len())..].iter();
        let new = new.filter(|write| {
            !["blobs", "trees", "commits"].iter().any(|kind| write.path.ends_with(&format!("/git/{kind}")))
        });
        new.map(|write| match write.body["query"].as_str() {
            Some(query) => query.split('(').next().unwrap_or_default().to_owned(),
            None => format!("{} {}", write.method, write.path.trim_start_matches("/repos/octo/demo/")),
        })
        .collect()
    }

    /// Without what differs from one run of a test to the next.
    pub(crate) fn plain(&self, text: &str) -> String {
        let ids = regex::Regex::new(r"\b[0-9a-f]{40,64}\b|(so_|[.-])[0-9a-f]{6,12}\b").expect("a valid pattern");
        ids.replace_all(&text.replace(self.twin.url(), "https://github.com"), "$1…").into_owned()
    }

    pub(crate) fn get(&self, path: &str) -> Json {
        self.twin.get(&format!("/repos/{REPO}/{path}")).expect("it exists")
    }

    pub(crate) fn body(&self, path: &str) -> String {
        self.plain(self.get(path)["body"].as_str().unwrap_or_default())
    }

    /// The body of the latest write to a path that ends like this.
    pub(crate) fn sent(&self, path: &str) -> Json {
        self.twin.writes().into_iter().rfind(|write| write.path.ends_with(path)).expect("it was sent").body
    }
}

/// The settings of a GitHub App that the twin accepts.
pub(crate) fn app() -> Json {
    static KEY: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).expect("a key").serialize_pem()
    });
    json!({ "client-id": "1", "private-key": *KEY })
}

fn client(twin: &Twin, permissions: &Permissions) -> Client {
    let patience = Patience { backoff: Duration::ZERO, ..Patience::default() };
    Client::new(Host::from_api_url(twin.url()).expect("an address"))
        .with_token(&twin.job_token(permissions))
        .with_patience(patience)
}
