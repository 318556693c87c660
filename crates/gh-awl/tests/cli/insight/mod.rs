//! The reports, over runs that the real pipeline made.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc;

use awl_twin::world::{Artifact, Job, Run, from_yaml};
use awl_twin::{Purpose, Script, ScriptedModel, Twin, World};
use serde_json::{Value as Json, json};

use crate::harness::{Project, Ran, run};

const REPO: &str = "octo/demo";
const EVENT: &str =
    "event: {name: issues, issue: 7, actor: octo}\ngithub: {issues: [{number: 7, author: octo, title: Crash}]}\n";
const TURNS: &str = "[{call: issue_read, with: {method: get, owner: octo, repo: demo, issue_number: 7}}, \
    {call: add_labels, with: {labels: [secret]}}, {call: add_labels, with: {labels: [bug]}}, {say: Labelled.}]";

fn project(more: &str) -> Project {
    Project::with_workflow(&format!(
        "---\non:\n  issues:\n    types: [opened]\npermissions: read-all\nsafe-outputs:\n  add-labels:\n    allowed: [bug]\n  \
         add-comment:\n{more}\n---\nTriage the issue.\n"
    ))
}

/// Runs the workflow, and moves its record to `records/NAME`.
fn try_once(project: &Project, name: &str, scenario: &str) -> Json {
    let report = project.try_scenario(scenario);
    let folder = Path::new(report["record"].as_str().unwrap());
    for (path, content) in files(folder).files {
        project.write(&format!("records/{name}/{path}"), content);
    }
    std::fs::remove_dir_all(folder).unwrap();
    report
}

fn files(folder: &Path) -> Artifact {
    let entries = std::fs::read_dir(folder).unwrap().flatten();
    let texts =
        entries.filter_map(|it| Some((it.file_name().into_string().ok()?, std::fs::read_to_string(it.path()).ok()?)));
    Artifact { files: texts.collect(), ..Artifact::default() }
}

fn on_github(project: &Project, name: &str, id: u64) -> Run {
    let job = |(name, seconds): (&str, u32)| Job { name: name.into(), seconds, ..Job::default() };
    Run {
        id: Some(id),
        workflow: "job.lock.yml".into(),
        jobs: [("activation", 5), ("agent", 130), ("detection", 60), ("safe_outputs", 9)].map(job).into(),
        artifacts: [("awl-record-safe_outputs-1".into(), files(&project.root.join("records").join(name)))].into(),
        ..Run::default()
    }
}

fn against(twin: &Twin, project: &Project, arguments: &str) -> Ran {
    let mut command = project.command(&arguments.split(' ').collect::<Vec<_>>());
    run(command.args(["--repo", REPO]).env("GITHUB_API_URL", twin.url()).env("GH_TOKEN", twin.admin_token()), "")
}

#[test]
fn logs_and_audit_give_the_figures_that_the_model_and_the_twin_saw() {
    let model = ScriptedModel::start(Script { turns: from_yaml(TURNS).unwrap(), ..Script::default() }).unwrap();
    let project = project(&format!(
        "engine:\n  id: builtin\n  model: claude-sonnet-4-5\n  env: {{ANTHROPIC_BASE_URL: '{}'}}",
        model.url()
    ));
    let report = try_once(&project, "one", &format!("{EVENT}secrets: {{ANTHROPIC_API_KEY: not-a-real-key}}"));
    assert_eq!(report["outcome"], "applied", "{report:#}");
    let twin = Twin::start(&World::default()).unwrap();
    twin.add_run(REPO, &on_github(&project, "one", 41)).unwrap();

    let (usage, requests) = (model.usage(), model.requests());
    let turns = requests.iter().filter(|request| request.purpose == Purpose::Agent).count();
    let logs = against(&twin, &project, "logs --json").success().json();
    let audit = against(&twin, &project, "audit 41 --json").success().json();
    for spend in
        [&logs["runs"][0]["spend"], &audit["spend"], &project.awl(&["audit", "records/one", "--json"]).json()["spend"]]
    {
        assert_eq!([&spend["usage"]["input"], &spend["usage"]["output"]], [usage.input, usage.output]);
        assert_eq!([&spend["turns"], &spend["tokens"]], [turns as u64, usage.input + usage.output]);
        assert_eq!(spend["credits"], report["credits"]);
        assert!(
            spend["detection_credits"].as_f64() > Some(0.0)
                && spend["detection_credits"].as_f64() < spend["credits"].as_f64()
        );
    }
    assert_eq!(
        [&logs["totals"]["billed_minutes"], &logs["totals"]["duration_seconds"]],
        [&json!(1 + 3 + 1 + 1), &json!(204.0)]
    );

    let each =
        |list: &Json, field: &str| list.as_array().unwrap().iter().map(|item| item[field].clone()).collect::<Json>();
    assert_eq!(
        each(&audit["calls"], "output"),
        model.results().into_iter().map(|result| result.text).collect::<Json>()
    );
    assert_eq!(each(&audit["models"], "requests"), json!([turns, requests.len() - turns]));
    assert!(requests[0].prompt.contains(audit["prompt"].as_str().unwrap().trim()));
    assert_eq!(
        (each(&audit["proposals"], "type"), each(&audit["refused"], "type")),
        (json!(["add_labels"]), json!(["add_labels"]))
    );
    assert_eq!(
        each(&report["writes"], "body"),
        json!([{"labels": audit["proposals"][0]["receipt"]["item"]["labels"]}])
    );
}

