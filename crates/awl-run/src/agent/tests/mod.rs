//! The agent stage on `builtin` with no shell, against the twin and the scripted model.

mod access;
mod daily;
#[cfg(target_os = "linux")]
mod enclosure;
mod limits;

use std::fs;
use std::sync::Arc;

use awl_policy::{Env, Stage, wire};
use awl_record::events::engine::EngineEvent;
use awl_record::{Conclusion, Event};
use awl_syntax::Config;
use awl_twin::{Script, ScriptedModel, Turn, Twin, World};
use serde_json::{Value, json};

use crate::{CancellationToken, Job};

struct Runner {
    twin: Twin,
    model: ScriptedModel,
    env: Env,
    policy: Value,
    folder: tempfile::TempDir,
}

impl Runner {
    fn new(turns: impl IntoIterator<Item = Turn>) -> Self {
        Self::scripted(Script { turns: turns.into_iter().collect(), ..Script::default() })
    }

    fn scripted(script: Script) -> Self {
        let twin =
            Twin::start(&World::from_json(&json!({"repository": "octo/demo", "labels": ["bug"]})).unwrap()).unwrap();
        let (model, folder) = (ScriptedModel::start(script).unwrap(), tempfile::tempdir().unwrap());
        let path = |name: &str| folder.path().join(name).display().to_string();
        fs::create_dir_all(path("temp/awl/record")).unwrap();
        fs::create_dir(path("work")).unwrap();
        fs::write(path("temp/awl/record/prompt.md"), "Do the task.").unwrap();
        fs::write(path("event.json"), "{}").unwrap();
        let variables = [
            ("GITHUB_REPOSITORY", "octo/demo".into()),
            ("GITHUB_RUN_ID", "99".into()),
            ("GITHUB_ACTOR", "octo".into()),
            ("GITHUB_EVENT_NAME", "schedule".into()),
            ("GITHUB_EVENT_PATH", path("event.json")),
            ("GITHUB_SERVER_URL", twin.url().into()),
            ("GITHUB_API_URL", twin.url().into()),
            ("GITHUB_WORKSPACE", path("work")),
            ("RUNNER_TEMP", path("temp")),
            (wire::SHARED, path("shared")),
            (wire::TOKEN, twin.admin_token()),
        ];
        let policy = json!({
            "version": awl_policy::VERSION,
            "workflow": {"id": "demo"},
            "engine": {"id": "builtin", "model": "claude-haiku-4-5", "url": model.url(), "key": "the-real-key"},
            "tools": {"bash": false, "edit": false, "github": false},
            "outputs": {"create-issue": {}},
        });
        Self {
            twin,
            model,
            env: Env(variables.into_iter().map(|(name, value)| (name.into(), value)).collect()),
            policy,
            folder,
        }
    }

    fn job(&self, stage: Stage) -> Job {
        let mut env = self.env.clone();
        env.set(wire::POLICY, self.policy.to_string());
        Job::new(stage, env, Arc::new(|_, _| {}), CancellationToken::new()).unwrap()
    }

    /// Runs the stage, and gives why it failed or why it goes on.
    async fn agent(&self) -> (Result<String, String>, Vec<EngineEvent>) {
        let job = self.job(Stage::Agent);
        let ending = match super::run(&job).await {
            Ok(Conclusion { outcome: None, reason }) => Ok(reason),
            Ok(Conclusion { reason, .. }) => Err(reason),
            Err(error) => Err(error.to_string()),
        };
        let events = job.recorder.events();
        job.finish(Conclusion::proceed("")).unwrap();
        (
            ending,
            events
                .into_iter()
                .filter_map(|event| if let Event::Engine(event) = event { Some(event) } else { None })
                .collect(),
        )
    }
}

#[tokio::test]
async fn instructions_come_from_the_trusted_commit() {
    let mut runner = Runner::new([]);
    let skill: &[u8] = b"---\ndescription: A kept-skill.\n---\n";
    let files = [("AGENTS.md", b"The trusted-rule.".as_slice()), (".github/skills/kept/SKILL.md", skill)];
    let trusted = runner.twin.commit("octo/demo", "main", &files).unwrap();
    runner.env.set("GITHUB_SHA", &trusted);
    let work = runner.folder.path().join("work");
    let checkout =
        [("AGENTS.md", b"A planted-rule.".as_slice()), files[1], (".agents/skills/planted-skill/SKILL.md", b"")];
    for (path, bytes) in checkout.into_iter().chain([(".git/HEAD", [b'1'; 40].as_slice())]) {
        fs::create_dir_all(work.join(path).parent().unwrap()).unwrap();
        fs::write(work.join(path), bytes).unwrap();
    }
    let told = || {
        let request = runner.model.requests().pop().unwrap().body.to_string();
        ["trusted-rule", "kept-skill", "planted-rule", "planted-skill"].map(|mark| request.contains(mark))
    };
    runner.agent().await.0.unwrap();
    assert_eq!(told(), [true, true, false, false]);
    assert_eq!(runner.twin.exchanges().iter().filter(|exchange| exchange.path.contains("/blobs/")).count(), 1);

    // On the trusted commit the checkout counts as it is, with what the author's steps have added.
    fs::write(work.join(".git/HEAD"), &trusted).unwrap();
    runner.agent().await.0.unwrap();
    assert_eq!(told(), [false, true, true, true]);
}

#[tokio::test]
async fn routing_picks_a_model_and_records_why() {
    let answers = [("describe_task".to_owned(), json!({"kind": "coding", "difficulty": "hard"}))].into_iter().collect();
    let mut runner = Runner::scripted(Script { answers, ..Script::default() });
    let choices = ["claude-opus-5", "claude-haiku-4-5", "claude-sonnet-5"];
    runner.policy["engine"] =
        json!({"id": "builtin", "model-routing": {"mode": "balanced", "allowed-models": choices}});
    runner.env.set(wire::MODEL_URL, runner.model.url());
    let (ending, events) = runner.agent().await;
    ending.unwrap();
    let reason = "the task is coding and hard; mode balanced, goal cost".into();
    assert!(events.contains(&EngineEvent::Routed { model: "claude-opus-5?effort=high".into(), reason }), "{events:#?}");
    let called: Vec<_> = runner.model.requests().into_iter().map(|request| request.model).collect();
    assert!(called[0].starts_with("claude-haiku") && called[1..] == ["claude-opus-5"], "{called:?}");
}

#[tokio::test]
async fn named_skills_are_fetched_at_their_commit() {
    let mut runner = Runner::new([Turn::call("open_skill", json!({"name": "lint", "file": "rules.txt"}))]);
    let files = [("all/lint/SKILL.md", b"Lint.".as_slice()), ("all/lint/rules.txt", b"Old rules."), ("README.md", b"")];
    let commit = runner.twin.commit("octo/demo", "main", &files).unwrap();
    runner.twin.commit("octo/demo", "main", &[("all/lint/rules.txt", b"New rules.")]).unwrap();
    for source in [format!("octo/demo@{commit}"), format!("octo/demo/all/lint@{commit}")] {
        runner.policy["engine"]["skills"] = json!([source]);
        runner.agent().await.0.unwrap();
        assert_eq!(runner.model.results()[0].text, "Old rules.");
    }
    runner.policy["engine"]["skills"] = json!([format!("octo/demo/other@{commit}")]);
    assert!(runner.agent().await.0.unwrap_err().starts_with("there is no SKILL.md in"));
}
