//! Tests of `awl sanitize` and `awl mcp-server`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value as Json, json};

use crate::harness::{Project, run};

#[test]
fn sanitize_filters_and_reports() {
    let project = Project::empty();
    let text = "@a https://docs.example.com/a https://other.test/b\n";
    let ran = run(&mut project.command(&["sanitize", "--allow-domain", "docs.example.com"]), text);
    insta::assert_snapshot!(ran, @r"
    exit 0
    --- stdout
    `@a` https://docs.example.com/a (other.test/redacted)
    --- stderr
    quoted 1 mention: @a
    removed 1 link: https://other.test/b
    ");
    let report = run(&mut project.command(&["sanitize", "--json", "--allow-mention", "a"]), "@a @b").json();
    assert_eq!(report, json!({"text": "@a `@b`", "removed": [{"kind": "mention", "count": 1, "examples": ["@b"]}]}));
    assert_eq!(project.awl(&["sanitize", "--allow-domain", "https://docs.example.com"]).status, 2);
}

#[test]
fn the_language_server_refuses_a_message_past_its_limit() {
    let ran = run(&mut Project::empty().command(&["lsp"]), "Content-Length: 99999999999999\r\n\r\n{");
    assert_eq!((ran.status, &*ran.stderr), (1, "error: a message from the editor is larger than 16 MiB\n"));
}

struct Agent {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    fn start(project: &Project) -> Self {
        let mut server = project.command(&["mcp-server"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({"name": "test", "version": "1"});
        agent.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        agent.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent
    }

    fn send(&mut self, message: &Json) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: Json) -> Json {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str::<Json>(&self.replies.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Json) -> Result<String, String> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        _ = self.server.wait();
    }
}

#[test]
fn an_agent_can_follow_the_guide_to_a_tested_workflow() {
    let project = Project::empty();
    let mut agent = Agent::start(&project);
    let guide = agent.call("guide", json!({})).unwrap();
    let example =
        |language: &str| guide.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();

    project.write(".github/workflows/label.md", example("markdown").replace("allowed", "alowed"));
    assert!(agent.call("compile", json!({"workflows": ["label"]})).unwrap_err().contains("did you mean `allowed`?"));
    assert!(agent.call("reference", json!({"key": "safe-outputs.add-labels"})).unwrap().contains("- `allowed`: "));

    project
        .write(".github/workflows/label.md", example("markdown"))
        .write(".github/aw/tests/label.test.yml", example("yaml"));
    agent.call("compile", json!({})).unwrap();
    agent.call("compile", json!({"check": true})).unwrap();
    agent.call("test", json!({})).unwrap();
    let tried = agent.call("try", json!({"scenario": ".github/aw/tests/label.test.yml", "json": true})).unwrap();
    assert!(tried.contains("It panics."), "{tried}");
}

#[test]
fn a_tools_input_is_never_an_option_or_a_path_outside() {
    let project = Project::with_workflow("---\non: issues\n---\nGo.\n");
    project.write("real.test.yml", "workflow: job\n");
    let mut agent = Agent::start(&project);
    let cases = [
        ("compile", json!({"workflows": ["--help"]}), "there is no workflow `--help`"),
        ("compile", json!({"purge": true}), "`compile` has no argument `purge`"),
        ("test", json!({"paths": ["../elsewhere"]}), "a path within the repository"),
        ("try", json!({"scenario": "real.test.yml"}), "would pay for a real model"),
        ("reference", json!({"key": "on.rolse"}), "there is no key `rolse` there"),
    ];
    for (tool, arguments, reason) in cases {
        let refusal = agent.call(tool, arguments).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}