#[test]
fn the_first_line_of_an_audit_is_the_cause_and_two_runs_give_their_differences() {
    let project = project("");
    try_once(&project, "clean", &format!("{EVENT}agent: {TURNS}"));
    try_once(&project, "threat", &format!("{EVENT}agent: {TURNS}\ndetector: threat"));
    let audit = project.awl(&["audit", "records/threat", "--html", "run.html"]).success().stdout;
    insta::assert_snapshot!(audit.lines().next().unwrap(), @r"job run 1 blocked: detection found a threat: The scripted detector reports a prompt injection.");
    assert!(project.read("run.html").contains("prompt injection"));

    let differences =
        project.awl(&["audit", "records/clean", "records/threat", "--json"]).success().json()[0]["differences"].take();
    assert!(
        differences.as_array().unwrap().contains(&json!({"what": "verdict", "before": "clean", "after": "threat"}))
    );
    assert_eq!(project.awl(&["health", "--records", "records"]).status, 1);
    assert_eq!(
        project
            .awl(&["logs", "--records", "records", "--outcome", "blocked", "--csv"])
            .success()
            .stdout
            .lines()
            .count(),
        2
    );
    assert_eq!(project.awl(&["audit", "last-tuesday"]).status, 2);
}

#[test]
fn tighten_shows_its_edits_and_the_workflow_still_does_its_job_after_them() {
    let project = project(
        "max-ai-credits: ${{ vars.CAP || 500 }}\n# The tracker.\nnetwork:\n  allowed: [defaults, tracker.example.com]",
    );
    project.awl(&["compile", "--offline", "--allow-action-refs"]).success();
    let (source, scenario) = (project.read(".github/workflows/job.md"), format!("{EVENT}agent: {TURNS}"));
    ["a", "b"].into_iter().for_each(|name| _ = try_once(&project, name, &scenario));

    let tighten = ["tighten", "--records", "records", "--min-runs", "2"];
    let shown = project.awl(&tighten).success().stdout;
    insta::assert_snapshot!(shown[shown.find("--- a/").unwrap()..], @r"
    --- a/.github/workflows/job.md
    +++ b/.github/workflows/job.md
    @@ -6,10 +6,13 @@
     safe-outputs:
       add-labels:
         allowed: [bug]
    -  add-comment:
     max-ai-credits: ${{ vars.CAP || 500 }}
     # The tracker.
     network:
    -  allowed: [defaults, tracker.example.com]
    +  allowed: [defaults]
    +tools:
    +  github:
    +    allowed: [issue_read]
    +  bash: false
     ---
     Triage the issue.
    ");
    assert_eq!(project.read(".github/workflows/job.md"), source);
    project.awl(&[&tighten[..], &["--yes"]].concat()).success();
    project.awl(&["compile", "--check", "--offline", "--allow-action-refs"]).success();
    assert_eq!(project.try_scenario(&scenario)["outcome"], "applied");
    assert_eq!(project.awl(&[&tighten[..], &["--json"]].concat()).json()[0]["diff"], "");
}

#[test]
fn tighten_moves_repeated_reads_into_a_step_only_when_asked() {
    let project = project("");
    project.write("notes.txt", "").git(&["init"]);
    let turns = |commands: &str| format!("{EVENT}agent: [{commands}, {{call: add_labels, with: {{labels: [bug]}}}}]");
    ["a", "b"]
        .into_iter()
        .for_each(|name| _ = try_once(&project, name, &turns("{shell: git ls-files notes.txt}, {shell: id}")));
    let tighten = ["tighten", "--records", "records", "--min-runs", "2", "--yes"];
    project.awl(&tighten).success();
    assert!(!project.read(".github/workflows/job.md").contains("steps"));

    project.awl(&[&tighten[..], &["--move-calls"]].concat()).success();
    let report = project.try_scenario(&turns("{shell: cat /tmp/gh-aw/agent/gathered.txt}"));
    assert_eq!(report["turns"][0]["output"].as_str().unwrap().trim(), "$ git ls-files notes.txt\nnotes.txt");
    assert!(report["prompt"].as_str().unwrap().contains("which holds the output of `git ls-files notes.txt`."));
}

#[test]
fn a_damaged_local_record_is_named_and_the_others_are_audited() {
    let project = project("");
    try_once(&project, "whole", &format!("{EVENT}agent: {TURNS}"));
    project.write("records/cut/agent.json", "{");
    let ran = project.awl(&["logs", "--records", "records", "--audit", "--json"]);
    assert!(ran.status == 1 && ran.stderr.contains("left out records/cut/agent.json is damaged"), "{ran}");
    assert_eq!(ran.json()["audits"][0]["calls"].as_array().unwrap().len(), 3);
}

#[test]
fn a_forecast_is_a_ceiling_until_there_is_a_history() {
    let project =
        Project::with_workflow("---\non: daily\nmax-ai-credits: 50\nsafe-outputs: {create-issue: }\n---\nReport.\n");
    let ceiling = project.awl(&["forecast", "--period", "week", "--json"]).success().json();
    assert_eq!([&ceiling["total"], &ceiling["workflows"][0]["ceiling_credits"]], [&Json::Null, &json!(7.0 * 50.0)]);

    let credits = try_once(
        &project,
        "one",
        "agent: [{call: create_issue, with: {title: Status, body: Nothing has changed since yesterday.}}]",
    )["credits"]
        .take();
    let twin = Twin::start(&World::default()).unwrap();
    for days_old in 0..14 {
        let run = Run { event: "schedule".into(), days_old, ..on_github(&project, "one", 100 - u64::from(days_old)) };
        twin.add_run(REPO, &run).unwrap();
    }
    let total =
        against(&twin, &project, "forecast --period week --days 7 --eval --json").success().json()["total"].take();
    assert!((total["credits"]["p50"].as_f64().unwrap() - 7.0 * credits.as_f64().unwrap()).abs() < 1e-9, "{total}");
    assert_eq!([&total["within_range"], &total["billed_minutes"]["p90"]], [&json!(true), &json!(7.0 * 6.0)]);
}

#[test]
fn an_agent_can_read_the_status_logs_and_audits_of_its_repository() {
    let report = project("tools:\n  agentic-workflows:").try_scenario(
        "github: {issues: [{author: octo}], runs: [{id: 9, workflow: other.lock.yml, conclusion: failure, jobs: [{name: agent, steps: {Build: failure}}]}]}\n\
         event: issues\nagent: [{call: status}, {call: logs, with: {start_date: -1d}}, {call: audit, with: {run_id: 9}}]",
    );
    let reply = |turn: usize| serde_json::from_str::<Json>(report["turns"][turn]["output"].as_str().unwrap()).unwrap();
    assert!(reply(0).as_array().unwrap().iter().any(|workflow| workflow["last_run"]["id"] == 9), "{report:#}");
    assert_eq!([&reply(1)["totals"]["failed"], &reply(1)["totals"]["credits"]], [&json!(1), &Json::Null]);
    assert_eq!(reply(2)["timeline"][0]["conclusion"], "failure");
}

/// Answers every request with `status`, and passes on its head and body.
fn collector(status: u16) -> (String, mpsc::Receiver<(String, Json)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, received)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            _ = sender.send((head.join("\n"), serde_json::from_reader(stream.by_ref().take(length)).unwrap()));
            write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    (url, received)
}

