use std::sync::Mutex;

use awl_compile::build::{Build, Mode, Outcome};
use awl_compile::remote::Remote;
use awl_compile::{Compiler, Options, WORKFLOWS_FOLDER};
use insta::assert_snapshot;

use crate::harness::{MAIN, Repository};

#[derive(Default)]
struct Network(Mutex<Vec<String>>);

impl Network {
    fn answer<T>(&self, question: String, answer: T) -> Result<T, String> {
        self.0.lock().unwrap().push(question);
        Ok(answer)
    }
}

impl Remote for Network {
    fn commit(&self, repository: &str, reference: &str) -> Result<String, String> {
        self.answer(format!("{repository}@{reference}"), "c".repeat(40))
    }

    fn file(&self, _: &str, _: &str, path: &str) -> Result<Option<String>, String> {
        let text = match path {
            "workflows/top.md" => Some("---\nimports: [shared/more.md]\n---\nTop.\n"),
            "workflows/shared/more.md" => Some("---\nmax-turns: 7\n---\nMore.\n"),
            _ => None,
        };
        self.answer(path.to_owned(), text.map(String::from))
    }

    fn digest(&self, image: &str) -> Result<String, String> {
        self.answer(image.to_owned(), format!("sha256:{}", "d".repeat(64)))
    }
}

const USES: &str = "on: push
imports: [octo/shared/workflows/top.md@v2]
services: {db: 'postgres:17'}
steps: [{uses: octo/tool/a@v1}, {uses: octo/tool/b@v1}, {uses: actions/checkout@v7}, {uses: ./local}]";

#[test]
fn each_look_up_is_made_once_and_then_serves_offline() {
    let (repository, network) = (Repository::of(USES).workflow("other.md", USES), Network::default());
    let compiler = repository.compiler().online(&network);
    let outcomes = Build { compiler: &compiler, store: &repository, mode: Mode::Write, keep_text: false }
        .folder(WORKFLOWS_FOLDER, false)
        .unwrap();
    assert!(!outcomes.iter().any(Outcome::is_failure), "{}", outcomes[0].rendered);
    let mut asked = network.0.lock().unwrap().clone();
    asked.sort();
    assert_eq!(
        asked,
        ["octo/shared@v2", "octo/tool@v1", "postgres:17", "workflows/shared/more.md", "workflows/top.md"]
    );

    let offline = repository.lock();
    assert_eq!(offline.text, repository.text(".github/workflows/job.lock.yml"));
    let pinned = offline
        .text
        .lines()
        .map(str::trim)
        .filter(|line| ["octo/tool", "postgres", "max-turns"].iter().any(|word| line.contains(word)));
    assert_snapshot!(pinned.collect::<Vec<_>>().join("\n"), @r"
    max-turns: 7
    db: postgres:17@sha256:dddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddddd
    - uses: octo/tool/a@cccccccccccccccccccccccccccccccccccccccc # v1
    - uses: octo/tool/b@cccccccccccccccccccccccccccccccccccccccc # v1
    ");
}

#[test]
fn what_cannot_be_pinned_is_an_error_unless_allowed() {
    let repository = Repository::of("on: push\nsteps: [{uses: octo/tool@v1}]");
    assert_snapshot!(repository.messages(), @r"job.md:3: Error[unpinned] `octo/tool@v1` cannot be pinned: it is not in .github/aw/actions-lock.json, and awl is offline; compile once where it can be reached, write its commit or digest after the `@`, or pass `--allow-action-refs`");
    let allowed =
        Compiler::new(&repository, Options { allow_action_refs: true, ..Options::default() }).unwrap().compile(MAIN);
    assert!(allowed.lock.unwrap().text.contains("uses: octo/tool@v1\n") && allowed.diagnostics.len() == 1);
}

#[test]
fn the_repositorys_settings_apply() {
    let settings = format!(
        r#"{{"strict": true, "artifact_retention_days": 3, "action_pins": {{"octo/tool@v1": "mirror/tool@{}"}}, "utc": "+01:00"}}"#,
        "e".repeat(40)
    );
    let repository = Repository::of("on: push\nstrict: false\nsteps: [{uses: octo/tool@v1}]")
        .file(".github/workflows/aw.json", &settings);
    let lock = repository.lock();
    assert!(!lock.policy.workflow.lax && lock.text.contains("uses: mirror/tool@eee"));
    assert_eq!(lock.text.matches("retention-days: 3").count(), 4);
    assert_eq!(repository.compiler().notices()[0], "`utc` in .github/workflows/aw.json has no effect");
}

#[test]
fn the_repositorys_settings_are_checked_and_none_is_ignored() {
    let with = |settings: &str| Repository::of("on: push").file(".github/workflows/aw.json", settings);
    for wrong in [r#"{"artifact_retention_days": {}}"#, r#"{"maintenance": {"runs_on": 3}}"#] {
        assert!(Compiler::new(&with(wrong), Options::default()).is_err(), "{wrong}");
    }
    let repository = with(r#"{"artifact_retention_days": "7", "maintenance": {"label_triggers": true}}"#);
    assert!(repository.lock().text.contains("retention-days: 7"));
    assert!(repository.compiler().notices()[0].starts_with("`maintenance.label_triggers`"));
}
