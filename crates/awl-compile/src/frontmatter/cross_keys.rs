//! What one top-level key does to others.

use awl_syntax::{Diagnostics, Node, Value, expr};

use crate::expressions::{braced, reads_of, rewrite, source_of};

pub(crate) fn resolve(frontmatter: &mut Node, diagnostics: &mut Diagnostics) {
    name_experiments(frontmatter);
    share_app(frontmatter);
    inline_variables(frontmatter);
    fill_in_metadata(frontmatter, diagnostics);
}

/// Gives the top-level `github-app` to each part that names no account of its own.
fn share_app(frontmatter: &mut Node) {
    let Some(app) = frontmatter.get("github-app").cloned() else { return };
    let offer = |part: &mut Node| {
        let has_account = ["github-app", "github-token", "token"].iter().any(|key| part.get(key).is_some());
        if !has_account && (part.as_map().is_some() || part.is_null() || part.as_bool() == Some(true)) {
            part.set("github-app", app.clone());
        }
    };
    for key in ["on", "safe-outputs"] {
        frontmatter.get_mut(key).into_iter().for_each(offer);
    }
    frontmatter.get_mut("tools").and_then(|tools| tools.get_mut("github")).into_iter().for_each(offer);
    match frontmatter.get_mut("checkout") {
        Some(Node { value: Value::List(checkouts), .. }) => checkouts.iter_mut().for_each(offer),
        checkout => checkout.into_iter().for_each(offer),
    }
}

/// Actions has no `experiments` context, so a setting reads a variant as an output of the job that chose it.
fn name_experiments(frontmatter: &mut Node) {
    if frontmatter.get("experiments").is_none() {
        return;
    }
    let as_output = |name: &str| Some(format!("needs.activation.outputs.{name}"));
    frontmatter.walk_mut(&mut |keys, node| {
        let Value::String(text) = &mut node.value else { return };
        if reads_of(keys, text, "experiments").next().is_some() {
            let renamed = |source: &str| rewrite(source, "experiments.", as_output);
            *text = if text.contains("${{") {
                expr::replace(text, |found| braced(renamed(found.source)))
            } else {
                renamed(text)
            };
        }
    });
}

/// Actions lets no variable of a whole workflow read another, so the other's value takes its place.
fn inline_variables(frontmatter: &mut Node) {
    let Some(Value::Map(variables)) = frontmatter.get_mut("env").map(|env| &mut env.value) else { return };
    for index in 0..variables.len() {
        let Some(text) = variables[index].value.as_str().filter(|text| text.contains("env.")) else { continue };
        let mut room = expr::MAX_LENGTH;
        let mut value_of = |name: &str| {
            let value = source_of(variables.iter().find(|other| other.key == name)?.value.text()?);
            room = room.checked_sub(value.len())?;
            Some(format!("({value})"))
        };
        let text = expr::replace(text, |found| braced(rewrite(found.source, "env.", &mut value_of)));
        variables[index].value.value = Value::String(text);
    }
}

/// Lets a shared file label traces with the `metadata` of whichever workflow imports it.
fn fill_in_metadata(frontmatter: &mut Node, diagnostics: &mut Diagnostics) {
    let metadata = frontmatter.get("metadata").cloned().unwrap_or_default();
    let Some(observability) = frontmatter.get_mut("observability") else { return };
    observability.walk_mut(&mut |_, node| {
        let name = node.as_str().and_then(expr::whole).and_then(|source| source.strip_prefix("github.aw.metadata."));
        let Some(name) = name else { return };
        match metadata.get(name) {
            Some(value) => *node = value.clone(),
            None => {
                let known = metadata.entries().iter().map(|entry| entry.key.as_str());
                let message = format!("the workflow's `metadata` has no `{name}`");
                diagnostics.error("missing-key", node.span, message).help("add it").suggest(name, known);
            }
        }
    });
}
