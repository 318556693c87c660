//! One workflow's outputs, a twin, and a checkout for the agent.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use awl_github::{Client, Host, Patience};
use awl_outputs::{Applied, Clearance, Desk, Handover, Outputs, Policy, Ran, Reach, Refusal, Run, Session, Workspace};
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

/// The repository is private, so that reads need their permissions too.
pub(crate) const WORLD: &str = r#"
visibility: private
collaborators: {maintainer: write, helper: write}
teams: {core: [helper]}
milestones: [v1, v2]
issue-fields: {Priority: [High, Low], Points: number}
projects: [{title: Roadmap, fields: {Status: [Todo, Done], Due: date}}]
releases: [{tag: v1.0, body: Notes.}]
alerts: [{kind: code-scanning}]
repositories: [octo/other]
files:
  README.md: "Demo\n"
  src/lib.rs: "fn one() {}\n"
  src/old.rs: "fn old() {}\n"
  tests/one.rs: "fn setup() {}\n#[test]\nfn one() {\n    assert!(true);\n}\n"
  .github/workflows/worker.yml: "on: {workflow_dispatch: {inputs: {topic: {}}}}\n"
branches: {next: {files: {next.txt: "next\n"}}}
issues:
  - {number: 7, author: newcomer, title: "[bot] Crash", body: It panics., labels: [bug], assignees: [helper], comments: [Me too.]}
  - {number: 8, author: newcomer, title: Another}
pull-requests:
  - number: 9
    author: helper
    title: Add two
    head: feature
    draft: true
    files: {src/lib.rs: "fn one() {}\nfn two() {}\n"}
    reviews:
      - {author: maintainer, body: Hm., comments: [{path: src/lib.rs, line: 2, body: Why?}]}
      - {author: "github-actions[bot]", state: CHANGES_REQUESTED, body: Not yet.}
  - {number: 10, author: helper, title: Ready, head: ready, base: next, files: {ready.txt: "yes\n"}, checks: {build: success}}
discussions:
  - {number: 11, author: newcomer, title: Idea, body: What if?, category: Ideas}
runs: [{id: 50, workflow: ci.yml, event: pull_request, pull-request: 9, conclusion: action_required}]
"#;

pub(crate) struct Bench {
    pub(crate) twin: Twin,
    pub(crate) run: Run,
    pub(crate) desk: Desk,
    scratch: tempfile::TempDir,
    permissions: Permissions,
    /// How many writes the twin had seen when they were last listed.
    listed: std::cell::Cell<usize>,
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
        Self { twin, run, desk, scratch, permissions, listed }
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
        let github = client(&self.twin, &self.permissions);
        run.allow_mentions(handover, &github, &recorder).await;
        let mut session = Session::new(&run, github, &recorder, &record);
        session.settle = Duration::ZERO;
        let applied = session.apply(handover, clearance).await;
        session.close().await;
        applied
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

    pub(crate) fn graphql(&self, query: &str) -> Json {
        let admin = awl_twin::Grant::admin("maintainer");
        self.twin.call(&admin, "POST", "/graphql", &json!({ "query": query })).expect("a valid query")["data"].take()
    }
}

fn client(twin: &Twin, permissions: &Permissions) -> Client {
    let patience = Patience { backoff: Duration::ZERO, ..Patience::default() };
    Client::new(Host::from_api_url(twin.url()).expect("an address"))
        .with_token(&twin.job_token(permissions))
        .with_patience(patience)
}
