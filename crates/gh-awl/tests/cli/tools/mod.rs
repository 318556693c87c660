//! Tools, memory and experiments, through whole runs.

mod memory;
mod servers;

use serde_json::Value as Json;

use crate::harness::Project;

fn project(frontmatter: &str) -> Project {
    Project::with_workflow(&format!("---\non: workflow_dispatch\n{frontmatter}\n---\nDo the work.\n"))
}

/// What each of the agent's calls gave, with `!` before a failure.
#[track_caller]
fn replies(report: &Json) -> Vec<String> {
    let turns = report["turns"].as_array().filter(|turns| !turns.is_empty()).unwrap_or_else(|| panic!("{report:#}"));
    let reply = |turn: &Json| {
        format!("{}{}", if turn["ok"] == true { "" } else { "!" }, turn["output"].as_str().unwrap().trim())
    };
    turns.iter().map(reply).collect()
}

#[test]
fn the_event_file_holds_an_outsiders_words_only_at_none() {
    for (level, count) in [("approved", "0"), ("none", "1")] {
        let workflow = format!(
            "---\non: {{issues: {{types: [opened]}}, roles: all}}\ntools: {{github: {{min-integrity: {level}}}}}\n---\nLook.\n"
        );
        let report = Project::with_workflow(&workflow).try_scenario(
            "event: {name: issues, action: opened, actor: outsider, issue: 1}
github: {issues: [{number: 1, author: outsider, title: MARKER, body: MARKER}]}
agent: [shell: 'grep -c MARKER \"$GITHUB_EVENT_PATH\"; test -s \"$GITHUB_EVENT_PATH\"']",
        );
        assert_eq!(replies(&report), [count], "{level}");
    }
}

#[test]
fn web_fetch_follows_the_network_list_through_redirects() {
    let port = serve(|path| match path {
        "/moved" => "302 Found\r\nLocation: /page\r\n\r\n".into(),
        "/away" => "302 Found\r\nLocation: http://unlisted.invalid/\r\n\r\n".into(),
        _ => "200 OK\r\nContent-Type: text/html\r\n\r\n<script>x()</script><h1>Title</h1><p>A &amp; B</p>".into(),
    });
    let project = project(&format!("tools: {{web-fetch: }}\nnetwork: {{allowed: ['127.0.0.1:{port}']}}"));
    let fetch = |path| format!("{{call: web_fetch, with: {{url: 'http://127.0.0.1:{port}/{path}'}}}}");
    let replies = replies(&project.try_scenario(&format!("agent: [{}, {}]", fetch("moved"), fetch("away"))));
    assert_eq!(replies[0], "# Title\n\nA & B");
    assert!(replies[1].starts_with('!') && replies[1].contains("unlisted.invalid"), "{}", replies[1]);
}

#[test]
fn a_variant_reaches_the_prompt_and_is_counted_and_evals_are_answered() {
    let project = Project::with_workflow(
        "---
on: workflow_dispatch
experiments:
  style: {variants: [terse, chatty], weight: [0, 1]}
  over: {variants: [control, other], weight: [0, 1], end_date: 2020-01-01}
  even: [a, b]
evals: [{id: looked, question: 'Did it look?'}, {id: other, question: 'And?'}]
---
Be ${{ experiments.style }}, ${{ experiments.over }} and ${{ experiments.even }}.
",
    );
    let report = project.try_scenario(
        r#"github: {branches: {experiments/job: {orphan: true, files: {state.json: '{"counts": {"even": {"a": 3, "b": 2}}}'}}}}
agent: [{call: noop, with: {message: Done}}]
answers: {answer_evals: {looked: {answer: 'yes', reason: It did.}}}"#,
    );
    assert!(report["prompt"].as_str().unwrap().contains("Be chatty, control and b."), "{report:#}");
    let state: Json =
        serde_json::from_str(report["writes"][0]["body"]["tree"][0]["content"].as_str().unwrap()).unwrap();
    assert_eq!(state["counts"], serde_json::json!({ "even": { "a": 3, "b": 3 }, "style": { "chatty": 1 } }));
    let evals = project.read(format!("{}/evals.jsonl", report["record"].as_str().unwrap()));
    let answers: Vec<_> =
        evals.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()["answer"].clone()).collect();
    assert_eq!(answers, ["YES", "UNKNOWN"]);
}

/// Answers on a loopback port with what `respond` makes of the path: a status, headers and a body.
fn serve(respond: fn(&str) -> String) -> u16 {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let response = respond(head[0].split(' ').nth(1).unwrap()).replacen("\r\n", "\r\nConnection: close\r\n", 1);
            write!(&stream, "HTTP/1.1 {response}").unwrap();
        }
    });
    port
}
