//! What this machine lacks for running an agent, and the remedy.

use std::path::Path;

use awl_gateway::egress::Upstream;
use awl_github::{Client, Host, route};
use awl_policy::network::Network;
use awl_policy::sandbox::SandboxConfig;
use awl_policy::{Env, Repository};
use awl_record::Recorder;
use awl_sandbox::{Command, RunLimits, Way};
use serde::Serialize;
use serde_json::Value as Json;

use super::site::Site;
use super::{Plan, registries};
use crate::Error;

/// Fetches from the gateway, which answers even with nothing allowed, and writes to each kind of folder.
const SELF_TEST: &str = r#"exec 3<> "/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}" && echo 'GET / HTTP/1.0' >&3 && echo >&3 && read -r <&3 &&
    : > probe && mkdir /tmp/probe && mv probe /tmp/probe"#;

const ALLOW_PULL_REQUESTS: &str = "`create-pull-request` with the job's own token opens an issue instead, until \
    \"Allow GitHub Actions to create and approve pull requests\" is on under Settings, Actions, General";

#[derive(Debug, Serialize)]
pub struct Finding {
    pub subject: String,
    pub state: State,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remedies: Vec<String>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    /// Only some workflows need it.
    Absent,
    Failed,
}

fn finding(subject: &str, state: State, detail: impl ToString, remedies: &[&str]) -> Finding {
    let remedies = remedies.iter().filter(|_| state != State::Ok).map(ToString::to_string).collect();
    Finding { subject: subject.into(), state, detail: detail.to_string(), remedies }
}

/// Looks at this machine. It uses the network only to ask a Cargo index where its crates are, `with_registries`.
pub async fn examine_machine(env: &Env, with_registries: bool) -> Result<Vec<Finding>, Error> {
    let folder = tempfile::tempdir()?;
    let site = Site::new(env, folder.path());
    let mut findings = vec![match try_sandbox(env, folder.path()).await {
        Ok(Way::Sudo) => finding("sandbox", State::Ok, "starts through `sudo -n`", &[]),
        Ok(Way::Root) => finding("sandbox", State::Ok, "starts with this user's privileges, and drops them", &[]),
        Ok(_) => finding("sandbox", State::Ok, "starts without privilege", &[]),
        Err(error) => {
            finding("sandbox", State::Failed, &error, &remedies(&error, |file| std::fs::read_to_string(file).ok()))
        }
    }];
    for (program, absence, needed_for) in [
        ("git", State::Failed, "install git, which checks the repository out and collects patches"),
        ("bash", State::Failed, "install bash, which runs the agent's commands"),
        ("node", State::Absent, "the gemini engine, and tool servers started with npx, need Node.js"),
        ("docker", State::Absent, "tool servers given as a `container` need Docker or Podman"),
    ] {
        let names = [program, if program == "docker" { "podman" } else { program }];
        let candidates = site
            .search_path()
            .flat_map(|folder| names.map(|name| folder.join(name).with_extension(std::env::consts::EXE_EXTENSION)));
        findings.push(match candidates.into_iter().find(|path| path.is_file()) {
            Some(path) => finding(program, State::Ok, path.display(), &[]),
            None => finding(program, absence, "is not on PATH", &[needed_for]),
        });
    }
    let upstream = Upstream::from_env(env);
    findings.extend(
        upstream
            .as_ref()
            .err()
            .map(|error| finding("proxy", State::Failed, error, &["correct the variable, or unset it"])),
    );
    if let (true, Ok(upstream)) = (with_registries, upstream) {
        findings.extend(tokio::task::spawn_blocking(move || examine_registries(&site, &upstream)).await?);
    }
    Ok(findings)
}

async fn try_sandbox(env: &Env, folder: &Path) -> Result<Way, Error> {
    let env = env.iter().filter(|(name, _)| !name.to_ascii_uppercase().ends_with("_PROXY")).collect();
    let enclosure = Plan::for_command(
        awl_sandbox::Launch::begin(),
        &env,
        folder,
        &Network::allowing([]),
        &SandboxConfig::default(),
        &Recorder::default(),
    )?
    .build();
    let output = enclosure.run(Command::new("bash").args(["-c", SELF_TEST]), Vec::new(), RunLimits::default()).await;
    enclosure.stop().await;
    let output = output?;
    let way = enclosure.started().filter(|_| output.exit.success()).map(|sandbox| sandbox.way());
    way.ok_or_else(|| format!("it starts, but a command in it failed: {}", output.stderr.text().trim()).into())
}

