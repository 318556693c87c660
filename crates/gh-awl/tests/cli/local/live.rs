//! `awl try` with a login and a model's key. A twin and a scripted model stand where the real ones would.

use awl_twin::world::{Artifact, Run, from_yaml};
use awl_twin::{Grant, Script, ScriptedModel, Twin, World};
use serde_json::{Value as Json, json};

use crate::harness::{Project, Ran, run};

const KEY: &str = "not-a-real-key-7c1d93";
const RECORDED: &str = ".github/aw/tests/job.test.yml";

struct Outside {
    project: Project,
    github: Twin,
    token: String,
    _model: ScriptedModel,
}

impl Outside {
    fn new(more: &str, turns: &str) -> Self {
        let model = ScriptedModel::start(Script {
            turns: from_yaml(turns).unwrap(),
            keys: vec![KEY.into()],
            ..Script::default()
        })
        .unwrap();
        let project = Project::empty();
        project.write("notes.txt", "old\n").git(&["init"]);
        project.git(&["add", "."]);
        project.git(&["commit", "-m", "Start"]);
        let world =
            "collaborators: {maintainer: write}\nissues: [{number: 7, author: maintainer, title: Crash on start}]";
        let github = Twin::start_from(&World::parse(world).unwrap(), &project.root).unwrap();
        project.git(&["remote", "add", "origin", &format!("{}/octo/demo.git", github.url())]);
        // The workflow is not committed, so GitHub has never seen it.
        let engine = format!("engine: {{id: builtin, model-provider: anthropic, url: '{}'}}", model.url());
        let head = "on: {issues: {types: [opened]}, reaction: eyes}\npermissions: {contents: read, issues: read}\ntools: {bash: true, edit: }";
        project.write(
            ".github/workflows/job.md",
            format!("---\n{head}\n{engine}\n{more}\n---\nSort out: ${{{{ steps.sanitized.outputs.title }}}}\n"),
        );
        Self { project, token: github.token(Grant::user("maintainer")), github, _model: model }
    }

    fn awl(&self, arguments: &[&str]) -> Ran {
        let variables = [("GITHUB_API_URL", self.github.url()), ("GH_TOKEN", &self.token), ("ANTHROPIC_API_KEY", KEY)];
        run(self.project.command(arguments).envs(variables), "")
    }

    fn attempt(&self, more: &[&str]) -> Json {
        self.awl(&[&["try", "job", "--issue", "7", "--json"], more].concat()).success().json()
    }
}

const LABELS: &str = "safe-outputs: {add-labels: {allowed: [bug, question]}}";
const READ_AND_LABEL: &str = "[{call: issue_read, with: {method: get, owner: octo, repo: demo, issue_number: 7}}, {call: add_labels, with: {labels: [bug]}}]";

#[test]
fn nothing_is_written_without_apply_not_even_by_the_authors_steps() {
    let step = r#"
steps:
  - env: {TOKEN: "${{ github.token }}"}
    run: |
      exec 3<>"/dev/tcp/127.0.0.1/${GITHUB_API_URL##*:}"
      printf 'PUT /repos/octo/demo/issues/7/lock HTTP/1.0\r\nAuthorization: Bearer %s\r\n\r\n' "$TOKEN" >&3
      head -1 <&3 | grep 403"#;
    let outside = Outside::new(&format!("{LABELS}{step}"), READ_AND_LABEL);
    let report = outside.attempt(&[]);
    assert_eq!((&report["outcome"], &report["scripted"]), (&json!("staged"), &json!(false)), "{report:#}");
    assert!(report["prompt"].as_str().unwrap().contains("Sort out: Crash on start"));
    assert!(report["turns"][0]["output"].as_str().unwrap().contains("Crash on start"));
    assert_eq!(report["outputs"], json!([{"labels": ["bug"], "type": "add_labels"}]));
    assert_eq!(outside.github.writes(), []);
}

#[test]
fn apply_writes_as_the_person() {
    let outside = Outside::new(LABELS, READ_AND_LABEL);
    assert_eq!(outside.attempt(&["--apply"])["outcome"], "applied");
    assert_eq!(outside.github.get("/repos/octo/demo/issues/7/labels").unwrap()[0]["name"], "bug");
}

