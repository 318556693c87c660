//! The time to a streamed answer's first event, through the agent stage's model proxy and straight from the provider.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::rig::{
    Rig,
    measure::{median, row},
};

pub(super) const TOOLS: &[&str] = &[];

const CALLS: usize = 300;

const ANSWER: &str = "data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":9}}}\n\n\
    data: {\"type\":\"message_delta\",\"usage\":{\"output_tokens\":9}}\n\n";

/// An engine that only gives away the proxy's address. With no sandbox, this process can reach it too.
const ENGINE: &str = "echo \"${ANTHROPIC_BASE_URL#http://}\" > address.new; mv address.new address; exec sleep 600";

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let provider = listener.local_addr()?.to_string();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(std::thread::spawn(|| answer(stream))))
    });

    let (work, temp) = (rig.folder("work")?, rig.folder("temp")?);
    fs::write(rig.folder("temp/awl/record")?.join("prompt.md"), "Wait.")?;
    fs::write(temp.join("event.json"), "{}")?;
    let behaviors = json!({"execution": {"command-name": "sh", "args": ["-c", ENGINE]}});
    let policy = json!({
        "version": 1,
        "engine": {"id": "idle", "model-provider": "anthropic", "model": "claude-sonnet-5", "key": "a-key-for-the-bench",
            "url": format!("http://{provider}"), "behaviors": behaviors},
        "budget": {"max-turns": 100_000},
        "sandbox": {"agent": false},
        "tools": {"github": false},
    });
    let mut stage = rig.awl(&work);
    stage
        .args(["stage", "agent"])
        .env("AWL_POLICY", policy.to_string())
        .env("GITHUB_EVENT_PATH", temp.join("event.json"));
    stage.envs([("GITHUB_REPOSITORY", "octo/demo"), ("GITHUB_RUN_ID", "1"), ("GITHUB_ACTOR", "octo")]);
    // Only a job on Actions may turn its sandbox off.
    stage.env("GITHUB_ACTIONS", "true");
    stage.envs([("GITHUB_EVENT_NAME", "schedule"), ("GITHUB_SERVER_URL", "http://127.0.0.1")]);
    let mut stage = stage
        .envs([("GITHUB_WORKSPACE", &work), ("RUNNER_TEMP", &temp)])
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let proxy = loop {
        ensure!(stage.try_wait()?.is_none(), "the agent stage has ended; its record is in {}", temp.display());
        match fs::read_to_string(work.join("address")) {
            Ok(address) => break address,
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    };

    let mut clients = [connect(&provider)?, connect(proxy.trim())?];
    for kilobytes in [2, 100, 1000] {
        let request = request(kilobytes);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..CALLS {
            for (client, times) in clients.iter_mut().zip(&mut times) {
                times.push(first_event(client, &request)?);
            }
        }
        let [direct, proxied] = times.map(median);
        row(
            &format!("Model proxy, first event of a {kilobytes} KB request"),
            "ms",
            proxied,
            Some(("a direct call", direct)),
        );
    }
    Ok(())
}

/// A conversation of tool calls, each with 2 KB of source code for its result.
fn request(kilobytes: usize) -> Vec<u8> {
    let output = "    let name = format!(\"{first} {last}\");\n".repeat(42);
    let turns = (0..kilobytes / 2).flat_map(|id| {
        let call = json!({"type": "tool_use", "id": id.to_string(), "name": "shell", "input": {"command": "cat a.rs"}});
        let result = json!({"type": "tool_result", "tool_use_id": id.to_string(), "content": output});
        [json!({"role": "assistant", "content": [call]}), json!({"role": "user", "content": [result]})]
    });
    let body =
        json!({"model": "claude-sonnet-5", "max_tokens": 100, "stream": true, "messages": turns.collect::<Vec<_>>()});
    let body = body.to_string();
    format!("POST /v1/messages HTTP/1.1\r\nhost: model\r\ncontent-length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

fn connect(address: &str) -> Result<BufReader<TcpStream>> {
    let stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    Ok(BufReader::new(stream))
}

fn first_event(client: &mut BufReader<TcpStream>, request: &[u8]) -> Result<Duration> {
    let start = Instant::now();
    client.get_mut().write_all(request)?;
    let mut lines = client.lines().map_while(Result::ok);
    lines.find(|line| line.starts_with("data:")).context("no event came")?;
    let time = start.elapsed();
    lines.find(|line| line == "0").and_then(|_| lines.next()).context("the answer has no end")?;
    Ok(time)
}

/// A provider that answers as soon as it has read a request.
fn answer(stream: TcpStream) -> Result<()> {
    stream.set_nodelay(true)?;
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked";
    let reply = format!("{head}\r\n\r\n{:x}\r\n{ANSWER}\r\n0\r\n\r\n", ANSWER.len());
    let (mut stream, mut body) = (BufReader::new(stream), Vec::new());
    loop {
        let headers = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length = headers.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
        body.resize(length.context("the client has gone")?, 0);
        stream.read_exact(&mut body)?;
        stream.get_mut().write_all(reply.as_bytes())?;
    }
}
