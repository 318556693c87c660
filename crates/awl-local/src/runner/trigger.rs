//! Whether a workflow's `on:` listens for an event, as GitHub decides before any job exists.

use awl_syntax::Node;
use globset::GlobBuilder;
use serde_json::Value as Json;

/// Why the event starts no run, if it does not. Path filters are taken to match.
pub(crate) fn refusal(on: &Node, name: &str, payload: &Json) -> Option<String> {
    let listed = on.items().iter().filter_map(Node::as_str);
    let events: Vec<_> = on.entries().iter().map(|entry| entry.key.as_str()).chain(listed).collect();
    if !events.contains(&name) {
        return Some(format!("the workflow runs on {}, not on {name}", events.join(", ")));
    }
    let filter = |key| Some(on.get(name)?.get(key)?.items().iter().filter_map(Node::text).collect::<Vec<_>>());
    let default_types =
        matches!(name, "pull_request" | "pull_request_target").then(|| vec!["opened", "synchronize", "reopened"]);
    if let (Some(types), Some(action)) = (filter("types").or(default_types), payload["action"].as_str())
        && !types.contains(&action)
    {
        return Some(format!("the workflow runs on {name} that are {}, not {action}", types.join(", ")));
    }
    let branch = ["/pull_request/base/ref", "/workflow_run/head_branch"]
        .into_iter()
        .find_map(|pointer| payload.pointer(pointer)?.as_str())
        .or_else(|| payload["ref"].as_str()?.strip_prefix("refs/heads/"))?;
    let is_wanted = filter("branches").is_none_or(|patterns| matches(&patterns, branch))
        && !filter("branches-ignore").is_some_and(|patterns| matches(&patterns, branch));
    (!is_wanted).then(|| format!("the workflow's branch filter leaves out {branch}"))
}

/// The last pattern that matches decides, and `!` turns it round.
fn matches(patterns: &[&str], branch: &str) -> bool {
    let fits = |pattern: &str| {
        let glob = GlobBuilder::new(&pattern.replace("**", "*")).literal_separator(!pattern.contains("**")).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(branch))
    };
    patterns.iter().rfind(|pattern| fits(pattern.trim_start_matches('!'))).is_some_and(|last| !last.starts_with('!'))
}
