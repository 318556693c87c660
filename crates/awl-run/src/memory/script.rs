//! The author's `validation.script`, which runs on a copy of the memory, in a sandbox with no network.

use std::time::Duration;

use awl_policy::network::Network;
use awl_sandbox::{Command, Mount, RunLimits};

use super::files::{Files, write_folder};
use super::kind::Kind;
use crate::enclosure::Plan;
use crate::{Error, Job};

/// Reads the script from its input, and runs it as the body of a function.
const HARNESS: &str = r#"
const fs = require("fs"), path = require("path"), [memoryRoot, memoryId, memoryKind] = process.argv.slice(1);
const scope = { require, fs, path, memoryRoot, memoryDir: memoryRoot, memoryId, memoryKind };
const script = new (async () => {}).constructor(...Object.keys(scope), fs.readFileSync(0, "utf8"));
script(...Object.values(scope))
  .then(result => { if (result === false) throw new Error("it returned false"); })
  .catch(error => { console.error(error?.message ?? error); process.exit(1); });
"#;

pub(super) async fn validate(job: &Job, kind: Kind<'_>, files: &Files) -> Result<(), Error> {
    let Some((folder, script)) = kind.folder().and_then(|folder| Some((folder, folder.validation.script.as_ref()?)))
    else {
        return Ok(());
    };
    let copy = tempfile::tempdir()?;
    write_folder(copy.path(), files)?;
    let mut plan = Plan::for_server(job, &Network::allowing([]))?;
    plan.mount(Mount::read_only(&copy, &copy));
    let enclosure = plan.build();
    let word = if matches!(kind, Kind::Cache(_)) { "cache" } else { "repo" };
    let command =
        Command::new("node").args(["-e", HARNESS]).arg(copy.path()).args([folder.id(), word]).current_dir(&copy);
    let limits = RunLimits { time: Duration::from_secs(60 * folder.validation.timeout_minutes), output: 2000 };
    let output = enclosure.run(command, script.clone().into(), limits).await;
    enclosure.stop().await;
    match output? {
        output if output.timed_out => Err("`validation.script` ran out of time".into()),
        output if output.exit.success() => Ok(()),
        output => Err(format!("`validation.script` failed: {}", output.stderr.text().trim()).into()),
    }
}
