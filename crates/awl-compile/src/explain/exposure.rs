//! The three things that together let a stranger's text steal data: untrusted input, private data and a way out.

use awl_policy::Stage;
use awl_policy::network::Destination;
use awl_policy::start::Role;
use awl_syntax::{Config, Node};
use serde::Serialize;

use crate::Lock;

#[derive(Debug, Serialize)]
pub struct Exposure {
    pub untrusted_input: Vec<String>,
    /// What the agent can read beyond this repository. If this repository is private, so is all of it.
    pub private_data: Vec<String>,
    pub ways_out: Vec<String>,
    pub all_three: bool,
}

impl Exposure {
    pub(super) fn of(lock: &Lock) -> Self {
        let (untrusted_input, private_data, ways_out) = (untrusted_input(lock), private_data(lock), ways_out(lock));
        let all_three = [&untrusted_input, &private_data, &ways_out].iter().all(|found| !found.is_empty());
        Self { untrusted_input, private_data, ways_out, all_three }
    }
}

fn those<const N: usize>(facts: [(bool, &str); N]) -> impl Iterator<Item = String> {
    facts.into_iter().filter(|(holds, _)| *holds).map(|(_, fact)| fact.to_owned())
}

fn untrusted_input(lock: &Lock) -> Vec<String> {
    let (start, tools) = (&lock.policy.start, &lock.policy.tools);
    let floor = tools.write().find("github.min-integrity").and_then(Node::text).map(str::to_owned);
    let has_text = lock
        .workflow
        .on
        .keys()
        .any(|event| ["issue", "pull_request", "discussion"].iter().any(|kind| event.starts_with(kind)));
    let is_open = start.gates.roles.iter().any(|role| matches!(role, Role::All | Role::Read));
    those([
        (is_open && (has_text || start.gates.is_routed()), "anyone's text can start it"),
        (!is_open && (has_text || start.gates.has_command()), "the item that it runs on may be a stranger's"),
        (
            start.forks.values().any(|forks| !forks.is_empty()) || lock.workflow.on.contains_key("pull_request_target"),
            "pull requests from forks",
        ),
        (floor.is_some_and(|floor| floor != "approved" && floor != "merged"), "GitHub reads return strangers' text"),
        (tools.web_fetch() || tools.web_search() || tools.playwright.is_on(), "the web"),
    ])
    .collect()
}

fn private_data(lock: &Lock) -> Vec<String> {
    let (tools, written) = (&lock.policy.tools, lock.policy.tools.write());
    let has_secret = |part: &Node| {
        let mut found = false;
        part.walk(&mut |_, node| {
            found |=
                node.text().is_some_and(|text| text.contains("secrets.") && !text.contains("secrets.GH_AW_GITHUB_"))
        });
        found
    };
    let with_keys = ["servers", "scripts"].into_iter().filter_map(|key| written.get(key)).flat_map(Node::entries);
    let with_keys = with_keys
        .filter(|tool| has_secret(&tool.value))
        .map(|tool| format!("what `{}` reads with its secret", tool.key));
    let agent = &lock.workflow.jobs[Stage::Agent.job()];
    let checkouts =
        agent.steps.iter().filter(|step| step.is_action("actions/checkout") && step.with.contains_key("token"));
    let others =
        checkouts.filter_map(|step| step.with.text("repository")).map(|name| format!("the checkout of {name}"));
    let reads_alerts = tools
        .read_permissions()
        .iter()
        .any(|(scope, _)| scope.to_string().contains("security") || scope.to_string().contains("alerts"));
    those([
        (written.get("github").is_some_and(has_secret), "all that the GitHub tools' own token can read"),
        (reads_alerts, "security alerts"),
        (
            agent.steps.iter().any(|step| step.is_authors() && has_secret(&step.write())),
            "what your steps fetch with a secret",
        ),
    ])
    .chain(with_keys)
    .chain(others)
    .collect()
}

fn ways_out(lock: &Lock) -> Vec<String> {
    let (policy, tools) = (&lock.policy, &lock.policy.tools);
    let hosts = policy
        .network
        .0
        .allowed
        .iter()
        .filter(|host| !matches!(&host.value, Destination::Word(word) if word == "defaults"));
    let hosts: Vec<_> = hosts.map(|host| host.value.to_string()).collect();
    let publishes = super::writes(lock, None).iter().any(|write| !write.staged);
    those([
        (policy.sandbox.is_off(), "no sandbox"),
        (!hosts.is_empty(), &format!("requests to {}", hosts.join(", "))),
        (tools.web_search(), "web searches"),
        (!tools.servers.is_empty() || !tools.scripts.is_empty(), "calls to its MCP servers and scripts"),
        (publishes, "the text that it publishes"),
    ])
    .collect()
}