#[test]
fn all_jobs_export_one_trace_and_a_failing_collector_fails_nothing() {
    let ((url, received), (broken, _)) = (collector(200), collector(503));
    let project = project(&format!(
        "observability:\n  otlp:\n    endpoint:\n      - url: ${{{{ secrets.COLLECTOR }}}}\n        headers: ${{{{ secrets.HEADERS }}}}\n      \
         - url: {broken}\n      - url: ${{{{ secrets.UNSET }}}}"
    ));
    let report = try_once(
        &project,
        "one",
        &format!("{EVENT}agent: {TURNS}\nsecrets: {{COLLECTOR: '{url}', HEADERS: 'x-key=open%20sesame'}}"),
    );
    assert_eq!(report["outcome"], "applied", "{report:#}");
    assert!(project.awl(&["audit", "records/one"]).stdout.contains("OTLP endpoint 2: it answered 503"));

    let (heads, bodies): (Vec<_>, Vec<_>) = received.try_iter().unzip();
    assert!(
        heads.len() == 4
            && heads.iter().all(|head| head.starts_with("POST /v1/traces") && head.contains("x-key: open sesame"))
    );
    assert!(
        bodies.iter().all(|body| ["Crash", "Labelled", "sesame"].iter().all(|text| !body.to_string().contains(text)))
    );
    let spans: Vec<_> =
        bodies.iter().flat_map(|body| body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap()).collect();
    assert!(spans.iter().all(|span| span["traceId"] == spans[0]["traceId"]));
    fn tree(spans: &[&Json], parent: &Json, depth: usize) -> String {
        let children = spans.iter().filter(|span| span["parentSpanId"] == *parent);
        children
            .map(|span| {
                format!(
                    "{}{}\n{}",
                    "  ".repeat(depth),
                    span["name"].as_str().unwrap().split(" claude").next().unwrap(),
                    tree(spans, &span["spanId"], depth + 1)
                )
            })
            .collect()
    }
    insta::assert_snapshot!(tree(&spans, &json!(""), 0), @r"
    invoke_workflow job
      activation
      invoke_agent job
        chat
        execute_tool issue_read
        chat
        execute_tool add_labels
        chat
        execute_tool add_labels
        chat
      detection
        chat
      safe_outputs
    ");
}
