//! How each key of an imported file joins the workflow's own.

use awl_syntax::{Config, Diagnostics, Entry, Fields, Node, Value};

use super::Imported;
use crate::actions::TokenPermissions;
use crate::frontmatter::{About, Frontmatter};

/// The keys of `on` that a shared file may set. Its events are those it has when it runs on its own.
const SHARED_TRIGGERS: &[&str] =
    &["skip-if-match", "skip-if-no-match", "skip-roles", "skip-bots", "github-token", "github-app", "needs", "bots"];
/// The keys of `safe-outputs` that hold many things by name.
const NAMED_OUTPUTS: &[&str] = &["jobs", "scripts", "actions", "env", "messages"];
/// The keys of `safe-outputs` that enable no output, so that several files may set them.
const OUTPUT_SETTINGS: &[&str] = &[
    "noop",
    "missing-tool",
    "missing-data",
    "report-incomplete",
    "threat-detection",
    "github-app",
    "mentions",
    "environment",
];

/// Whether a file is only for importing: it has no `on`, or one with nothing but what it passes to its importers.
pub(crate) fn is_shared(frontmatter: &Node) -> bool {
    frontmatter.get("on").is_none_or(|on| {
        !on.entries().is_empty() && on.entries().iter().all(|entry| SHARED_TRIGGERS.contains(&entry.key.as_str()))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// Lists of steps, before the workflow's own, each file after those that it imports.
    Before,
    After,
    /// The nearest file that sets it wins.
    Nearest,
    /// Maps join key by key and lists join; elsewhere the nearest file wins.
    Deep,
    /// Entries by name, of which the nearest file's is taken whole.
    Named,
    /// One of the keys with rules of their own, below.
    Special,
    /// Only the workflow itself may set it.
    Own,
}

fn rule(key: &str) -> Rule {
    match key {
        "pre-steps" | "steps" | "pre-agent-steps" => Rule::Before,
        "post-steps" => Rule::After,
        "model"
        | "github-app"
        | "max-ai-credits"
        | "max-daily-ai-credits"
        | "max-turns"
        | "max-turn-cache-misses"
        | "max-tool-calls"
        | "max-tool-denials"
        | "timeout-minutes" => Rule::Nearest,
        "tools" | "runtimes" | "models" | "features" | "secret-masking" | "excluded-env" | "skills" | "plugins"
        | "ambient-folders" | "sandbox" => Rule::Deep,
        "mcp-scripts" | "lsp" | "secrets" => Rule::Named,
        "on" | "network" | "mcp-servers" | "safe-outputs" | "env" | "services" | "jobs" | "checkout" | "cache"
        | "engine" | "permissions" | "observability" => Rule::Special,
        _ => Rule::Own,
    }
}

pub(crate) fn merge(main: &mut Node, imports: &[Imported], diagnostics: &mut Diagnostics) {
    if imports.is_empty() {
        return;
    }
    let own = main.clone();
    for entry in imports
        .iter()
        .rev()
        .flat_map(|import| import.frontmatter.entries())
        .filter(|entry| rule(&entry.key) == Rule::Before)
    {
        let later = main.get(&entry.key).map_or(&[][..], Node::items);
        let joined = Node::list(entry.value.items().iter().chain(later).cloned()).at(entry.value.span);
        main.set(&entry.key, joined);
    }
    for entry in
        imports.iter().flat_map(|import| import.frontmatter.entries()).filter(|entry| rule(&entry.key) == Rule::After)
    {
        append(slot(main, entry), &entry.value);
    }
    let mut nearest_first: Vec<_> = imports.iter().collect();
    nearest_first.sort_by_key(|import| import.depth);
    for entry in
        nearest_first.iter().flat_map(|import| import.frontmatter.entries()).filter(|entry| !entry.value.is_null())
    {
        match rule(&entry.key) {
            Rule::Before | Rule::After => {}
            Rule::Nearest => fill(main, entry),
            Rule::Deep => deep(slot(main, entry), &entry.value),
            Rule::Named => named(slot(main, entry), &entry.value),
            Rule::Special => special(main, &own, entry, diagnostics),
            Rule::Own => report_unused(entry, diagnostics),
        }
    }
}

fn special(main: &mut Node, own: &Node, entry: &Entry, diagnostics: &mut Diagnostics) {
    let (own, new) = (own.get(&entry.key), &entry.value);
    match entry.key.as_str() {
        "permissions" => permissions(main, own, entry, diagnostics),
        "network" => {
            let target = slot(main, entry);
            if target.is_null() {
                target.value = Value::String("defaults".into());
            }
            *target = under("allowed", target);
            deep(target, &under("allowed", new));
        }
        "on" => {
            let shared = new.entries().iter().filter(|entry| SHARED_TRIGGERS.contains(&entry.key.as_str()));
            let target = slot(main, entry);
            for entry in shared {
                if entry.key.starts_with("skip-if") || entry.key.starts_with("github") {
                    fill(target, entry);
                } else {
                    union(slot(target, entry), &entry.value);
                }
            }
        }
        "engine" => engine(slot(main, entry), new),
        "mcp-servers" => servers(slot(main, entry), own, new),
        "safe-outputs" => outputs(slot(main, entry), own, new, diagnostics),
        "env" => exclusive(slot(main, entry), own, new, "env", diagnostics),
        "services" => exclusive(slot(main, entry), None, new, "services", diagnostics),
        "jobs" => jobs(slot(main, entry), new),
        "checkout" if own.and_then(Node::as_bool) == Some(false) || new.as_bool().is_some() => fill(main, entry),
        "observability" => observability(slot(main, entry), new),
        _ => append(slot(main, entry), new),
    }
}

/// The value under the entry's key, which starts as null.
fn slot<'a>(map: &'a mut Node, entry: &Entry) -> &'a mut Node {
    if map.is_null() {
        *map = Node::new(Value::Map(Vec::new())).at(entry.key_span);
    }
    // A value of the wrong shape stays as it is, for the reader to report.
    if map.as_map().is_none() {
        return map;
    }
    let Value::Map(entries) = &mut map.value else { unreachable!("it is a map") };
    let index = entries.iter().position(|own| own.key == entry.key).unwrap_or_else(|| {
        entries.push(Entry {
            key: entry.key.clone(),
            key_span: entry.key_span,
            value: Node::null().at(entry.value.span),
        });
        entries.len() - 1
    });
    &mut entries[index].value
}

