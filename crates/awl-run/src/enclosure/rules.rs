//! The author's settings, as rules for the gateway and mounts for the sandbox.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use awl_gateway::Egress;
use awl_gateway::egress::{EgressRules, Upstream};
use awl_policy::network::{Host, HostPattern, HostSet, Network};
use awl_policy::sandbox::{SandboxConfig, Settings};
use awl_record::Recorder;
use awl_sandbox::Mount;
use globset::GlobBuilder;
use walkdir::WalkDir;

use super::registries;
use super::site::{Site, real};
use super::view::pins_above;
use crate::Error;

pub(super) fn egress(
    site: &Site,
    network: &Network,
    sandbox: &SandboxConfig,
    setting: &'static str,
    recorder: &Recorder,
) -> Result<Egress, Error> {
    let (allowed, blocked) = (network.expand_allowed(), network.expand_blocked());
    let mut rules = EgressRules {
        hosts: HostSet { allowed: allowed.patterns, blocked: blocked.patterns },
        upstream: upstream(site, sandbox)?,
        setting,
        ..EgressRules::default()
    };
    let host_ports = sandbox.settings().into_iter().flat_map(|settings| settings.allow_host_ports.iter().copied());
    for port in host_ports.chain(sandbox.service_ports.iter().map(|port| **port)).filter(|&port| port > 0) {
        let names = [Host::Name("localhost".into()), Host::Address(Ipv4Addr::LOCALHOST.into())];
        rules.hosts.allowed.extend(names.map(|host| HostPattern::exactly(host, port)));
    }
    if site.is_runner && allowed.ecosystems.contains("github") {
        // On an Enterprise server, that is where GitHub is.
        let servers = ["GITHUB_SERVER_URL", "GITHUB_API_URL"]
            .into_iter()
            .filter_map(|name| url::Url::parse(site.env.get(name)?).ok());
        rules.hosts.allowed.extend(servers.filter_map(|url| url.origin().ascii_serialization().parse().ok()));
    }
    let arguments = sandbox.settings().map(Settings::firewall_arguments).transpose()?;
    for firewall in network.firewall.iter().chain(&arguments) {
        rules.inspect |= firewall.ssl_bump;
        rules.urls.extend(firewall.allow_urls.iter().cloned());
    }
    let (site, warner) = (site.for_clients(), recorder.clone());
    let with_registries = move || {
        let found = registries::discover(&site, &allowed.ecosystems, &rules.upstream, &warner);
        rules.hosts.allowed.extend(found.hosts);
        rules.logins = found.logins;
        let unwanted = registries::discover(&site, &blocked.ecosystems, &rules.upstream, &warner).hosts;
        rules.hosts.blocked.extend(unwanted.into_iter().map(|host| HostPattern { scheme: None, ..host }));
        rules
    };
    Ok(Egress::new(with_registries, recorder.clone()))
}

fn upstream(site: &Site, sandbox: &SandboxConfig) -> Result<Upstream, Error> {
    let mut upstream = Upstream::from_env(&site.env)?;
    if let Some(written) = sandbox.settings().and_then(|settings| settings.ca_cert.as_deref()) {
        let pem = std::fs::read(site.expand(written)?)
            .map_err(|error| format!("cannot read `ca-cert` {written}: {error}"))?;
        upstream.trust(written, &pem)?;
    }
    Ok(upstream)
}

/// The workspace, and what the author adds to the view or takes from it.
pub(super) fn mounts(site: &Site, sandbox: &SandboxConfig, recorder: &Recorder) -> Result<Vec<Mount>, Error> {
    let rules = sandbox.filesystem();
    let is_narrowed = rules.clone().any(|rules| !rules.allow_write.is_empty());
    let workspace = &site.workspace;
    let mut mounts =
        vec![if is_narrowed { Mount::read_only(workspace, workspace) } else { Mount::writable(workspace, workspace) }];
    for rule in sandbox.settings().into_iter().flat_map(|settings| &settings.mounts) {
        let (source, target) = (source_of(site, &site.expand(&rule.source)?)?, site.expand(&rule.target)?);
        if source.metadata().is_ok_and(|found| !found.is_dir() && !found.is_file()) {
            return Err(format!(
                "cannot mount {}: a socket or a device would be a way out of the sandbox",
                source.display()
            )
            .into());
        }
        mounts.push(if rule.writable { writable(site, source, target) } else { Mount::read_only(source, target) });
    }
    for rules in rules {
        for path in matches(site, &rules.allow_write)? {
            let source = source_of(site, &path)?;
            if !source.exists() && may_change(site, &source) {
                std::fs::create_dir_all(&source).map_err(|error| format!("cannot make {}: {error}", path.display()))?;
            }
            mounts.push(writable(site, source, path));
        }
        for path in matches(site, &rules.deny_write)? {
            if path.starts_with(workspace) && !path.exists() {
                recorder.warn(format!(
                    "`deny-write` names {}, which does not exist, so the agent can create it",
                    path.display()
                ));
            }
            mounts.extend(pins_above(&path, workspace));
            mounts.push(Mount::sealed(path));
        }
        mounts.extend(matches(site, &rules.deny_read)?.into_iter().map(Mount::hidden));
    }
    Ok(mounts)
}

/// `awl try` changes nothing of a person's: only the job's own folders, which are copies.
fn may_change(site: &Site, path: &Path) -> bool {
    let mut own = [Some(&site.workspace), site.temp.as_ref(), site.trial.as_ref()].into_iter().flatten();
    site.trial.is_none() || own.any(|folder| path.starts_with(folder)) && path.iter().all(|part| part != "..")
}

fn writable(site: &Site, source: PathBuf, target: PathBuf) -> Mount {
    match source.metadata() {
        _ if may_change(site, &source) => Mount::writable(source, target),
        Ok(found) if found.is_dir() => Mount::copy_on_write(source, target),
        Ok(_) => Mount::read_only(source, target),
        Err(_) => Mount::scratch(target),
    }
}

/// The checkout may come from a pull request, so a link in it must not choose what is shown of the host.
fn source_of(site: &Site, path: &Path) -> Result<PathBuf, Error> {
    let path = site.on_host(path);
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(&path);
    if path.starts_with(&site.workspace) && !existing.canonicalize().is_ok_and(|real| real.starts_with(&site.workspace))
    {
        return Err(format!("{} leads out of the workspace, so it is not mounted", path.display()).into());
    }
    Ok(real(&path))
}

/// Each plain path, and whatever now exists that each pattern matches.
fn matches(site: &Site, patterns: &[String]) -> Result<Vec<PathBuf>, Error> {
    let is_pattern = |path: &Path| path.to_string_lossy().contains(['*', '?', '[', '{']);
    let mut found = Vec::new();
    for written in patterns {
        let pattern: PathBuf = site.expand(written.trim_end_matches("/**"))?.components().collect();
        let root =
            pattern.ancestors().find(|part| *part == site.workspace || !is_pattern(part)).unwrap_or(Path::new("/"));
        let rest = pattern.strip_prefix(root)?;
        if !is_pattern(rest) {
            found.push(pattern);
            continue;
        }
        let glob = GlobBuilder::new(&rest.to_string_lossy()).literal_separator(true).build()?.compile_matcher();
        let depth = if written.contains("**") { usize::MAX } else { rest.components().count() };
        let entries = WalkDir::new(root).max_depth(depth).into_iter().flatten().map(walkdir::DirEntry::into_path);
        found.extend(entries.filter(|path| path.strip_prefix(root).is_ok_and(|path| glob.is_match(path))));
    }
    Ok(found)
}
