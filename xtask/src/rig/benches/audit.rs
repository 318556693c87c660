//! `awl audit` of a usual run, and of one with ten times the tool calls.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use awl_policy::Stage;
use awl_record::Recorder;
use awl_record::events::engine::EngineEvent;
use serde_json::{Value, json};

use crate::process::Run as _;
use crate::project;
use crate::rig::Rig;
use crate::rig::measure::{measure, row};

pub(super) const TOOLS: &[&str] = &[];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    for calls in [200, 2000] {
        let trial = ["try", "--json", "--scenario=examples/issue-triage.test.yml"];
        let report: Value = serde_json::from_str(&rig.awl(project::root()).args(trial).succeed().await?)?;
        let record = Path::new(report["record"].as_str().context("there is no record")?);
        let recorder = Recorder::create(record, Stage::Agent)?;
        for id in (0..calls).map(|id| id.to_string()) {
            let (name, arguments) = ("shell".to_owned(), json!({"command": format!("cat {id}")}));
            recorder.emit(EngineEvent::ToolCall { id: id.clone(), name: name.clone(), arguments });
            recorder.emit(EngineEvent::ToolResult { id, name, ok: true, output: "A line of the file.\n".repeat(100) });
        }
        let audit = || {
            let mut awl = rig.awl(record);
            awl.args(["audit", ".", "--html=audit.html"]);
            awl
        };
        ensure!(audit().succeed().await?.contains(&format!("\n{calls}. shell")), "the audit lacks its last call");
        row(&format!("`audit --html`, {calls} tool calls"), "ms", measure(5, audit).await?.milliseconds, None);
        fs::remove_dir_all(record)?;
    }
    Ok(())
}