fn fill(map: &mut Node, entry: &Entry) {
    if map.get(&entry.key).is_none() && (map.is_null() || map.as_map().is_some()) {
        *slot(map, entry) = entry.value.clone();
    }
}

fn append(target: &mut Node, new: &Node) {
    target.value = Value::List([target.items(), new.items()].concat());
}

fn union(target: &mut Node, new: &Node) {
    let added = new.items().iter().filter(|item| !target.items().contains(item));
    target.value = Value::List(target.items().iter().chain(added).cloned().collect());
}

fn deep(target: &mut Node, new: &Node) {
    match (&target.value, &new.value) {
        (Value::Null, _) | (Value::Bool(true), Value::Map(_)) => *target = new.clone(),
        (Value::Map(_), Value::Map(entries)) => {
            entries.iter().for_each(|entry| deep(slot(target, entry), &entry.value))
        }
        (Value::List(_), Value::List(_)) => union(target, new),
        // All commands include any list of them.
        (Value::List(_), Value::Bool(true)) if target.items().iter().all(|item| item.text().is_some()) => {
            *target = new.clone()
        }
        _ => {}
    }
}

fn named(target: &mut Node, new: &Node) {
    if new.as_map().is_none() {
        deep(target, new);
    }
    new.entries().iter().for_each(|entry| fill(target, entry));
}

/// A shorthand as the map that it stands for.
fn under(key: &str, node: &Node) -> Node {
    match key {
        _ if node.as_map().is_some() => node.clone(),
        "allowed" => Node::map([(key, Node::list(node.items().iter().cloned()).at(node.span))]).at(node.span),
        _ => Node::map([(key, node.clone())]).at(node.span),
    }
}

/// Named entries that two imports may not both set, unless the workflow settles it.
fn exclusive(target: &mut Node, own: Option<&Node>, new: &Node, key: &str, diagnostics: &mut Diagnostics) {
    for entry in new.entries() {
        let is_settled = own.is_some_and(|own| own.get(&entry.key).is_some());
        if !is_settled && target.get(&entry.key).is_some_and(|earlier| *earlier != entry.value) {
            let message = format!("`{key}.{}` is also set, differently, in another file", entry.key);
            let help = if key == "services" {
                "rename one of them"
            } else {
                "set it in one import, or in the workflow itself"
            };
            diagnostics.error("import-conflict", entry.key_span, message).help(help);
        }
    }
    named(target, new);
}

fn outputs(target: &mut Node, own: Option<&Node>, new: &Node, diagnostics: &mut Diagnostics) {
    for entry in new.entries() {
        let key = entry.key.as_str();
        match key {
            "jobs" => exclusive(slot(target, entry), None, &entry.value, "safe-outputs.jobs", diagnostics),
            "steps" => append(slot(target, entry), &entry.value),
            "needs" => union(slot(target, entry), &entry.value),
            _ if NAMED_OUTPUTS.contains(&key) => named(slot(target, entry), &entry.value),
            _ if OUTPUT_SETTINGS.contains(&key) || entry.value.text().is_some() || key.starts_with("allowed-") => {
                fill(target, entry)
            }
            _ => exclusive(target, own, &Value::Map(vec![entry.clone()]).into(), "safe-outputs", diagnostics),
        }
    }
}