#[test]
fn a_recorded_run_is_a_passing_test_with_no_secret_in_it() {
    let shaped = format!("ghp_{}", ('a'..='r').zip('A'..='R').flat_map(<[char; 2]>::from).collect::<String>());
    let turns = READ_AND_LABEL.replacen('[', &format!("[{{shell: 'echo {KEY} {shaped}'}}, "), 1);
    let outside = Outside::new(LABELS, &turns);
    outside.attempt(&["--record"]);
    insta::assert_snapshot!(outside.project.read(RECORDED), @r"
    version: 1
    workflow: job
    event:
      name: issues
      action: opened
      actor: maintainer
      issue: 7
    github:
      collaborators:
        maintainer: write
      issues:
        - number: 7
          title: Crash on start
          author: maintainer
    agent:
      - shell: echo *** ***
      - call: issue_read
        with:
          method: get
          owner: octo
          repo: demo
          issue_number: 7
      - call: add_labels
        with:
          labels: [bug]
    expect:
      outcome: applied
      outputs:
        - type: add_labels
          labels: [bug]
    ");
    outside.project.awl(&["test"]).success();
    assert_eq!(outside.awl(&["try", "job", "--issue", "7", "--record"]).status, 2, "it would overwrite the first");
}

#[test]
fn a_past_runs_proposals_meet_todays_policy() {
    let turns = "[{shell: 'git switch -c fix && echo new > notes.txt && git commit -am Fix'},
        {call: create_pull_request, with: {title: Fix it, body: The notes were old., branch: fix}}, {call: add_labels, with: {labels: [bug]}}]";
    let outside = Outside::new("safe-outputs: {add-labels: {allowed: [bug, question]}, create-pull-request: }", turns);
    let past = outside.attempt(&[]);
    assert!(past["patches"][0].as_str().unwrap_or_default().contains("-old\n+new\n"), "{past:#}");

    let workflow = outside.project.read(".github/workflows/job.md");
    outside.project.write(".github/workflows/job.md", workflow.replace("[bug, question]", "[question]"));
    let again = outside
        .project
        .awl(&["try", "--json", "--replay", past["record"].as_str().unwrap(), "--record"])
        .success()
        .json();
    assert_eq!([&again["turns"][0]["ok"], &again["turns"][1]["ok"]], [true, false], "{again:#}");
    assert!(again["patches"][0].as_str().unwrap().contains("-old\n+new\n"));
    assert_eq!(outside.github.writes(), []);

    outside.project.awl(&["test"]).success();
    outside.project.write(".github/workflows/job.md", workflow);
    assert_eq!(outside.project.awl(&["test"]).status, 1, "the incident can happen again");
}

#[test]
fn a_run_on_github_is_replayed_with_each_of_its_patches() {
    let change = |branch: &str| {
        format!(
            "{{shell: 'git switch -c {branch} main && echo {branch} > notes.txt && git commit -am Fix'}},
            {{call: create_pull_request, with: {{title: Say {branch}, body: The notes were old.}}}}"
        )
    };
    let outside = Outside::new(
        "safe-outputs: {create-pull-request: {max: 2}}",
        &format!("[{}, {}]", change("one"), change("two")),
    );
    let past = outside.attempt(&[]);
    let record = past["record"].as_str().unwrap();
    outside.project.git(&["init", record]);
    outside.project.git(&["-C", record, "add", "."]);
    let tree = outside.project.git(&["-C", record, "write-tree"]);
    let archive = outside
        .project
        .program("git")
        .args(["-C", record, "archive", "--format=zip", tree.trim()])
        .output()
        .unwrap()
        .stdout;
    let artifact = Artifact { zip: Some(archive.into()), ..Artifact::default() };
    let on_github = Run {
        id: Some(41),
        workflow: "job.lock.yml".into(),
        artifacts: [("awl-record-safe_outputs-1".into(), artifact)].into(),
        ..Run::default()
    };
    outside.github.add_run("octo/demo", &on_github).unwrap();

    let again = outside.awl(&["try", "--json", "--replay", "41"]).success().json();
    let added = |patch: &Json| patch.as_str().unwrap().lines().rfind(|line| line.starts_with('+')).unwrap().to_owned();
    assert_eq!(
        again["patches"].as_array().unwrap().iter().map(added).collect::<Vec<_>>(),
        ["+one", "+two"],
        "{again:#}"
    );
    assert_eq!((&again["outcome"], outside.github.writes()), (&json!("applied"), Vec::new()));
}

#[test]
fn a_missing_login_names_the_remedy() {
    let outside = Outside::new(LABELS, "[]");
    let ran =
        run(outside.project.command(&["try", "job", "--issue", "7"]).env("GITHUB_API_URL", outside.github.url()), "");
    assert!(ran.status == 1 && ran.stderr.contains("gh auth login"), "{ran}");
}
