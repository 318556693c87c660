//! What a reusable workflow declares to its callers without being asked.

use awl_policy::Stage;
use awl_syntax::{Map, Node};

use super::Plan;
use crate::actions::Job;
use crate::expressions::{braced, reads};

/// gh-aw declares these whatever the settings, and GitHub refuses a caller that passes a secret which is not declared.
const ALWAYS_DECLARED: [&str; 3] = ["COPILOT_GITHUB_TOKEN", "GH_AW_GITHUB_MCP_SERVER_TOKEN", "GH_AW_GITHUB_TOKEN"];

/// Offers the numbers and addresses of what the run writes.
pub(super) fn offer_outputs(plan: &Plan<'_>, call: &mut Node) {
    let mut outputs = call.get("outputs").cloned().unwrap_or_default();
    for name in plan.policy.outputs.job_outputs() {
        if outputs.get(name).is_none() {
            outputs.set(name, Node::map([("value", braced(format!("jobs.{}.outputs.{name}", Stage::SafeOutputs)))]));
        }
    }
    if !outputs.is_null() {
        call.set("outputs", outputs);
    }
}

/// Declares each secret that a job reads, since a caller can pass by name only those that are declared.
pub(super) fn declare_secrets(plan: &Plan<'_>, jobs: &Map<Job>, call: &mut Node) {
    let mut secrets = call.get("secrets").cloned().unwrap_or_default();
    let read: Vec<_> =
        jobs.values().flat_map(|job| reads(job, "secrets")).chain(reads(&plan.front.env, "secrets")).collect();
    let mut names: Vec<_> = read.iter().filter_map(|(path, _)| path.segment(1)).chain(ALWAYS_DECLARED).collect();
    names.sort_unstable();
    for name in names.into_iter().filter(|name| *name != "*" && !name.eq_ignore_ascii_case("GITHUB_TOKEN")) {
        if secrets.entries().iter().all(|entry| !entry.key.eq_ignore_ascii_case(name)) {
            secrets.set(name, Node::map([("required", false)]));
        }
    }
    call.set("secrets", secrets);
}
