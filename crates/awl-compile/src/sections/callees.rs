//! Finds the workflows and actions that outputs name, and learns their inputs.

use std::sync::atomic::{AtomicUsize, Ordering};

use awl_outputs::{AuthoredTool, Callee, Outputs};
use awl_policy::Permissions;
use awl_policy::start::Relay;
use awl_syntax::{Config, Diagnostics, Map, Node, Sources, Spanned, Value};

use super::Gathering;
use crate::actions::TokenPermissions;
use crate::document::Document;
use crate::frontmatter::shorthand;
use crate::lower::SAVE_CACHE;
use crate::{lock_path, parallel, pipeline};

/// GitHub's limit on workflows that call each other, the first included.
const MAX_LEVELS: usize = 10;
const MAX_CALLS: usize = 200;

/// The workflows whose `call-workflow` led to the one that is being compiled.
pub(crate) struct Callers<'a> {
    paths: Vec<&'a str>,
    /// How many others the first of them has had compiled.
    compiled: &'a AtomicUsize,
}

impl<'a> Callers<'a> {
    pub(crate) fn none(compiled: &'a AtomicUsize) -> Self {
        Self { paths: Vec::new(), compiled }
    }

    fn and(&self, path: &'a str) -> Self {
        Self { paths: [&self.paths[..], &[path]].concat(), compiled: self.compiled }
    }

    /// Counts one more call, and says why it cannot be made.
    fn refuse_call(&self) -> Option<String> {
        let earlier = self.compiled.fetch_add(1, Ordering::Relaxed);
        if self.paths.len() >= MAX_LEVELS {
            return Some(format!("GitHub lets workflows call each other only {MAX_LEVELS} deep"));
        }
        (earlier >= MAX_CALLS).then(|| format!("a workflow may lead to at most {MAX_CALLS} calls"))
    }
}

/// A workflow that the agent may choose to call.
pub(crate) struct Called {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) inputs: Vec<String>,
    /// `None` if it declares none, and so may rely on inheriting them.
    pub(crate) secrets: Option<Vec<String>>,
    /// A caller must grant all that any of its jobs asks for.
    pub(crate) permissions: Permissions,
    /// The same goes for writing to the cache.
    pub(crate) saves_cache: bool,
}

pub(super) fn dispatched(from: &Gathering<'_>, outputs: &mut Outputs, diagnostics: &mut Diagnostics) {
    let Some(callees) = outputs.dispatched_mut() else { return };
    for name in callees.workflows.iter().filter(|name| !name.contains("${{")) {
        let Some((path, tree)) = open(from, name, false, diagnostics) else { continue };
        let on = tree.get("on").unwrap_or(&tree);
        let is_implied =
            path.ends_with(".lock.yml") && ["schedule", "label_command"].iter().any(|key| on.get(key).is_some());
        if !is_implied && !has_event(on, "workflow_dispatch") {
            let message = format!("`{}` cannot be dispatched", name.value);
            diagnostics.error("unknown-workflow", name.span, message).help("add `workflow_dispatch` to its `on`");
        }
        callees.resolved.insert(name.value.clone(), callee(&path, &tree, "workflow_dispatch"));
    }
}

pub(super) fn called(from: &Gathering<'_>, outputs: &mut Outputs, diagnostics: &mut Diagnostics) -> Vec<Called> {
    let (Some(callees), mut found) = (outputs.called_mut(), Vec::new()) else { return Vec::new() };
    for name in callees.workflows.iter() {
        let Some((path, tree)) = open(from, name, true, diagnostics) else { continue };
        if !tree.get("on").is_some_and(|on| has_event(on, "workflow_call")) {
            let message = format!("`{}` cannot be called", name.value);
            diagnostics.error("unknown-workflow", name.span, message).help("add `workflow_call` to its `on`");
        }
        let names = |key: &str| {
            Some(
                tree.find(&format!("on.workflow_call.{key}"))?
                    .entries()
                    .iter()
                    .map(|entry| entry.key.clone())
                    .collect(),
            )
        };
        let mut permissions = Permissions::default();
        let jobs = tree.get("jobs").into_iter().flat_map(Node::entries);
        let steps = jobs.clone().filter_map(|job| job.value.get("steps")).flat_map(Node::items);
        let saves_cache = steps.filter_map(|step| step.get("uses")?.as_str()).any(|uses| uses.starts_with(SAVE_CACHE));
        for granted in jobs.filter_map(|job| job.value.get("permissions").or(tree.get("permissions"))) {
            let granted = TokenPermissions::try_from_node(granted).unwrap_or_default().0;
            granted
                .iter()
                .for_each(|(scope, grant)| permissions.grant(scope, grant.level, format!("for {}", name.value)));
        }
        let mut resolved = callee(&path, &tree, "workflow_call");
        resolved.inputs.shift_remove("payload");
        callees.resolved.insert(name.value.clone(), resolved);
        found.push(Called {
            name: name.value.clone(),
            inputs: names("inputs").unwrap_or_default(),
            secrets: names("secrets"),
            permissions,
            saves_cache,
            path,
        });
    }
    found
}

