//! The filter in front of `gh` in the author's steps, so that they fetch nothing for the agent that it may not read.
//!
//! No process outlives a step. A script named `gh`, first on the `PATH`, runs awl, which serves the filter for as long
//! as the real `gh` runs.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use awl_policy::Env;
use awl_policy::tools::Integrity;
use awl_syntax::Config;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{find_program, quoted};
use crate::memory::cache;
use crate::{Error, Job};

pub(super) const FOLDER: &str = "awl/gh-filter";
const SETTINGS_FILE: &str = "settings.json";

#[derive(Serialize, Deserialize)]
struct Settings {
    gh: PathBuf,
    rules: Value,
    home: String,
    is_public: Option<bool>,
    /// Where calls leave their records.
    records: PathBuf,
}

pub(super) fn install(job: &Job, rules: &Integrity) -> Result<(), Error> {
    let Some(gh) = find_program(&job.env, "gh") else { return Ok(()) };
    let folder = job.temp.join(FOLDER);
    let settings = Settings {
        gh,
        rules: rules.write().to_json(),
        home: job.context.repository.to_string(),
        is_public: job.context.is_public(),
        records: job.temp.join(super::chores::RECORDS),
    };
    cache::store(&folder.join(SETTINGS_FILE), &settings)?;
    // Under `awl try` a step sees this folder, but not the one that awl is in.
    let (awl, program) = (std::env::current_exe()?, folder.join("awl-filter"));
    fs::hard_link(&awl, &program).or_else(|_| fs::copy(&awl, &program).map(drop))?;
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    let script = format!("#!/bin/sh\nexec {} filter-gh {} -- \"$@\"\n", quoted(&program), quoted(&folder));
    options.write(true).create_new(true).open(folder.join("gh"))?.write_all(script.as_bytes())?;
    let path = job.env.get("GITHUB_PATH").ok_or("GITHUB_PATH is not set")?;
    Ok(writeln!(fs::OpenOptions::new().append(true).create(true).open(path)?, "{}", folder.display())?)
}

/// Runs the real `gh` behind the filter, and gives its exit status. `tell` hears of what is withheld.
#[cfg(unix)]
pub async fn run(folder: &Path, arguments: &[OsString], env: &Env, tell: fn(&str)) -> Result<i32, Error> {
    use awl_github::{Client, Host};
    use awl_tools::{Caller, Filter};

    let settings: Settings = cache::load(&folder.join(SETTINGS_FILE))?.ok_or("the filter's settings are gone")?;
    let mut gh = tokio::process::Command::new(&settings.gh);
    gh.args(arguments);
    let is_local = |word: &OsString| {
        ["alias", "auth", "config", "extension", "help", "version", "--version"].iter().any(|local| word == local)
    };
    if arguments.first().is_none_or(is_local) {
        return Ok(gh.status().await?.code().unwrap_or(1));
    }
    let variable = |name: &str| env.get(name).map(str::to_owned);
    let host = Host::from_env(variable)?;
    // `gh` cannot tell a repository from a remote with a port in it, as a local GitHub's has.
    if host.name().contains(':') && env.get("GH_REPO").is_none() {
        gh.env("GH_REPO", &settings.home);
    }
    let github = match ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find_map(variable) {
        Some(token) => Client::new(host).with_token(&token),
        None => Client::login(host, variable).await?,
    };
    let record = settings.records.join(format!("gh-{}", fastrand::u64(..))).join(awl_policy::wire::RECORD_FOLDER);
    let filter = Filter::new(github, Integrity::from_json(&settings.rules)?, &settings.home, settings.is_public).await;
    let filter = filter.recording(awl_record::Recorder::create(&record, awl_policy::Stage::Agent)?);

    let config = tempfile::tempdir()?;
    let socket = config.path().join("socket");
    fs::write(config.path().join("config.yml"), super::github::gh_config(&socket))?;
    let listener = tokio::net::UnixListener::bind(&socket)?;
    // Its own login is in the settings that these replace. The filter has it now.
    gh.env("GH_CONFIG_DIR", config.path());
    if env.get("GH_TOKEN").or(env.get("GITHUB_TOKEN")).is_none() {
        gh.envs([("GH_TOKEN", "none"), ("GH_ENTERPRISE_TOKEN", "none")]);
    }
    tokio::select! {
        status = gh.status() => Ok(status?.code().unwrap_or(1)),
        never = awl_tools::gh_proxy(filter.into(), Caller::Author, tell).serve(listener) => match never {},
    }
}

#[cfg(not(unix))]
pub async fn run(_: &Path, _: &[OsString], _: &Env, _: fn(&str)) -> Result<i32, Error> {
    Err("filtering `gh` needs a Unix system".into())
}
