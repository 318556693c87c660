//! The Policy's `network` and `sandbox` sections.

use std::mem::take;

use awl_policy::network::Network;
use awl_policy::sandbox::SandboxConfig;
use awl_syntax::{Diagnostics, Node, Setting};

use super::{Gathering, read};
use crate::actions::Container;
use crate::expressions::braced;
use crate::frontmatter::Frontmatter;
use crate::lower::triggers::NETWORK_INPUT;

pub(super) fn network(from: &Gathering<'_>, front: &mut Frontmatter, diagnostics: &mut Diagnostics) -> Network {
    let mut network = take(&mut front.network);
    let hosts = from.compiler.settings.ecosystems.iter().map(|(name, hosts)| (name, Node::list(hosts)));
    network.0.ecosystems = read("ecosystems", &Node::map(hosts), diagnostics).unwrap_or_default();
    let is_open = network.0.allowed_input && from.events.contains_key("workflow_call");
    network.0.allowed_by_caller =
        if is_open { Setting::from_expression(braced(format!("inputs.{NETWORK_INPUT}"))) } else { <_>::default() };
    network.check(from.strict, diagnostics);
    // As in gh-aw, a language that is set up may reach its packages.
    let ecosystems = front.runtimes.keys().map(|id| match id.as_str() {
        "bun" => "node",
        "uv" => "python",
        id => id,
    });
    let known = ecosystems.filter(|id| awl_policy::network::ecosystem_names().any(|name| name == *id));
    known.filter_map(|id| id.parse().ok()).for_each(|ecosystem| network.allow(ecosystem));
    network
}

pub(super) fn sandbox(front: &mut Frontmatter) -> SandboxConfig {
    let mut sandbox = take(&mut front.sandbox);
    let job = front.jobs.get("agent").map(|agent| &agent.job.env);
    let variables =
        [Some(&front.env), job, front.container.as_ref().map(|container| &container.env)].into_iter().flatten();
    let is_secret = |text: &str| text.contains("${{") && (text.contains("secrets") || text.contains("github.token"));
    let secret = variables.flat_map(|variables| variables.iter()).filter(|(_, value)| is_secret(value.text()));
    sandbox.excluded_env = front.excluded_env.iter().chain(secret.map(|(name, _)| name)).cloned().collect();
    sandbox.service_ports = front.services.iter().flat_map(|(id, service)| ports(id, service)).collect();
    sandbox
}

/// The ports on the runner that a service publishes. Where the author names none, the runner chooses one.
fn ports(id: &str, service: &Container) -> Vec<Setting<u16>> {
    let written = service.ports.iter().filter_map(Setting::known).flatten().map(|port| port.text());
    let on_runner = |mapping: &str| -> Vec<Setting<u16>> {
        let mut parts = mapping.split('/').next().unwrap_or(mapping).rsplit(':');
        match (parts.next().unwrap_or_default(), parts.next().filter(|host| !host.is_empty())) {
            (_, Some(host)) if host.contains("${{") => vec![Setting::from_expression(host)],
            (_, Some(host)) => range(host).map(Setting::new).collect(),
            (inner, None) => range(inner)
                .map(|port| Setting::from_expression(braced(format!("job.services['{id}'].ports['{port}']"))))
                .collect(),
        }
    };
    written.flat_map(on_runner).collect()
}

/// A port, or the first ports of `first-last`.
fn range(text: &str) -> impl Iterator<Item = u16> + use<> {
    const MOST: usize = 32;
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    first
        .parse()
        .ok()
        .zip(last.parse().ok())
        .into_iter()
        .flat_map(|(first, last): (u16, u16)| (first..=last).take(MOST))
}