fn has_event(on: &Node, event: &str) -> bool {
    on.get(event).is_some() || on.items().iter().any(|name| name.as_str() == Some(event))
}

/// The path of the file that Actions runs, and its tree. With `compiled`, a source's tree is that of its lock file.
fn open(
    from: &Gathering<'_>,
    name: &Spanned<String>,
    compiled: bool,
    diagnostics: &mut Diagnostics,
) -> Option<(String, Node)> {
    let folder = from.path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let stem = [".lock.yml", ".yml", ".yaml", ".md"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    let read = |end: &str| {
        Some(format!("{folder}/{stem}{end}"))
            .filter(|_| !stem.contains('/'))
            .and_then(|path| Some((from.compiler.read(&path)?, path)))
    };
    let Some((text, path)) = [".md", ".lock.yml", ".yml", ".yaml"].into_iter().find_map(read) else {
        // A dispatch of a missing workflow fails only if the agent asks for it. A call would make this file invalid.
        let report = if compiled { Diagnostics::error } else { Diagnostics::warning };
        let siblings = from.compiler.files.list(folder).unwrap_or_default();
        let closest = awl_syntax::closest(stem, siblings.iter().filter_map(|file| file.split('.').next()));
        report(diagnostics, "unknown-workflow", name.span, format!("there is no workflow `{stem}` in {folder}"))
            .help(closest.map_or("name its file, without the ending".into(), |name| format!("did you mean `{name}`?")));
        return None;
    };
    let mut fail = |problem: String| _ = diagnostics.error("unknown-workflow", name.span, problem);
    let callers = from.callers.and(from.path);
    let endless = || format!("workflows would start each other without end: {} -> {path}", callers.paths.join(" -> "));
    let is_cycle = callers.paths.contains(&path.as_str());
    if let Some(problem) = is_cycle.then(endless).or_else(|| compiled.then(|| callers.refuse_call())?) {
        fail(problem);
        return None;
    }
    let (mut sources, mut own) = (Sources::default(), Diagnostics::default());
    let tree = match (path.ends_with(".md"), compiled) {
        (true, true) => {
            let compiler = from.compiler;
            let compile = || {
                let lock = pipeline::run(compiler, &path, &callers, &mut sources, &mut own)?;
                let mut tree = lock.workflow.write();
                lock.frontmatter.about.description.iter().for_each(|description| tree.set("description", description));
                Some(tree)
            };
            parallel::on_new_stack(compile).map_err(|error| fail(format!("cannot compile {path}: {error}"))).ok()?
        }
        (true, false) => Document::parse(&path, &text, &mut sources, &mut own).map(|mut document| {
            shorthand::expand(&mut document.frontmatter, &mut own);
            document.frontmatter
        }),
        (false, _) => {
            let source = sources.add(&path, &text);
            awl_syntax::parse(&sources, source, &mut own)
        }
    };
    let first_error = own.iter().find(|diagnostic| diagnostic.severity == awl_syntax::Severity::Error);
    if first_error.is_some() || tree.is_none() {
        fail(format!(
            "{path} is not a valid workflow: {}",
            first_error.map_or("it has no `on`", |error| &error.message)
        ));
        return None;
    }
    Some((if path.ends_with(".md") { lock_path(&path) } else { path }, tree?))
}

fn callee(path: &str, tree: &Node, event: &str) -> Callee {
    let mut inputs = tree.find(&format!("on.{event}.inputs")).cloned().unwrap_or_default();
    // The run fills this one in, and the agent must not.
    let takes_context = inputs.remove(Relay::INPUT).is_some();
    if let (Value::Map(entries), "workflow_call") = (&mut inputs.value, event) {
        for input in entries.iter_mut().map(|entry| &mut entry.value) {
            implied_default(input).into_iter().for_each(|default| input.set("default", default));
        }
    }
    let mut callee = Node::map([("file", path.rsplit('/').next().unwrap_or(path))]);
    tree.get("description")
        .and_then(Node::text)
        .into_iter()
        .for_each(|text| callee.set("description", inert(text.trim())));
    let mut callee = Callee::try_from_node(&callee).unwrap_or_default();
    callee.inputs = described(&inputs);
    callee.inputs.extend(takes_context.then(|| (Relay::INPUT.to_owned(), <_>::default())));
    callee
}

/// Another file's expressions mean nothing in this one.
fn inert(text: &str) -> String {
    text.replace("${{", "{{")
}

/// Inputs as the agent is told of them. A fixed default comes along, since an input that is passed empty gets none.
fn described<T: Config>(inputs: &Node) -> Map<T> {
    let one = |input: &Node| {
        let default = input.get("default").filter(|default| !default.is_null());
        let wanted = |key: &str| match key {
            "description" | "type" | "options" => true,
            "required" => default.is_none(),
            _ => key == "default" && !default.is_some_and(is_computed),
        };
        let mut kept =
            Node::new(Value::Map(input.entries().iter().filter(|entry| wanted(&entry.key)).cloned().collect()));
        kept.walk_mut(&mut |_, node| node.as_str().map(inert).into_iter().for_each(|text| *node = text.into()));
        T::from_node(&kept, &mut Diagnostics::default())
    };
    inputs.entries().iter().filter_map(|entry| Some((entry.key.clone(), one(&entry.value)?))).collect()
}

fn is_computed(value: &Node) -> bool {
    value.as_str().is_some_and(|text| text.contains("${{"))
}

/// What Actions gives an optional input of a call that has no default. It refuses an empty value for these types.
fn implied_default(input: &Node) -> Option<Node> {
    let is_open = input.get("default").is_none() && input.get("required").and_then(Node::as_bool) != Some(true);
    match input.get("type").and_then(Node::as_str).filter(|_| is_open)? {
        "boolean" => Some(false.into()),
        "number" => Some(Node::number(0)),
        _ => None,
    }
}

/// Gives an action that declares no inputs those of its `action.yml`, but for any that has an expression as its default,
/// such as a token.
pub(super) fn action_inputs(
    from: &Gathering<'_>,
    outputs: &mut Outputs,
    action: &mut AuthoredTool,
    diagnostics: &mut Diagnostics,
) {
    let Some((uses, inputs)) =
        action.code.get("uses").zip(outputs.action_inputs_mut(&action.name)).filter(|(_, inputs)| inputs.is_empty())
    else {
        return;
    };
    let target = uses.text().unwrap_or_default();
    let local = |folder: &str| {
        ["action.yml", "action.yaml"]
            .iter()
            .find_map(|file| from.compiler.read(&format!("{}/{file}", folder.trim_end_matches('/'))))
    };
    let declared = match target.strip_prefix("./") {
        Some(folder) => {
            local(folder).map(|text| crate::pins::inputs_in(&text)).ok_or_else(|| "it has no action.yml".to_owned())
        }
        None => from.compiler.pins.action_inputs(target),
    };
    match declared {
        Ok(mut declared) => {
            if let Value::Map(entries) = &mut declared.value {
                entries.retain(|entry| !entry.value.get("default").is_some_and(is_computed));
            }
            *inputs = described(&declared);
            action.inputs = inputs.keys().cloned().collect();
        }
        Err(why) => {
            let mut diagnostic =
                from.compiler.pins.unpinned(target, uses.span, &format!("its inputs are unknown: {why}"));
            diagnostic.help("list them under `inputs`, or compile once with a network");
            diagnostics.push(diagnostic);
        }
    }
}