/// `read` gives the text of one of the machine's files.
fn remedies(error: &Error, read: impl Fn(&str) -> Option<String>) -> Vec<&'static str> {
    use awl_sandbox::Error::{NoWayIn, Start, Unsupported};
    let is = |file: &str, value: &str| read(file).is_some_and(|text| text.trim() == value);
    let step = match error.downcast_ref() {
        Some(Unsupported) => return vec!["everything but running an agent's commands works here; for that, use Linux"],
        Some(Start(failure) | NoWayIn { direct: failure, .. }) => failure.step.as_str(),
        _ => return Vec::new(),
    };
    if step.contains("Linux 5.19") {
        return vec!["use Linux 5.19 or later, with `landlock` among the security modules in /sys/kernel/security/lsm"];
    }
    let is_contained = ["/.dockerenv", "/run/.containerenv"].iter().any(|mark| read(mark).is_some())
        || read("/proc/self/mounts").is_some_and(|mounts| mounts.contains(" /proc/sys "));
    let causes = [
        (
            is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1"),
            "AppArmor restricts user namespaces: run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, or \
             give awl a profile with `userns`",
        ),
        (is("/proc/sys/kernel/unprivileged_userns_clone", "0"), "run `sudo sysctl kernel.unprivileged_userns_clone=1`"),
        (is("/proc/sys/user/max_user_namespaces", "0"), "run `sudo sysctl user.max_user_namespaces=15000`"),
        (
            is_contained,
            "this is a container: start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
             --security-opt systempaths=unconfined`; in Kubernetes, with `hostUsers: false`, `procMount: Unmasked` and \
             unconfined seccomp and AppArmor profiles",
        ),
        (
            matches!(error.downcast_ref(), Some(NoWayIn { .. })),
            "let this user run `sudo` without a password; at a terminal, `sudo -v` does that for a few minutes",
        ),
    ];
    causes.into_iter().filter(|(applies, _)| *applies).map(|(_, remedy)| remedy).collect()
}

fn examine_registries(site: &Site, upstream: &Upstream) -> Vec<Finding> {
    let examine = |ecosystem: &&str| {
        let found = registries::discover(site, &[(*ecosystem).to_owned()].into(), upstream, &Recorder::default());
        let describe = |host: &awl_policy::network::HostPattern| {
            let has_login =
                found.logins.iter().any(|login| host.endpoint() == Some((&login.target.host, login.target.port)));
            format!("{host}{}", if has_login { " (with its login)" } else { "" })
        };
        let (subject, hosts) = (format!("`{ecosystem}`"), found.hosts.iter().map(describe).collect::<Vec<_>>());
        if hosts.is_empty() {
            finding(&subject, State::Absent, "no client here names a registry", &[&registries::remedy(ecosystem)])
        } else {
            finding(&subject, State::Ok, hosts.join(", "), &[])
        }
    };
    registries::HAVE_CLIENTS.iter().map(examine).collect()
}

/// Asks GitHub whether workflows can run in a repository. `owner_type` is GitHub's word for what its owner must be.
pub async fn examine_repository(env: &Env, repository: &Repository, owner_type: Option<&str>) -> Vec<Finding> {
    let variable = |name: &str| env.get(name).map(str::to_owned);
    let read = async {
        let client = Client::login(Host::from_env(variable)?, variable).await?;
        let found: Json = client.get(route!("/repos/{repo}", repository)).json().await?;
        // Only an administrator may read these.
        let actions = client.get(route!("/repos/{repo}/actions/permissions", repository)).json::<Json>().await.ok();
        let token =
            client.get(route!("/repos/{repo}/actions/permissions/workflow", repository)).json::<Json>().await.ok();
        Ok::<_, awl_github::Error>((found, actions, token))
    };
    let (found, actions, token) = match read.await {
        Ok(answers) => answers,
        Err(error) => {
            return vec![finding(
                "repository",
                State::Failed,
                error,
                &["check its name, and set GH_TOKEN or run `gh auth login`"],
            )];
        }
    };
    let state = |is_fine| if is_fine { State::Ok } else { State::Failed };
    let owner = found["owner"]["type"].as_str().unwrap_or_default();
    let mut findings = vec![
        finding(
            "repository",
            state(found["archived"] != true),
            repository,
            &["it is archived, so no workflow runs in it"],
        ),
        finding(
            "owner",
            state(owner_type.is_none_or(|wanted| wanted == owner)),
            owner,
            &["it is not of the type that was required"],
        ),
    ];
    findings.extend(actions.and_then(|actions| actions["enabled"].as_bool()).map(|enabled| {
        finding(
            "Actions",
            state(enabled),
            if enabled { "enabled" } else { "disabled" },
            &["enable it under Settings, Actions, General"],
        )
    }));
    findings.extend(token.and_then(|token| token["can_approve_pull_request_reviews"].as_bool()).map(|allowed| {
        let (state, detail) =
            if allowed { (State::Ok, "Actions may open them") } else { (State::Absent, "Actions may not open them") };
        finding("pull requests", state, detail, &[ALLOW_PULL_REQUESTS])
    }));
    findings
}

/// Whether `folder` is a clone of the repository.
pub fn examine_checkout(folder: &Path, repository: &Repository) -> Finding {
    let git = std::process::Command::new("git").arg("-C").arg(folder).args(["remote", "get-url", "origin"]).output();
    let origin = git.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let mut parts = origin.trim().trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let is_clone = [&repository.name, &repository.owner]
        .iter()
        .all(|own| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(own)));
    let remedy = format!("it is not a clone whose `origin` is {repository}");
    finding("checkout", if is_clone { State::Ok } else { State::Failed }, folder.display(), &[&remedy])
}

#[cfg(test)]
mod tests {
    use awl_sandbox::Failure;

    use super::*;

    #[test]
    fn the_remedy_fits_the_machine() {
        let failure =
            Failure { step: "map this user into the user namespace".into(), cause: String::new(), errno: Some(13) };
        let error: Error = awl_sandbox::Error::NoWayIn { direct: failure.clone(), sudo: failure }.into();
        let on = |file: &str, value: &str| remedies(&error, |asked| asked.ends_with(file).then(|| value.to_owned()));
        assert!(
            matches!(on("apparmor_restrict_unprivileged_userns", "1\n")[..], [first, _] if first.starts_with("AppArmor"))
        );
        assert!(matches!(on(".dockerenv", "")[..], [first, _] if first.starts_with("this is a container")));
        assert!(matches!(on("max_user_namespaces", "15000")[..], [only] if only.contains("`sudo` without a password")));
    }
}
