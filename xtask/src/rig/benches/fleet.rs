//! `awl deploy` and `awl status` over an organization, against the twin, whose own work is included.

use std::time::Instant;

use anyhow::{Result, ensure};
use awl_twin::world::from_yaml;
use awl_twin::{Twin, World};
use serde_json::{Value, json};

use crate::process::Run as _;
use crate::project;
use crate::rig::Rig;
use crate::rig::checks::pin;
use crate::rig::measure::row;

pub(super) const TOOLS: &[&str] = &[];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let here = rig.repository("here", &rig.folder("empty")?).await?;
    pin(&here, json!({"url": "https://example.com/awl.gz"}))?;
    for count in [100, 1000] {
        let twin = Twin::start_from(&World::parse("repository: octo/kit")?, &project::root().join("examples"))?;
        for name in (0..count).map(|number| format!("octo/app-{number}")) {
            let files = json!({"README.md": name, ".github/workflows/own.md": format!("---\non: push\n---\nWork on {name}.\n")});
            twin.add_repository(&from_yaml(&json!({"repository": name, "files": files}).to_string())?, None)?;
        }
        for command in [&["status"][..], &["deploy", "octo/kit/daily-status"]] {
            let (mut awl, started) = (rig.awl(&here), Instant::now());
            awl.args(command).args(["--org=octo", "--repos=app-*", "--json"]);
            let report: Value = serde_json::from_str(
                &awl.env("GH_HOST", twin.url()).env("GH_TOKEN", twin.admin_token()).succeed().await?,
            )?;
            ensure!(report["repositories"].as_array().map(Vec::len) == Some(count), "it left repositories out");
            row(
                &format!("`{} --org`, {count} repositories", command[0]),
                "ms",
                started.elapsed().as_secs_f64() * 1e3,
                None,
            );
        }
    }
    Ok(())
}
