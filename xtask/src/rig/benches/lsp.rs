//! The time from a keystroke to its diagnostics, with a usual and a tenfold size of file and number of open files.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use crate::rig::Rig;
use crate::rig::measure::{median, row};

pub(super) const TOOLS: &[&str] = &[];

const KEYSTROKES: usize = 20;

struct Editor {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let folder = rig.folder("edited")?;
    fs::create_dir_all(folder.join(".github/workflows"))?;
    let uri = |index: usize| format!("file://{}/.github/workflows/job-{index}.md", folder.display());
    for (files, steps) in [(5, 20), (50, 20), (5, 200)] {
        let text = |key: &str| {
            let own: String = (0..steps).map(|step| format!("  - run: echo {step}\n")).collect();
            format!("---\non: push\n{key}: a\nsteps:\n{own}---\n{}", "Do some work.\n".repeat(5 * steps))
        };
        let mut server =
            rig.awl(&folder).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
        let mut editor = Editor { input, output: BufReader::new(output) };
        editor.send(json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}})).await?;
        editor.receive().await?;
        editor.send(json!({"method": "initialized", "params": {}})).await?;
        for index in 0..files {
            let document = json!({"uri": uri(index), "text": text("name")});
            editor.send(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}})).await?;
            editor.receive().await?;
        }
        let mut times = Vec::new();
        for key in ["name", "nam"].into_iter().cycle().take(KEYSTROKES) {
            let (change, started) =
                (json!({"textDocument": {"uri": uri(0)}, "contentChanges": [{"text": text(key)}]}), Instant::now());
            editor.send(json!({"method": "textDocument/didChange", "params": change})).await?;
            let published = editor.receive().await?["params"].take();
            times.push(started.elapsed());
            ensure!(
                published["uri"] == uri(0) && published.to_string().contains("unknown-key") == (key == "nam"),
                "it said {published}"
            );
        }
        row(
            &format!("`lsp`, a keystroke in a file of {} lines, with {files} open", 6 * steps),
            "ms",
            median(times),
            None,
        );
    }
    Ok(())
}

impl Editor {
    async fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        Ok(self.input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?)
    }

    async fn receive(&mut self) -> Result<Value> {
        let mut header = String::new();
        for _ in 0..2 {
            self.output.read_line(&mut header).await?;
        }
        let mut body = vec![0; header.trim_start_matches("Content-Length:").trim().parse()?];
        self.output.read_exact(&mut body).await?;
        Ok(serde_json::from_slice(&body)?)
    }
}