/// An imported server replaces the workflow's of the same name, but their lists of allowed tools join.
fn servers(target: &mut Node, own: Option<&Node>, new: &Node) {
    for entry in new.entries() {
        let present = slot(target, entry);
        let is_own = own.and_then(|own| own.get(&entry.key)).is_some_and(|own| own.span == present.span);
        let other = if is_own || present.is_null() {
            std::mem::replace(present, entry.value.clone())
        } else {
            entry.value.clone()
        };
        let is_partial = ["command", "container", "url"].iter().all(|key| present.get(key).is_none());
        if is_partial {
            deep(present, &other);
        } else if let Some(allowed) = other.entry("allowed") {
            union(slot(present, allowed), &allowed.value);
        }
    }
}

/// The workflow's engine wins. An import adds to it if it names the same engine, or none.
fn engine(target: &mut Node, new: &Node) {
    if target.is_null() {
        return *target = new.clone();
    }
    let (own, new) = (under("id", target), under("id", new));
    if own.get("id").zip(new.get("id")).is_none_or(|(own, new)| own == new) {
        *target = own;
        for entry in new.entries() {
            if entry.value.as_map().is_some() { deep(slot(target, entry), &entry.value) } else { fill(target, entry) }
        }
    }
}

/// The nearest file defines a job. Others may only add outputs and earlier steps, or add to one of awl's.
fn jobs(target: &mut Node, new: &Node) {
    for entry in new.entries() {
        let present = slot(target, entry);
        let defines = |job: &Node| job.get("steps").is_some() || job.get("uses").is_some();
        let is_ours = crate::lower::is_built_in(&entry.key);
        let only_adds = is_ours || !defines(present);
        for part in entry.value.entries() {
            match part.key.as_str() {
                key if key.ends_with("-steps") || (key == "steps" && is_ours) => {
                    let own = std::mem::replace(slot(present, part), part.value.clone());
                    append(slot(present, part), &own);
                }
                "outputs" => named(slot(present, part), &part.value),
                "needs" if only_adds => union(slot(present, part), &part.value),
                _ if only_adds => deep(slot(present, part), &part.value),
                _ => {}
            }
        }
    }
}

/// Every file's endpoints get the traces.
fn observability(target: &mut Node, new: &Node) {
    let endpoints = |settings: &Node| -> Vec<Node> {
        let with_headers = |endpoint: &Node| match settings.find("otlp.headers").filter(|_| endpoint.as_map().is_none())
        {
            Some(headers) => Node::map([("url", endpoint.clone()), ("headers", headers.clone())]).at(endpoint.span),
            None => endpoint.clone(),
        };
        settings.find("otlp.endpoint").into_iter().flat_map(Node::items).map(with_headers).collect()
    };
    let (own, added) = (endpoints(target), endpoints(new));
    deep(target, new);
    if let Some(otlp) = target.get_mut("otlp").filter(|_| !own.is_empty() && !added.is_empty()) {
        let mut all = Node::list(own);
        union(&mut all, &Node::list(added));
        otlp.set("endpoint", all);
        otlp.remove("headers");
    }
}

/// An import states what it needs. It never widens what the workflow grants.
fn permissions(main: &mut Node, own: Option<&Node>, entry: &Entry, diagnostics: &mut Diagnostics) {
    let Some(own) = own else { return deep(slot(main, entry), &entry.value) };
    // `read-all` says nothing of what a file needs.
    if entry.value.as_map().is_none() {
        return;
    }
    // This one chooses who pays for the model, and gives no power over the repository.
    if let Some(billing) = entry.value.entry("copilot-requests").filter(|_| own.as_map().is_some()) {
        fill(slot(main, entry), billing);
    }
    let granted = TokenPermissions::try_from_node(slot(main, entry)).unwrap_or_default().0;
    let needed: TokenPermissions =
        awl_syntax::Reader::new(diagnostics).read_at("permissions", &entry.value).unwrap_or_default();
    let lacking = needed.0.iter().filter(|(scope, grant)| !granted.allows(*scope, grant.level));
    let lacking: Vec<_> =
        lacking.map(|(scope, grant)| format!("`{scope}: {}`", awl_syntax::Word::word(&grant.level))).collect();
    if !lacking.is_empty() {
        let message = format!("this import needs {}, which the workflow does not grant", lacking.join(", "));
        diagnostics.error("import-permissions", entry.key_span, message).help("add it to the workflow's `permissions`");
    }
}

fn report_unused(entry: &Entry, diagnostics: &mut Diagnostics) {
    let (mut describing, mut known) = (Vec::new(), Vec::new());
    About::keys(&mut describing);
    Frontmatter::keys(&mut known);
    let key = entry.key.as_str();
    if key == "imports" || describing.iter().any(|own| own.name == key) {
        return;
    }
    let warning =
        diagnostics.warning("no-effect", entry.key_span, format!("`{key}` has no effect in an imported file"));
    if known.iter().any(|known| known.name == key) {
        warning.help("set it in the workflow itself");
    } else {
        warning.suggest(key, known.iter().filter(|key| !key.hidden).map(|key| key.name));
    }
}
