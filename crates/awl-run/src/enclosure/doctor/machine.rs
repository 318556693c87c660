//! The sandbox, the programs and the package clients of this machine.

use std::path::Path;

use awl_gateway::egress::Upstream;
use awl_policy::Env;
use awl_policy::network::Network;
use awl_policy::sandbox::SandboxConfig;
use awl_record::Recorder;
use awl_sandbox::{Command, Launch, RunLimits, Way};

use super::{Finding, State, finding};
use crate::Error;
use crate::enclosure::site::Site;
use crate::enclosure::{Plan, registries};

/// Fetches from the gateway, which answers even with nothing allowed, and writes to each kind of folder.
const SELF_TEST: &str = r#"exec 3<> "/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}" && echo 'GET / HTTP/1.0' >&3 && echo >&3 && read -r <&3 &&
    : > probe && mkdir /tmp/probe && mv probe /tmp/probe"#;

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
    let (network, config) = (Network::allowing([]), SandboxConfig::default());
    let enclosure = Plan::for_command(Launch::begin(), &env, folder, &network, &config, &Recorder::default())?.build();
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
