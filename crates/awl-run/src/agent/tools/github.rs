//! The agent's view of GitHub: tools, `gh` and the event file, all behind one filter.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use awl_github::Client;
use awl_policy::tools::{GithubTools, ShellAccess, Trust, group};
use awl_sandbox::Mount;
use awl_tools::{Caller, Filter, GithubReads, Group};

use super::{find_program, quoted};
use crate::enclosure::Plan;
use crate::{Error, Job};

pub(super) async fn start(
    job: &Job,
    plan: &mut Plan,
    settings: &GithubTools,
    prompt: &str,
    notes: &mut Vec<String>,
) -> Result<Group, Error> {
    let home = job.context.repository.to_string();
    let filter =
        Filter::new(client(job, settings).await?, settings.integrity.clone(), &home, job.context.is_public()).await;
    let filter = Arc::new(filter.recording(job.recorder.clone()));
    plan.set_event(&filter.event(&job.context.event).await);

    let mut sentences = Vec::new();
    let wants_gh = job.policy.tools.serves_gh() && job.policy.tools.shell() != ShellAccess::Off;
    let gh = find_program(&job.env, "gh").filter(|_| wants_gh);
    match &gh {
        Some(gh) => {
            add_gh(job, plan, gh, filter.clone())?;
            sentences.push("Read GitHub with the `gh` command, which is signed in and can change nothing.".to_owned());
        }
        None if wants_gh => job.recorder.warn("`gh` is not installed, so the agent gets the GitHub tools in its place"),
        None => {}
    }
    if filter.minimum() > Trust::None {
        sentences.push(format!(
            "What people below the trust level `{}` wrote is withheld from you. A reply says when that has happened: \
             the items exist, so do not take them to be missing, and do not try to reach them another way.",
            filter.minimum()
        ));
    }
    notes.extend((!sentences.is_empty()).then(|| format!("## Reading GitHub\n\n{}", sentences.join(" "))));
    let reads = GithubReads::new(settings, filter, prompt);
    for name in reads.unmatched(settings) {
        job.recorder.warn(format!("`tools.github.allowed` names `{name}`, which is no read tool in its `toolsets`"));
    }
    Ok(Group::new(group::GITHUB, Arc::new(reads)).listed(gh.is_none()))
}

async fn client(job: &Job, settings: &GithubTools) -> Result<Client, Error> {
    if let Some(app) = &settings.github_app
        && let Some(minted) = crate::app::mint(job, app, &settings.read_permissions()).await?
    {
        return Ok(job.github().with_token(&minted.token));
    }
    Ok(job.github_as(settings.github_token.as_ref()))
}

/// Settings under which `gh` sends every request, unencrypted, to a socket.
pub(super) fn gh_config(socket: &Path) -> String {
    format!("version: 1\nhttp_unix_socket: {}\n", serde_json::json!(socket))
}

/// Puts a `gh` on the agent's `PATH` that talks to the filter, with a token that is worth nothing.
fn add_gh(job: &Job, plan: &mut Plan, real: &Path, filter: Arc<Filter>) -> Result<(), Error> {
    let folder = job.temp.join("awl/gh");
    std::fs::create_dir_all(&folder)?;
    let notices = File::create(folder.join("notices"))?;
    // The record has what the notice would have said.
    let tell = move |notice: &str| drop(writeln!(&notices, "gh: {notice}"));
    let socket = plan.serve_socket(awl_tools::gh_proxy(filter, Caller::Agent, tell));
    std::fs::write(folder.join("config.yml"), gh_config(&socket))?;
    plan.mount(Mount::read_only(&folder, &folder));

    // `gh` takes no port in a host's name. The filter goes to the run's own GitHub whatever the name.
    let github = job.github();
    let host = Some(github.host().name()).filter(|name| !name.contains(':')).unwrap_or("github.com");
    let script = format!(
        r#"#!/bin/sh
export GH_CONFIG_DIR={folder} GH_HOST={host} GH_REPO="${{GH_REPO:-{repository}}}"
export GH_TOKEN=none GH_ENTERPRISE_TOKEN=none GH_NO_UPDATE_NOTIFIER=1 GH_PROMPT_DISABLED=1 GH_TELEMETRY=false
told=$(wc -c < "$GH_CONFIG_DIR/notices")
{real} "$@"
status=$?
tail -c "+$((told + 1))" "$GH_CONFIG_DIR/notices" >&2
exit "$status"
"#,
        folder = quoted(&folder),
        real = quoted(real),
        repository = job.context.repository,
    );
    plan.add_program("gh", script);
    Ok(())
}
