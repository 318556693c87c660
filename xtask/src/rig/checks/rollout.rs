//! A rollout to a thousand repositories, under rate limits and killed midway, ends with a thousand pull requests.

use std::{process::Stdio, time::Duration};

use anyhow::{Result, bail, ensure};
use awl_twin::{Fault, RateLimits, Twin, World, world::from_yaml};
use serde_json::{Value, json};

use crate::{process::Run, project, rig::Rig};

pub(super) const TOOLS: &[&str] = &[];

const REPOSITORIES: usize = 1000;
/// docs/fleets.md gives this figure, for a repository that has no `.github` folder yet.
const REQUESTS_EACH: usize = 7;

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let twin = Twin::start_from(&World::parse("repository: octo/kit")?, &project::root().join("examples"))?;
    let names: Vec<_> = (0..REPOSITORIES).map(|number| format!("octo/app-{number:04}")).collect();
    for name in &names {
        twin.add_repository(&from_yaml(&json!({"repository": name, "files": {"README.md": name}}).to_string())?, None)?;
    }
    let here = rig.repository("here", &rig.folder("empty")?).await?;
    super::lock_files::pin(&here, json!({"url": "https://example.com/awl.gz"}))?;
    let token = twin.admin_token();
    let deploy = || {
        let mut awl = rig.awl(&here);
        awl.args(["deploy", "octo/kit/daily-status", "--org", "octo", "--repos", "app-*", "--json"]);
        awl.env("GH_HOST", twin.url()).env("GH_TOKEN", &token);
        awl
    };

    twin.limit_rate(RateLimits { requests: 400, writes: 200, window: Duration::from_secs(1) });
    // However slow this machine is, the limit is met at least here.
    twin.inject(500, Fault::RateLimit(1));
    twin.inject(REPOSITORIES * REQUESTS_EACH / 2, Fault::Stall);
    let mut first = deploy().stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    tokio::select! {
        () = twin.stalled() => first.kill().await?,
        status = first.wait() => bail!("the first rollout ended by itself with {status:?}"),
    }
    let open = |name: &String| Ok(twin.get(&format!("/repos/{name}/pulls?state=all"))?.as_array().map_or(0, Vec::len));
    let before_the_kill = names.iter().map(open).sum::<Result<usize>>()?;
    ensure!((1..REPOSITORIES).contains(&before_the_kill), "the kill came after {before_the_kill} pull requests");

    let report: Value = serde_json::from_str(&deploy().succeed().await?)?;
    for name in &names {
        ensure!(open(name)? == 1, "{name} has {} pull requests", open(name)?);
    }
    let exchanges = twin.exchanges();
    let limited = exchanges.iter().filter(|exchange| exchange.status == 403).count();
    let to_the_last = |exchange: &&awl_twin::Exchange| exchange.status != 403 && exchange.path.contains("/app-0999/");
    let each = exchanges.iter().filter(to_the_last).count();
    println!(
        "{before_the_kill} before the kill, then {}; {} requests, {limited} of them limited",
        report["counts"],
        exchanges.len()
    );
    ensure!(limited > 0 && each == REQUESTS_EACH, "{limited} requests were limited, and a repository took {each}");
    Ok(())
}
