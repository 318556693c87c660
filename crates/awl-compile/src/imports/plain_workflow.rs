//! An imported file of Actions' own YAML, as the frontmatter that it stands for.

use awl_syntax::{Diagnostics, Entry, Node, Sources, Span, Value};

const SETUP: &str = "copilot-setup-steps";

fn stem(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".yml").or_else(|| name.strip_suffix(".yaml"))
}

pub(super) fn is_one(path: &str) -> bool {
    stem(path).is_some()
}

/// Whether it is the file that readies a machine for Copilot. A cached copy has its folders in its name.
pub(super) fn is_setup(path: &str) -> bool {
    stem(path).is_some_and(|stem| stem.rsplit('_').next() == Some(SETUP))
}

/// The steps of Copilot's setup, or any other workflow's jobs. `None` follows a reported error.
pub(super) fn settings(
    path: &str,
    text: &str,
    import: Span,
    sources: &mut Sources,
    diagnostics: &mut Diagnostics,
) -> Option<Node> {
    let source = sources.add(path, text);
    let tree = awl_syntax::parse(sources, source, diagnostics)?;
    let key = if is_setup(path) { format!("jobs.{SETUP}.steps") } else { "jobs".to_owned() };
    let Some(found) = tree.find(&key) else {
        diagnostics
            .error("import", import, format!("cannot import {path}: it has no `{key}`"))
            .help("a YAML file must be a workflow; run an action from `steps`");
        return None;
    };
    if is_setup(path) {
        let steps = found.items().iter().filter(|step| !replaces_the_workspace(step));
        return Some(Node::map([("steps", Node::list(steps.cloned()).at(found.span))]));
    }
    // As in gh-aw, the agent's job gets the jobs' services too.
    let services = found.entries().iter().flat_map(|job| {
        let own = job.value.get("services").into_iter().flat_map(Node::entries);
        own.map(|service| Entry { key: format!("{}_{}", job.key, service.key), ..service.clone() })
    });
    Some(Node::map([("jobs", found.clone()), ("services", Value::Map(services.collect()).into())]))
}

/// The workflow's own `checkout` says what the workspace holds.
fn replaces_the_workspace(step: &Node) -> bool {
    let action = step.get("uses").and_then(Node::as_str).and_then(|uses| uses.split('@').next());
    action == Some("actions/checkout") && step.find("with.path").is_none()
}
